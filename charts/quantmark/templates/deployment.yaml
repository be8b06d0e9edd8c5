{{- $operator := .Values.operator }}
{{- $podDefaults := toYaml .Values.trainer.podDefaults -}}
apiVersion: v1
kind: ConfigMap
metadata:
  name: quantmark-pod-defaults
  namespace: {{ quote .Release.Namespace }}
  labels:
    {{- include "quantmark.labels" . | nindent 4 }}
data:
  pod-defaults.yaml: |
    {{- $podDefaults | nindent 4 }}
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: quantmark-operator
  namespace: {{ quote .Release.Namespace }}
  labels:
    {{- include "quantmark.labels" . | nindent 4 }}
spec:
  replicas: {{ $operator.replicas }}
  selector:
    matchLabels:
      {{- include "quantmark.selector" . | nindent 6 }}
  template:
    metadata:
      labels:
        {{- merge (include "quantmark.labels" . | fromYaml) $operator.podLabels | toYaml | nindent 8 }}
      annotations:
        {{- /* The operator reads its pod defaults once, so a change must restart it. */}}
        {{- $checksum := dict "checksum/pod-defaults" (sha256sum $podDefaults) }}
        {{- merge $checksum $operator.podAnnotations | toYaml | nindent 8 }}
    spec:
      serviceAccountName: quantmark-operator
      securityContext:
        runAsNonRoot: true
        seccompProfile: {type: RuntimeDefault}
      {{- range $field := list "imagePullSecrets" "nodeSelector" "affinity" "tolerations" "priorityClassName" }}
      {{- with get $operator $field }}
      {{- dict $field . | toYaml | nindent 6 }}
      {{- end }}
      {{- end }}
      containers:
        - name: operator
          image: {{ include "quantmark.image" (list . "operator" "operator") | quote }}
          imagePullPolicy: {{ .Values.images.pullPolicy }}
          args:
            - --cpu-image={{ include "quantmark.image" (list . "trainerCPU" "trainer-cpu") }}
            - --cuda-image={{ include "quantmark.image" (list . "trainerCUDA" "trainer-cuda") }}
            - --image-pull-policy={{ .Values.images.pullPolicy }}
            - --pod-defaults=/etc/quantmark/pod-defaults.yaml
            - --backoff-limit={{ .Values.trainer.backoffLimit }}
            - --finished-job-ttl={{ .Values.trainer.finishedJobTTL }}
            - --log-level={{ $operator.logLevel }}
            - --leader-elect
            {{- with .Values.namespaces }}
            - --namespaces={{ join "," . }}
            {{- end }}
            {{- with .Values.trainer.allowedServiceAccounts }}
            - --allowed-service-accounts={{ join "," . }}
            {{- end }}
            {{- range $operator.extraArgs }}
            - {{ quote . }}
            {{- end }}
          ports:
            - {name: metrics, containerPort: 8080}
            - {name: health, containerPort: 8081}
          livenessProbe:
            httpGet: {path: /healthz, port: health}
            timeoutSeconds: 5
            failureThreshold: 6
          readinessProbe:
            httpGet: {path: /readyz, port: health}
            timeoutSeconds: 5
          resources:
            {{- toYaml $operator.resources | nindent 12 }}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
          volumeMounts:
            - {name: config, mountPath: /etc/quantmark, readOnly: true}
      volumes:
        - name: config
          configMap: {name: quantmark-pod-defaults}
