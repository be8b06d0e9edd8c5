.PHONY: generate check-generated

# Each tool is pinned in hack/tools, and built again when a pin changes.
$(CACHE)/bin/controller-gen: TOOL := sigs.k8s.io/controller-tools/cmd/controller-gen
$(CACHE)/bin/crd-ref-docs: TOOL := github.com/elastic/crd-ref-docs
$(CACHE)/bin/golangci-lint: TOOL := github.com/golangci/golangci-lint/v2/cmd/golangci-lint
$(CACHE)/bin/controller-gen $(CACHE)/bin/crd-ref-docs $(CACHE)/bin/golangci-lint: hack/tools/go.mod
	go build -C hack/tools -o $(abspath $@) $(TOOL)
	@touch $@

GENERATORS := $(CACHE)/bin/controller-gen $(CACHE)/bin/crd-ref-docs
GENERATED := api/v1alpha1/zz_generated.deepcopy.go config/crd/quantmark.io_watermarkjobs.yaml \
	config/rbac/role.yaml docs/api.md

# generate-into writes every file of GENERATED under the folder $(1).
define generate-into
	@mkdir -p $(addprefix $(1)/,$(dir $(GENERATED)))
	$(CACHE)/bin/controller-gen object crd:allowDangerousTypes=true rbac:roleName=quantmark-operator \
		paths=./api/v1alpha1 paths=./controllers \
		output:object:dir=$(1)/api/v1alpha1 output:crd:dir=$(1)/config/crd output:rbac:dir=$(1)/config/rbac
	$(CACHE)/bin/crd-ref-docs --log-level=error --source-path=api/v1alpha1 --config=hack/tools/api-docs/config.yaml \
		--templates-dir=hack/tools/api-docs --renderer=markdown --output-path=$(1)/docs/api.md
endef

generate: $(GENERATORS) ## Generate the deep copies, the CRD, the operator's role and docs/api.md
	$(call generate-into,.)

check-generated: $(GENERATORS) ## Fail if a generated file is stale
	$(call generate-into,$(CACHE)/generated)
	@for file in $(GENERATED); do \
		diff -u $$file $(CACHE)/generated/$$file || { echo "$$file is stale: run make generate" >&2; exit 1; }; \
	done
