# A claim on one folder of disk.yaml. Unlike hostPath, a local volume honours fsGroup, as a cloud's disks do.
apiVersion: v1
kind: PersistentVolume
metadata:
  name: $NAMESPACE-$CLAIM
spec:
  capacity: {storage: 1Gi}
  accessModes: [ReadWriteOnce]
  local: {path: /var/lib/$NAMESPACE/$CLAIM}
  nodeAffinity:
    required:
      nodeSelectorTerms:
        - matchExpressions: [{key: kubernetes.io/hostname, operator: In, values: [$NODE]}]
---
apiVersion: v1
kind: PersistentVolumeClaim
metadata:
  name: $CLAIM
  namespace: $NAMESPACE
spec:
  volumeName: $NAMESPACE-$CLAIM
  storageClassName: ""
  accessModes: [ReadWriteOnce]
  resources: {requests: {storage: 1Gi}}
