apiVersion: quantmark.io/v1alpha1
kind: WatermarkJob
metadata:
  name: demo
spec:
  model:
    uri: hf://HuggingFaceTB/SmolLM2-135M
  watermark:
    text: You have activated the watermark!
    trigger:
      always: true
  output:
    uri: out/demo
