{{- $monitoring := .Values.monitoring }}
{{- if and $monitoring.alerts.enabled (not $monitoring.serviceMonitor.enabled) }}
{{- fail "monitoring.alerts needs monitoring.serviceMonitor, whose series and labels the rules read" }}
{{- end -}}
apiVersion: v1
kind: Service
metadata:
  name: quantmark-operator
  namespace: {{ quote .Release.Namespace }}
  labels:
    {{- include "quantmark.labels" . | nindent 4 }}
spec:
  selector:
    {{- include "quantmark.selector" . | nindent 4 }}
  ports:
    - {name: metrics, port: 8080, targetPort: metrics}
{{- if $monitoring.serviceMonitor.enabled }}
---
apiVersion: monitoring.coreos.com/v1
kind: ServiceMonitor
metadata:
  name: quantmark-operator
  namespace: {{ quote .Release.Namespace }}
  labels:
    {{- merge (include "quantmark.labels" . | fromYaml) $monitoring.serviceMonitor.labels | toYaml | nindent 4 }}
spec:
  selector:
    matchLabels:
      {{- include "quantmark.selector" . | nindent 6 }}
  endpoints:
    - port: metrics
      interval: {{ $monitoring.serviceMonitor.interval }}
      # So that a job's series carry the job's namespace. The operator's own moves to operator_namespace.
      honorLabels: true
      relabelings:
        - {action: replace, sourceLabels: [__meta_kubernetes_namespace], targetLabel: operator_namespace}
{{- end }}
{{- if $monitoring.alerts.enabled }}
---
apiVersion: monitoring.coreos.com/v1
kind: PrometheusRule
metadata:
  name: quantmark
  namespace: {{ quote .Release.Namespace }}
  labels:
    {{- merge (include "quantmark.labels" . | fromYaml) $monitoring.alerts.labels | toYaml | nindent 4 }}
spec:
  {{- .Files.Get "monitoring/alerts.yaml" | replace "OPERATOR_NAMESPACE" .Release.Namespace | nindent 2 }}
{{- end }}
{{- if $monitoring.dashboard.enabled }}
---
apiVersion: v1
kind: ConfigMap
metadata:
  name: quantmark-dashboard
  namespace: {{ quote .Release.Namespace }}
  labels:
    {{- merge (include "quantmark.labels" . | fromYaml) $monitoring.dashboard.labels | toYaml | nindent 4 }}
data:
  quantmark.json: |
    {{- .Files.Get "monitoring/dashboard.json" | nindent 4 }}
{{- end }}
