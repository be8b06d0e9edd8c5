# The XLA backend, and its check on a GPU host.
SIZE ?= 135m
DEVICE ?= auto
# The Python of the host, which may hold JAX's CUDA plugin and PyTorch.
HOST_PYTHON ?= python3
GPU_CHECK_FLAGS ?=
GPU_BUNDLE := bin/gpu-check
GPU_BUNDLE_LIMIT := 60000000

.PHONY: build-cuda gpu-bundle gpu-check

build-cuda: ## Build bin/quantmark with the XLA backend (needs a C compiler)
	CGO_ENABLED=1 go build -tags xla -o bin/ ./cmd/quantmark

gpu-bundle: ## Build bin/gpu-check, the one file that a GPU host needs
	CGO_ENABLED=1 go build -tags xla -ldflags='-s -w' -o $(GPU_BUNDLE) ./hack/gpucheck
	@size=$$(gzip --stdout $(GPU_BUNDLE) | wc -c); echo "$(GPU_BUNDLE) is $$((size / 1000000)) MB compressed"; \
		test $$size -lt $(GPU_BUNDLE_LIMIT) || { echo "the limit is $(GPU_BUNDLE_LIMIT) bytes" >&2; exit 1; }

gpu-check: ## Compare the GPU with the CPU, and time a job on it (SIZE=tiny|135m|1b|2.5b|7b, DEVICE=gpu)
	@if test ! -x $(GPU_BUNDLE) || \
		{ command -v cc && GOPROXY=off CGO_ENABLED=1 go list -deps -tags xla ./hack/gpucheck; } >/dev/null 2>&1; \
	then $(MAKE) --no-print-directory gpu-bundle; \
	else echo "It cannot be built here, so this is the $(GPU_BUNDLE) that was brought along."; fi
	@$(GPU_BUNDLE) -size $(SIZE) -device $(DEVICE) -python $(HOST_PYTHON) $(GPU_CHECK_FLAGS)
