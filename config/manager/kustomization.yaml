apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources:
  - deployment.yaml
configMapGenerator:
  - name: quantmark-pod-defaults
    files: [pod-defaults.yaml]
configurations:
  - trainer-images.yaml
