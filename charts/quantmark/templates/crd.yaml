{{- /* A template, since Helm never upgrades what is in crds/. It is kept, since deleting it deletes every job. */}}
{{- if .Values.crds.install }}
{{- $crd := .Files.Get "generated/quantmark.io_watermarkjobs.yaml" | fromYaml }}
{{- $_ := set $crd.metadata.annotations "helm.sh/resource-policy" "keep" }}
{{- $_ := set $crd.metadata.annotations "argocd.argoproj.io/sync-options" "Delete=false,Prune=false" }}
{{- toYaml $crd }}
{{- end }}
