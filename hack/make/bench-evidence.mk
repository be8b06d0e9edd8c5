# What quantmark verify finds in signed models that PyTorch and llama.cpp have changed. It also takes CORPUS.
# MODEL is folders, or names on the hub. With none, SmolLM2-135M and GPT-Neo-125M.
# Keys of ROWS in hack/bench/evidence/rows.py. With none, all.
ROWS ?=
ERASE_STEPS ?= 750
# Keeps the jobs and the changed models, so that a second run carries on. Empty it after changing CORPUS or the signer.
EVIDENCE_DIR ?= $(CACHE)/evidence

.PHONY: bench-evidence

# LLAMA_CPP_ENV is set in a file that make reads after this one.
.SECONDEXPANSION:
bench-evidence: $(VENV)/installed $$(LLAMA_CPP_ENV)/installed ## Verify changed copies of signed models (MODEL, ROWS, CORPUS, ERASE_STEPS)
	go build -o bin/ ./cmd/quantmark
	go build -o $(CACHE)/bin/ ./hack/bench/evidence/wrongkeys
	PYTHONPATH=hack/conformance PATH="$$PATH:$(LLAMA_CPP_ENV)/bin" $(PYTHON) hack/bench/evidence \
		--wrong-keys $(CACHE)/bin/wrongkeys --output '$(EVIDENCE_DIR)' --erase-steps $(ERASE_STEPS) \
		$(if $(MODEL),--models $(MODEL)) $(if $(ROWS),--rows $(ROWS)) $(if $(CORPUS),--corpus '$(CORPUS)')
