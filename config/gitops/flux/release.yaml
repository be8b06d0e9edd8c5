# Gates a release on a watermark. ./watermark holds the WatermarkJob, and ./release whatever must wait for it.
apiVersion: kustomize.toolkit.fluxcd.io/v1
kind: Kustomization
metadata:
  name: watermark
  namespace: flux-system
spec:
  sourceRef:
    kind: GitRepository
    name: flux-system
  path: ./watermark
  targetNamespace: models
  interval: 10m
  prune: true
  # Flux reads the job's conditions as they are: it waits for Ready, and gives up at once on Stalled.
  wait: true
  timeout: 4h
---
apiVersion: kustomize.toolkit.fluxcd.io/v1
kind: Kustomization
metadata:
  name: release
  namespace: flux-system
spec:
  # With one source for both, Flux also holds this back until the watermark is Ready at the same commit.
  dependsOn:
    - name: watermark
  sourceRef:
    kind: GitRepository
    name: flux-system
  path: ./release
  targetNamespace: models
  interval: 10m
  prune: true
