# An editor cannot write status, and so cannot make a job look Ready. Whoever has the built-in edit role can already
# read the namespace's Secrets, so a WatermarkJob lends them nothing new.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: quantmark-editor
  labels:
    rbac.authorization.k8s.io/aggregate-to-edit: "true"
rules:
  - apiGroups: [quantmark.io]
    resources: [watermarkjobs]
    verbs: [get, list, watch, create, update, patch, delete, deletecollection]
