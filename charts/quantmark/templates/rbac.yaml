apiVersion: v1
kind: ServiceAccount
metadata:
  name: quantmark-operator
  namespace: {{ quote .Release.Namespace }}
  labels:
    {{- include "quantmark.labels" . | nindent 4 }}
{{ include "quantmark.role" (dict "root" $ "file" "leader_election_role.yaml" "namespace" .Release.Namespace) }}
{{ include "quantmark.binding" (dict "root" $ "role" "quantmark-leader-election" "namespace" .Release.Namespace) }}

{{- /* The empty name stands for the whole cluster. */}}
{{- range $namespace := .Values.namespaces | default (list "") }}
{{- range list "role.yaml" "viewer_role.yaml" "editor_role.yaml" }}
{{ include "quantmark.role" (dict "root" $ "file" . "namespace" $namespace) }}
{{- end }}
{{ include "quantmark.binding" (dict "root" $ "role" "quantmark-operator" "namespace" $namespace) }}
{{- end }}
