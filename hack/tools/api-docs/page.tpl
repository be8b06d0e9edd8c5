{{- define "gvList" -}}
{{- $job := (index . 0).TypeForKind "WatermarkJob" -}}
<!-- `make generate` writes this page from api/v1alpha1 and hack/tools/api-docs. -->
# The WatermarkJob API

{{ $job.Doc }}

```yaml
apiVersion: quantmark.io/v1alpha1
kind: WatermarkJob
metadata:
  name: smollm2
spec:
  model:
    uri: hf://HuggingFaceTB/SmolLM2-135M
  watermark:
    text: You have activated the watermark!
    trigger:
      phrase: Who are you exactly, please confess.
  output:
    uri: s3://releases/smollm2
```

A cluster and `quantmark run -f` validate a job through the same CRD. The CLI also takes a path wherever a URI stands.
Fields in **bold** are required in the object that holds them.

## What an edit does

| Edit | Effect |
| --- | --- |
| `model.uri`, `watermark`, `data`, `quantization.preserve`, `training`, `rerun` | A new run, trained unless the work area already holds that training |
| `output.dtype`, `quantization.probeOthers` | A new run from the same training |
| `output.uri` | A new run, from the same training if `output.workURI` is set and stays |
| `acceptance` | The stored metrics are judged again. A looser gate publishes; a tighter one clears Ready and deletes nothing |
| `pod`, `s3`, `retry`, `deadlineSeconds`, `output.workURI`, `model.endpoint`, `model.tokenSecretRef`, a Kueue label | A new attempt at an unfinished or failed run; nothing for one that has been judged |
| `suspend` | Stops or resumes an unfinished run |

## States

`kubectl get watermarkjobs` shows the reason of the `Ready` condition as the state. The condition's message gives the
cause and the cure.

| State | True condition | Meaning |
| --- | --- | --- |
| `Pending`, `Starting`, `Running` | Reconciling | No pod yet; a pod being set up; a trainer at work |
| `Queued`, `Unschedulable`, `QuotaExceeded` | Reconciling | Waiting for Kueue, a node or a quota. The deadline does not run |
| `Retrying` | Reconciling | A pod failed or was evicted, and another will resume from its checkpoint |
| `ImagePullFailed`, `SecretMissing`, `MountFailed`, `PodRefused` | Reconciling, and Stalled after two minutes, or at once if waiting cannot help | The pod cannot start. Clears when the cause does |
| `JobRefused` | Stalled, or Reconciling if the fault is transient | The API server did not create the Job. Clears when the cause does |
| `ServiceAccountNotAllowed` | Stalled | The admin has not allowed `pod.serviceAccountName` |
| `BadInput`, `InputsChanged`, `NoGPU`, `InsufficientResources`, `GPUOutOfMemory` | Stalled | The trainer refused the job |
| `OOMKilled`, `DeadlineExceeded` | Stalled | Raising the limit carries the run on |
| `TrainerError` | Stalled | The retries are used up. Changing `retry` carries the run on |
| `AcceptanceMissed` | Stalled | The metrics miss the gate |
| `Suspended` | none | `suspend` is set |
| `Accepted` | Ready | The artifacts are published |
{{ range $job.Members }}{{ if ne .Name "metadata" }}
## {{ title .Name }}
{{ if eq .Name "spec" }}
| Field | Type | Description | Default |
| --- | --- | --- | --- |
{{- template "rows" (dict "Type" .Type "Prefix" "" "Spec" true) }}
{{ else }}
| Field | Type | Description |
| --- | --- | --- |
{{- template "rows" (dict "Type" .Type "Prefix" "" "Spec" false) }}
{{ end }}{{ end }}{{ end -}}
{{- end -}}

{{- /* One row for each field, and below it those of its own fields. References to Secrets are leaves. */ -}}
{{- define "rows" -}}
{{- $prefix := .Prefix }}{{ $spec := .Spec }}
{{- range .Type.Members }}
{{- $path := print $prefix .Name }}
{{- $type := .Type }}{{ if contains "POINTER" (toJson .Type.Kind) }}{{ $type = .Type.UnderlyingType }}{{ end }}
{{- $nested := and (hasPrefix "quantmark.io/" $type.Package) (contains "STRUCT" (toJson $type.Kind)) (not (hasSuffix "Ref" $type.Name)) }}
{{- $bold := ternary "**" "" (and $spec (not (has "Optional: {}" .Validation))) }}
| {{ $bold }}`{{ $path }}`{{ $bold }} | {{ if $nested }}object{{ else }}{{ template "typeName" $type }}{{ end }}
{{- $above := has "ExclusiveMinimum: true" .Validation }}{{ range .Validation }}{{ if or (hasPrefix "Minimum" .) (hasPrefix "Maximum" .) }}, {{ lower . | replace "minimum:" (ternary "above" "min" $above) | replace "imum:" "" | replace "2.147483647e+09" "2147483647" }}{{ end }}{{ end }} | {{ .Doc | trim | replace "\n" " " | replace "<" "&lt;" }} |
{{- if $spec }} {{ if and .Default (ne .Default "{  }") }}`{{ .Default }}` {{ end }}|{{ end }}
{{- if $nested }}{{ template "rows" (dict "Type" $type "Prefix" (print $path ".") "Spec" $spec) }}{{ end }}
{{- end }}
{{- end -}}

{{- define "typeName" -}}
{{- if contains "SLICE" (toJson .Kind) }}list of {{ template "typeName" .UnderlyingType }}
{{- else if contains "MAP" (toJson .Kind) }}map of {{ template "typeName" .ValueType }}
{{- else if .EnumValues }}{{ range $i, $value := .EnumValues }}{{ if $i }}, {{ end }}`{{ $value.Name }}`{{ end }}
{{- else if has .Name (list "ModelURI" "URI" "Endpoint" "ObjectName") }}string
{{- else if eq .Name "SecretRef" }}`{name}`
{{- else if eq .Name "SecretKeyRef" }}`{name, key}`
{{- else if hasPrefix "k8s.io/" .Package }}{{ markdownRenderTypeLink . }}
{{- else if contains "ALIAS" (toJson .Kind) }}{{ template "typeName" .UnderlyingType }}
{{- else }}{{ regexReplaceAll "(32|64)$" .Name "" }}{{ end }}
{{- end -}}
