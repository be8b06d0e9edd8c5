# The images, and what the chart takes from config/.
DOCKER ?= docker
REGISTRY ?= localhost
TAG ?= dev
IMAGES ?= operator trainer-cpu trainer-cuda
IMAGE_BUILD_FLAGS ?=

.PHONY: images push-images chart-files cuda-wheels

images: ## Build the three images, as REGISTRY/quantmark-*:TAG
	for target in $(IMAGES); do \
		$(DOCKER) build $(IMAGE_BUILD_FLAGS) --target $$target --tag $(REGISTRY)/quantmark-$$target:$(TAG) .; \
	done

push-images: ## Push them
	for target in $(IMAGES); do $(DOCKER) push $(REGISTRY)/quantmark-$$target:$(TAG); done

generate: chart-files

# Helm reads nothing outside a chart, so it gets copies. A prerequisite runs before `generate` has brought config/ up
# to date, and so must generate for itself.
chart-files: $(CACHE)/bin/controller-gen $(CACHE)/bin/crd-ref-docs
	$(call generate-into,$(CACHE)/generated)
	cp $(CACHE)/generated/config/{crd/quantmark.io_watermarkjobs,rbac/role}.yaml config/rbac/*_role.yaml \
		charts/quantmark/generated

# Two of the packages left out only name the others. The third, half a gigabyte, links several GPUs.
cuda-wheels: ## Lock the CUDA image's wheels after an edit of config/image/cuda-wheels.in (needs uv)
	uv pip compile --quiet --no-python-downloads --python-version 3.15 --python-platform x86_64-manylinux_2_34 \
		--generate-hashes --no-annotate --custom-compile-command 'make cuda-wheels' \
		--no-emit-package jax-cuda13-plugin --no-emit-package cuda-toolkit --no-emit-package nvidia-nvshmem-cu13 \
		config/image/cuda-wheels.in --output-file config/image/cuda-wheels.txt
