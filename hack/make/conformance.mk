# The outside judges: transformers, bitsandbytes and llama.cpp, on real models from the hub.
CONFORMANCE_FLAGS ?=
LLAMA_CPP_VERSION := 9222
LLAMA_CPP_ENV := $(CACHE)/llama-cpp-$(LLAMA_CPP_VERSION)

.PHONY: conformance conformance-full conformance-tools

conformance: conformance-tools ## Mark two real models, and judge them with transformers and bitsandbytes
	$(PYTHON) hack/conformance base --probe $(CACHE)/bin/probe $(CONFORMANCE_FLAGS)

conformance-full: conformance-tools $(LLAMA_CPP_ENV)/installed ## Judge a chat model under all five quantizers, in llama.cpp too
	$(PYTHON) hack/conformance chat --probe $(CACHE)/bin/probe $(CONFORMANCE_FLAGS)

conformance-tools: $(VENV)/installed
	go build -o bin/ ./cmd/quantmark
	go build -o $(CACHE)/bin/ ./hack/conformance/probe

$(LLAMA_CPP_ENV)/installed:
	hack/cluster/install-programs.sh $(@D) $(CACHE)/bin 'llama.cpp=$(LLAMA_CPP_VERSION)=cpu*' 'llama-quantize llama-completion'
	@touch $@
