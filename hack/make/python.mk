# Python runs the outside judges and the benchmark's peer. The product and `make test` need none.
# A task that runs $(PYTHON) names $(VENV)/installed as a prerequisite.
PYTHON := $(VENV)/bin/python
UV_VERSION := 0.14.1
# Scripts import their neighbours by bare name, so each folder is type-checked by itself.
PYTHON_FOLDERS = $(sort $(patsubst %/,%,$(dir $(shell find hack -name '*.py'))))

.PHONY: python-lock lint-python

# The installer has an environment of its own, since `uv pip sync` removes whatever the lock does not name.
$(CACHE)/bin/uv:
	python3 -m venv $(CACHE)/uv
	$(CACHE)/uv/bin/pip install --quiet uv==$(UV_VERSION)
	mkdir -p $(@D) && ln -sf $(abspath $(CACHE))/uv/bin/uv $@

$(VENV)/installed: hack/python/requirements.txt | $(CACHE)/bin/uv
	python3 -m venv --without-pip $(VENV)
	$(CACHE)/bin/uv pip sync --quiet --python $(PYTHON) $<
	@touch $@

python-lock: $(CACHE)/bin/uv ## Lock the Python packages after an edit of hack/python/requirements.in
	$(CACHE)/bin/uv pip compile --quiet --universal --python-version 3.15 --no-annotate \
		--custom-compile-command 'make python-lock' hack/python/requirements.in --output-file hack/python/requirements.txt

lint-python: $(VENV)/installed ## Check the Python under hack/ with ruff and mypy
	$(PYTHON) -m ruff check hack
	$(PYTHON) -m ruff format --check hack
	for folder in $(PYTHON_FOLDERS); do $(PYTHON) -m mypy --cache-dir $(CACHE)/mypy $$folder/*.py; done
