apiVersion: v1
kind: ServiceAccount
metadata:
  name: quantmark-operator
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: quantmark-operator
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: quantmark-operator}
subjects:
  - {kind: ServiceAccount, name: quantmark-operator}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: quantmark-leader-election
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: quantmark-leader-election}
subjects:
  - {kind: ServiceAccount, name: quantmark-operator}
