# A folder of the node that only root may write to, like a new volume, and a pod through which the test sees it.
apiVersion: v1
kind: Pod
metadata:
  name: $NAMESPACE
  namespace: quantmark-e2e-fixtures
spec:
  nodeName: $NODE
  containers:
    - name: disk
      image: $BUSYBOX_IMAGE
      imagePullPolicy: IfNotPresent
      command: [sh, -c, "trap 'rm -r /disk/*; exit' TERM; mkdir /disk/input /disk/output; sleep inf & wait"]
      volumeMounts: [{name: disk, mountPath: /disk}]
  volumes:
    - name: disk
      hostPath: {path: /var/lib/$NAMESPACE, type: DirectoryOrCreate}
