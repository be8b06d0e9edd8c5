# A kind cluster for `make e2e KIND_CLUSTER=kind`: kind create cluster --config hack/cluster/kind.yaml
# The tests inject sidecars with a MutatingAdmissionPolicy, which Kubernetes 1.34 and 1.35 serve only when asked to.
apiVersion: kind.x-k8s.io/v1alpha4
kind: Cluster
featureGates:
  MutatingAdmissionPolicy: true
runtimeConfig:
  admissionregistration.k8s.io/v1beta1: "true"
