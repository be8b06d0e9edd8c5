# Defaults for every job's spec.pod. A pod with no requests would be the first that a busy node evicts.
resources:
  requests:
    cpu: "1"
    memory: 4Gi
