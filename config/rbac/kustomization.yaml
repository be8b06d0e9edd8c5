apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources:
  - role.yaml
  - leader_election_role.yaml
  - bindings.yaml
  - viewer_role.yaml
  - editor_role.yaml
