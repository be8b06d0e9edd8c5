images:
  # Where `make images push-images` put the three images, such as registry.example.com/ml. Required, unless each image
  # is named below.
  registry: ""
  # Defaults to the chart's appVersion.
  tag: ""
  # Whole references, which win over registry and tag. Use them to pin digests.
  operator: ""
  trainerCPU: ""
  trainerCUDA: ""
  # Always, IfNotPresent or Never, for all three.
  pullPolicy: IfNotPresent

# The only namespaces to watch. With any listed, the chart makes Roles in them and no ClusterRole.
namespaces: []

crds:
  # Turn this off where someone else owns the CRD. Uninstalling the chart never removes it.
  install: true

rbac:
  # Adds quantmark-viewer to the built-in view role, and quantmark-editor to edit and admin. Not in namespaced mode.
  aggregate: true

trainer:
  # The service accounts that a job may name, beside the default one: NAME or NAMESPACE/NAME, where * is a wildcard.
  allowedServiceAccounts: []
  # How many failed pods an attempt replaces. Evictions and preemptions do not count.
  backoffLimit: 3
  # How long a finished Job, and so its log, stays.
  finishedJobTTL: 24h
  # Defaults for every job's spec.pod, with the same fields: resources, scratch, serviceAccountName, labels,
  # annotations, nodeSelector, nodeAffinity, tolerations, priorityClassName, runtimeClassName and imagePullSecrets.
  # Only here can you also set env (for HTTPS_PROXY and the like), securityContext and terminationGracePeriodSeconds.
  podDefaults:
    resources:
      # A pod with no requests would be the first that a busy node evicts.
      requests:
        cpu: "1"
        memory: 4Gi

operator:
  # Replicas beyond the first stand by. They do not share the work.
  replicas: 1
  # debug, info or error.
  logLevel: info
  # Any other flag of `quantmark-operator --help`, such as --poll-interval=30s.
  extraArgs: []
  resources:
    requests:
      cpu: 50m
      memory: 64Mi
    limits:
      memory: 1Gi
  imagePullSecrets: []
  podLabels: {}
  podAnnotations: {}
  nodeSelector: {}
  affinity: {}
  tolerations: []
  priorityClassName: ""

monitoring:
  # These two need the Prometheus Operator's CRDs. The labels are those that your Prometheus selects by.
  serviceMonitor:
    enabled: false
    labels: {}
    interval: 30s
  alerts:
    enabled: false
    labels: {}
  # A ConfigMap for Grafana's dashboard sidecar.
  dashboard:
    enabled: false
    labels:
      grafana_dashboard: "1"
