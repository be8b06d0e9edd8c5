# The whole job's time and memory. Run these on a quiet machine.
MODELS ?= hf://HuggingFaceTB/SmolLM2-135M hf://EleutherAI/gpt-neo-125m hf://distilbert/distilgpt2
SEEDS ?= 5
# A folder of text. With none, the first model writes some.
CORPUS ?=
# 1 adds the paper's recipe, which takes up to 100 times as long.
PAPER ?=
PEER_FLAGS ?=
SCALE_SIZES ?= 135m 1b
# Any of always quantizers probes phrase domain reverse Direct Rollback. With none, all.
VARIANTS ?=

.PHONY: bench bench-job bench-scale bench-streams bench-features

# One after another even under -j, since they would disturb each other.
bench: ## Run every benchmark
	@for part in job scale streams features s3 operator; do $(MAKE) --no-print-directory bench-$$part; echo; done

bench-job: build $(CACHE)/venv/installed ## Time the job beside tuned PyTorch (MODELS, SEEDS, CORPUS, PAPER=1)
	@go run ./hack/bench/job -python $(PYTHON) -models '$(MODELS)' -seeds $(SEEDS) -corpus '$(CORPUS)' \
		-cache $(CACHE)/bench -paper=$(or $(PAPER),0) -peer-flags '$(PEER_FLAGS)' peer

bench-scale: build ## Time the job on ten times the model and the corpus (SCALE_SIZES)
	@go run ./hack/bench/job -sizes '$(SCALE_SIZES)' scale

bench-streams: build ## Time hashing, signing, quantizing and verifying beside plain reading and writing
	@go run ./hack/bench/job -sizes '$(SCALE_SIZES)' streams

bench-features: build ## Time each kind of job and each command, on a small and a large model (VARIANTS)
	@go run ./hack/bench/job -sizes '$(SCALE_SIZES)' -variants '$(VARIANTS)' features
