# A keyed signature, and a traceable copy for each recipient. It trains nothing, so its pod takes no GPU.
#   quantmark keygen key && kubectl create secret generic marks --from-file=key
apiVersion: quantmark.io/v1alpha1
kind: WatermarkJob
metadata:
  name: smollm2-signed
spec:
  model:
    uri: hf://HuggingFaceTB/SmolLM2-135M
  watermark:
    signature:
      keySecretRef: {name: marks, key: key}
      recipients: [acme, globex]
  output:
    uri: s3://releases/smollm2-signed
    dtype: Source
  s3:
    credentialsSecretRef: {name: s3}
