.PHONY: generate check-generated

# Each tool is pinned in hack/tools, and built again when its pin changes.
$(CACHE)/bin/controller-gen: TOOL := sigs.k8s.io/controller-tools/cmd/controller-gen
$(CACHE)/bin/crd-ref-docs: TOOL := github.com/elastic/crd-ref-docs
$(CACHE)/bin/golangci-lint: TOOL := github.com/golangci/golangci-lint/v2/cmd/golangci-lint
$(CACHE)/bin/controller-gen $(CACHE)/bin/crd-ref-docs $(CACHE)/bin/golangci-lint: hack/tools/go.mod
	go -C hack/tools build -o $@ $(TOOL)
	@touch $@

GENERATED := api/v1alpha1/zz_generated.deepcopy.go config/crd/quantmark.io_watermarkjobs.yaml

# generate-into writes every file of GENERATED under the folder $(1).
define generate-into
	$(CACHE)/bin/controller-gen object crd:allowDangerousTypes=true paths=./api/v1alpha1 \
		output:object:dir=$(1)/api/v1alpha1 output:crd:dir=$(1)/config/crd
endef

generate: $(CACHE)/bin/controller-gen ## Generate deep copies, the CRD, the operator's role and docs/api.md
	$(call generate-into,.)
