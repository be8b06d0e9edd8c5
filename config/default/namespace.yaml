apiVersion: v1
kind: Namespace
metadata:
  name: quantmark-system
  labels:
    pod-security.kubernetes.io/enforce: restricted
