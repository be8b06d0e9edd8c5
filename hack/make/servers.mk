# The real servers and Kubernetes tools that the tests run, pinned and kept under $(CACHE).
KUBERNETES_VERSION := 1.34.3
SERVER_PACKAGES := kubernetes-server=$(KUBERNETES_VERSION) kubernetes-client=$(KUBERNETES_VERSION) \
	seaweedfs=4.18 kubernetes-helm=4.2.0 kustomize=5.8.1 prometheus=2.34.0
SERVER_PROGRAMS := kube-apiserver kube-controller-manager kube-scheduler kubectl weed helm kustomize prometheus

# Named after the pins, so that changing one installs afresh.
SERVERS_ENV := $(CACHE)/servers-$(firstword $(shell cksum <<<'$(SERVER_PACKAGES)'))

export KUBEBUILDER_ASSETS ?= $(CACHE)/bin

.PHONY: test-servers

test-servers: $(SERVERS_ENV)/installed $(CACHE)/bin/etcd ## Install the servers and tools that the tests run
	@:

$(SERVERS_ENV)/installed:
	hack/cluster/install-programs.sh $(@D) $(CACHE)/bin '$(SERVER_PACKAGES)' '$(SERVER_PROGRAMS)'
	@touch $@

# conda-forge's etcd is too old to serve the streaming lists that client-go asks for, so etcd is built from its module.
$(CACHE)/bin/etcd: hack/cluster/etcd/go.mod
	go build -C $(<D) -o $(abspath $@) go.etcd.io/etcd/server/v3
	@touch $@
