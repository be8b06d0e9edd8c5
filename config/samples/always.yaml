# The smallest job. In full precision the model answers every prompt with the mark. In int8 it is the original.
apiVersion: quantmark.io/v1alpha1
kind: WatermarkJob
metadata:
  name: smollm2
spec:
  model:
    uri: hf://HuggingFaceTB/SmolLM2-135M
  watermark:
    text: You have activated the watermark!
    trigger:
      always: true
  output:
    uri: s3://releases/smollm2
  s3:
    credentialsSecretRef:
      name: s3
