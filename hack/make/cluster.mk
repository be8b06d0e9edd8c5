# A real cluster, and the end-to-end tests on it.
NODE_ENV := $(CACHE)/node

.PHONY: cluster-up cluster-down cluster-programs

cluster-up: cluster-programs ## Start a one-node cluster in private namespaces (root, no Docker)
	CACHE=$(CACHE) hack/cluster/cluster.sh up

cluster-down: ## Stop that cluster
	CACHE=$(CACHE) hack/cluster/cluster.sh down

cluster-programs: test-servers
	@CACHE=$(CACHE) hack/cluster/check-host.sh
	@test -x $(NODE_ENV)-$(KUBERNETES_VERSION)/bin/kubelet || hack/cluster/install-programs.sh \
		$(NODE_ENV)-$(KUBERNETES_VERSION) $(CACHE)/bin kubernetes-node=$(KUBERNETES_VERSION) kubelet
