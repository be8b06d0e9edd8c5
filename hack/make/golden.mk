# The other files in hack/golden are modules that these import.
GOLDEN_SCRIPTS ?= $(shell grep -l '^if __name__' hack/golden/*.py)

.PHONY: golden

golden: $(VENV)/installed ## Write the tests' golden files afresh with transformers, bitsandbytes and gguf
	for script in $(GOLDEN_SCRIPTS); do $(PYTHON) $$script; done
