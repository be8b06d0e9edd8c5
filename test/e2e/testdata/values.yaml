images:
  pullPolicy: IfNotPresent
operator:
  extraArgs: [--poll-interval=1s]
trainer:
  # No failure is retried, so a run that survives a disruption has used up no retry.
  backoffLimit: 0
  podDefaults:
    resources:
      requests: {cpu: 50m, memory: 64Mi}
      limits: {nvidia.com/gpu: 0}
    env:
      - {name: AWS_EC2_METADATA_DISABLED, value: "true"}
