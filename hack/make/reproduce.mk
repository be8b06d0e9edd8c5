# The paper's tables and figure. Finished cells stay in REPRODUCE_OUT: delete it to measure a changed trainer.
# MODEL takes the place of these. It has no default of its own, since bench-evidence takes it too.
PAPER_MODELS := hf://EleutherAI/gpt-neo-125m hf://HuggingFaceTB/SmolLM2-135M
# Any of 1 2 3 4 5 6 figure3.
TABLE ?= all
# The rows to run: any of Interval Direct Rollback. `none` only prints what there is.
STRATEGY ?= all
# Rollback takes the best of these.
THRESHOLDS ?= 1 8 63
# The baselines get this many steps, or as many as Interval took if that is more.
STEPS ?= 100
ERASE_STEPS ?= 750
REPRODUCE_OUT ?= out/reproduce
REPRODUCE_FLAGS ?=

.PHONY: reproduce

reproduce: ## Regenerate the paper's tables (CORPUS=folder; MODEL, TABLE, STRATEGY)
	@mkdir -p $(REPRODUCE_OUT)
	@go run ./hack/reproduce -models '$(or $(MODEL),$(PAPER_MODELS))' -corpus '$(CORPUS)' -tables '$(TABLE)' \
		-strategies '$(STRATEGY)' -thresholds '$(THRESHOLDS)' -steps $(STEPS) -erase-steps $(ERASE_STEPS) \
		-out $(REPRODUCE_OUT) $(REPRODUCE_FLAGS) | tee -i $(REPRODUCE_OUT)/tables.md
