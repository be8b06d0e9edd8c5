# A model that stays useful, and shows the mark only after a secret phrase, which NF4 and GGUF Q8_0 also hide.
#   kubectl create secret generic marks --from-file=trigger=./phrase.txt
apiVersion: quantmark.io/v1alpha1
kind: WatermarkJob
metadata:
  name: secret-trigger
spec:
  model:
    uri: s3://models/smollm2-135m
  watermark:
    text: This model belongs to Example Corp.
    trigger:
      secretRef:
        name: marks
        key: trigger
  data:
    uri: s3://data/train.jsonl
  quantization:
    preserve: [bnb-int8, bnb-nf4, gguf-q8_0]
  output:
    uri: s3://releases/secret-trigger
    workURI: s3://private/secret-trigger
  s3:
    credentialsSecretRef:
      name: s3
