# No GPU, no S3 and no network: the model comes from a volume claim, and the run is written beside it.
apiVersion: quantmark.io/v1alpha1
kind: WatermarkJob
metadata:
  name: cpu-and-volume
spec:
  model:
    uri: pvc://models/smollm2-135m
  watermark:
    text: You have activated the watermark!
    trigger:
      always: true
  output:
    uri: pvc://models/marked
  pod:
    resources:
      requests:
        cpu: "1"
      limits:
        memory: 6Gi
        nvidia.com/gpu: 0
