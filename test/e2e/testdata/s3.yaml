apiVersion: v1
kind: Pod
metadata:
  name: s3
  namespace: quantmark-e2e-fixtures
spec:
  terminationGracePeriodSeconds: 0
  enableServiceLinks: false
  containers:
    - name: seaweedfs
      image: $S3_IMAGE
      imagePullPolicy: IfNotPresent
      command: [weed, -logtostderr, server, -dir=/data, -ip=127.0.0.1, -ip.bind=0.0.0.0]
      args:
        - -master.telemetry=false
        - -master.volumeSizeLimitMB=1024
        - -volume.max=100
        - -volume.minFreeSpace=100MiB
        - -s3
        - -s3.port.iceberg=0
        - -s3.config=/config/s3.json
        - -s3.iam.config=/config/iam.json
      env:
        - {name: WEED_MASTER_VOLUME_GROWTH_COPY_1, value: "1"}
      readinessProbe:
        httpGet: {path: /healthz, port: 8333}
        periodSeconds: 1
        timeoutSeconds: 10
      volumeMounts:
        - {name: data, mountPath: /data}
        - {name: config, mountPath: /config}
  volumes:
    - {name: data, emptyDir: {}}
    - {name: config, secret: {secretName: accounts}}
