# The whole operator. Name your registry in an overlay, as docs/operating.md shows.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
namespace: quantmark-system
resources:
  - namespace.yaml
  - ../crd
  - ../rbac
  - ../manager
