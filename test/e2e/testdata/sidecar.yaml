# Adds a container that never ends to every pod of the namespace, as a service mesh does.
apiVersion: $API_VERSION
kind: MutatingAdmissionPolicy
metadata:
  name: $NAMESPACE
spec:
  matchConstraints:
    namespaceSelector:
      matchLabels: {kubernetes.io/metadata.name: $NAMESPACE}
    resourceRules:
      - {apiGroups: [""], apiVersions: [v1], resources: [pods], operations: [CREATE]}
  reinvocationPolicy: Never
  mutations:
    - patchType: JSONPatch
      jsonPatch:
        expression: >-
          [JSONPatch{op: "add", path: "/spec/containers/0", value: Object.spec.containers{
            name: "sidecar",
            image: "$BUSYBOX_IMAGE",
            imagePullPolicy: "IfNotPresent",
            command: ["sh", "-c", "trap exit TERM; sleep inf & wait"],
            securityContext: Object.spec.containers.securityContext{
              runAsNonRoot: true,
              runAsUser: 1337,
              allowPrivilegeEscalation: false,
              capabilities: Object.spec.containers.securityContext.capabilities{drop: ["ALL"]},
              seccompProfile: Object.spec.containers.securityContext.seccompProfile{type: "RuntimeDefault"}
            }
          }}]
---
apiVersion: $API_VERSION
kind: MutatingAdmissionPolicyBinding
metadata:
  name: $NAMESPACE
spec:
  policyName: $NAMESPACE
