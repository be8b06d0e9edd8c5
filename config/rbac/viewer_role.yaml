apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: quantmark-viewer
  labels:
    rbac.authorization.k8s.io/aggregate-to-view: "true"
rules:
  - apiGroups: [quantmark.io]
    resources: [watermarkjobs]
    verbs: [get, list, watch]
