{{/*
Objects have fixed names. Two operators on one namespace would fight, and this way Helm refuses to install the second.
*/}}

{{- define "quantmark.selector" -}}
app.kubernetes.io/name: quantmark-operator
{{- end }}

{{- define "quantmark.labels" -}}
{{ include "quantmark.selector" . }}
app.kubernetes.io/instance: {{ .Release.Name | quote }}
app.kubernetes.io/version: {{ .Chart.AppVersion | quote }}
app.kubernetes.io/managed-by: {{ .Release.Service }}
{{- end }}

{{/* Takes a list: the root context, the image's key under `images`, and its Dockerfile target. */}}
{{- define "quantmark.image" -}}
{{- $root := index . 0 }}
{{- $images := $root.Values.images }}
{{- with get $images (index . 1) }}
{{- . }}
{{- else }}
{{- $registry := required "set images.registry to where `make images push-images` put the images" $images.registry }}
{{- printf "%s/quantmark-%s:%s" (trimSuffix "/" $registry) (index . 2) ($images.tag | default $root.Chart.AppVersion) }}
{{- end }}
{{- end }}

{{/* Takes a dict: root, file (under generated/), and namespace, without which it makes a ClusterRole. */}}
{{- define "quantmark.role" -}}
{{- $source := .root.Files.Get (print "generated/" .file) | fromYaml }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: {{ if not .namespace }}Cluster{{ end }}Role
metadata:
  name: {{ $source.metadata.name }}
  {{- with .namespace }}
  namespace: {{ quote . }}
  {{- end }}
  labels:
    {{- include "quantmark.labels" .root | nindent 4 }}
    {{- if and (not .namespace) .root.Values.rbac.aggregate $source.metadata.labels }}
    {{- toYaml $source.metadata.labels | nindent 4 }}
    {{- end }}
rules:
  {{- toYaml $source.rules | nindent 2 }}
{{- end }}

{{/* Takes a dict: root, role, and namespace as above. It gives that role to the operator. */}}
{{- define "quantmark.binding" -}}
{{- $kind := ternary "ClusterRole" "Role" (empty .namespace) }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: {{ $kind }}Binding
metadata:
  name: {{ .role }}
  {{- with .namespace }}
  namespace: {{ quote . }}
  {{- end }}
  labels:
    {{- include "quantmark.labels" .root | nindent 4 }}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: {{ $kind }}, name: {{ .role }}}
subjects:
  - {kind: ServiceAccount, name: quantmark-operator, namespace: {{ quote .root.Release.Namespace }}}
{{- end }}
