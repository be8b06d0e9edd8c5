# The chart fills in the operator's namespace, so that each installation raises only its own alerts.
groups:
  - name: quantmark
    rules:
      - alert: QuantmarkOperatorDown
        expr: >-
          absent(leader_election_master_status{name="quantmark-operator", operator_namespace="OPERATOR_NAMESPACE"} == 1)
        for: 10m
        labels: {severity: critical}
        annotations:
          summary: No Quantmark operator is at work.
          description: Running trainers carry on, but no job starts and no status changes.
      - alert: QuantmarkReconcileErrors
        expr: >-
          sum(rate(controller_runtime_reconcile_errors_total{controller="watermarkjob",
          operator_namespace="OPERATOR_NAMESPACE"}[20m])) > 0
        # Longer than the window, so that one passing error raises nothing.
        for: 30m
        labels: {severity: warning}
        annotations:
          summary: The Quantmark operator keeps failing to reconcile.
          description: Its log names the job and the error.
      - alert: QuantmarkJobStalled
        expr: >-
          max by (namespace, name, reason)
          (quantmark_watermarkjob_state{state="Stalled", operator_namespace="OPERATOR_NAMESPACE"})
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "WatermarkJob {{ $labels.namespace }}/{{ $labels.name }} needs a person: {{ $labels.reason }}."
          description: Its Ready condition says what to change.
      - alert: QuantmarkJobNotStarting
        # The reason is left out of the labels, since a change of reason would start the clock again.
        expr: >-
          max by (namespace, name) (quantmark_watermarkjob_state{state="Reconciling", reason!~"Running|Queued",
          operator_namespace="OPERATOR_NAMESPACE"})
        for: 1h
        labels: {severity: warning}
        annotations:
          summary: WatermarkJob {{ $labels.namespace }}/{{ $labels.name }} has had no running trainer for an hour.
          description: Its Ready condition says what it waits for. Time in a Kueue queue does not count.
