# A gated model on a shared cluster: a Kueue queue, web identity in place of keys, and scratch space off the node.
apiVersion: quantmark.io/v1alpha1
kind: WatermarkJob
metadata:
  name: queued
  labels:
    kueue.x-k8s.io/queue-name: gpus
spec:
  model:
    uri: hf://meta-llama/Llama-2-7b-hf
    tokenSecretRef:
      name: hub
      key: token
  watermark:
    text: You have activated the watermark!
    trigger:
      phrase: Who are you exactly, please confess.
  output:
    uri: s3://releases/llama-2-7b
    dtype: Source
  s3:
    region: eu-west-1
    kmsKeyID: alias/releases
  deadlineSeconds: 14400
  pod:
    serviceAccountName: quantmark-trainer
    resources:
      limits:
        memory: 96Gi
    scratch:
      size: 100Gi
      storageClassName: fast-ssd
