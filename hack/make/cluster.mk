# A real cluster, and the end-to-end tests on it.
KIND_CLUSTER ?=
E2E_FLAGS ?=
NODE_ENV = $(CACHE)/node-$(KUBERNETES_VERSION)

.PHONY: e2e cluster-up cluster-down

e2e: build test-servers ## Test the images and the chart on real pods (KIND_CLUSTER=name uses a kind cluster)
	CACHE=$(CACHE) KIND_CLUSTER=$(KIND_CLUSTER) hack/cluster/e2e.sh $(E2E_FLAGS)

cluster-up: test-servers ## Start a one-node cluster in private namespaces (needs root, not Docker)
	@CACHE=$(CACHE) hack/cluster/check-host.sh
	@test $(CACHE)/bin/kubelet -ef $(NODE_ENV)/bin/kubelet || \
		hack/cluster/install-programs.sh $(NODE_ENV) $(CACHE)/bin kubernetes-node=$(KUBERNETES_VERSION) kubelet
	CACHE=$(CACHE) hack/cluster/cluster.sh up

cluster-down: ## Stop that cluster
	CACHE=$(CACHE) hack/cluster/cluster.sh down
