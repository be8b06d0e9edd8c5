apiVersion: apps/v1
kind: Deployment
metadata:
  name: quantmark-operator
  labels:
    app.kubernetes.io/name: quantmark-operator
spec:
  selector:
    matchLabels:
      app.kubernetes.io/name: quantmark-operator
  template:
    metadata:
      labels:
        app.kubernetes.io/name: quantmark-operator
    spec:
      serviceAccountName: quantmark-operator
      securityContext:
        runAsNonRoot: true
        seccompProfile: {type: RuntimeDefault}
      containers:
        - name: operator
          image: localhost/quantmark-operator:dev
          args:
            - --cpu-image=$(CPU_IMAGE)
            - --cuda-image=$(CUDA_IMAGE)
            - --pod-defaults=/etc/quantmark/pod-defaults.yaml
            - --leader-elect
          env:
            - name: CPU_IMAGE
              value: localhost/quantmark-trainer-cpu:dev
            - name: CUDA_IMAGE
              value: localhost/quantmark-trainer-cuda:dev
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
            requests: {cpu: 50m, memory: 64Mi}
            limits: {memory: 1Gi}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
          volumeMounts:
            - {name: config, mountPath: /etc/quantmark, readOnly: true}
      volumes:
        - name: config
          configMap: {name: quantmark-pod-defaults}
