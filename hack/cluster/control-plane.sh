#!/usr/bin/env bash
# Starts etcd, the API server, the controller manager and the scheduler. Runs in the sandbox.
# shellcheck source=hack/cluster/settings.sh
source "$(dirname "$0")/settings.sh"
cd "$INNER_STATE"

# certificate NAME SUBJECT [OPTION...] writes NAME.key and NAME.crt.
certificate() {
  openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -noenc -days 30 \
    -keyout "$1.key" -out "$1.crt" -subj "$2" "${@:3}" 2>>log/openssl.log
}
signed=(-CA ca.crt -CAkey ca.key -addext basicConstraints=CA:FALSE)

# kubeconfig NAME SUBJECT writes NAME.kubeconfig, for a new client certificate.
kubeconfig() {
  certificate "$1" "$2" "${signed[@]}"
  cat >"$1.kubeconfig" <<EOF
apiVersion: v1
kind: Config
current-context: sandbox
contexts: [{name: sandbox, context: {cluster: sandbox, user: $1}}]
clusters: [{name: sandbox, cluster: {server: "https://127.0.0.1:443", certificate-authority: ca.crt}}]
users: [{name: $1, user: {client-certificate: $1.crt, client-key: $1.key}}]
EOF
}

certificate ca /CN=ca
certificate tokens /CN=tokens
certificate apiserver /CN=apiserver "${signed[@]}" -addext "subjectAltName=IP:127.0.0.1,IP:$NODE_IP,IP:$API_SERVICE_IP"
kubeconfig admin /O=system:masters/CN=admin
kubeconfig kubelet "/O=system:nodes/CN=system:node:$NODE_NAME"

start_daemon etcd etcd --data-dir=etcd --unsafe-no-fsync \
  --listen-client-urls=http://127.0.0.1:2379 --advertise-client-urls=http://127.0.0.1:2379
wait_for etcd curl --fail http://127.0.0.1:2379/health

# The tests inject sidecars with a MutatingAdmissionPolicy. OwnerReferencesPermissionEnforcement is on in OpenShift,
# and asks more of the operator's role.
start_daemon apiserver kube-apiserver --etcd-servers=http://127.0.0.1:2379 \
  --secure-port=443 --advertise-address="$NODE_IP" --service-cluster-ip-range="${API_SERVICE_IP%.*}.0/24" \
  --tls-cert-file=apiserver.crt --tls-private-key-file=apiserver.key \
  --client-ca-file=ca.crt --authorization-mode=Node,RBAC \
  --service-account-issuer=https://kubernetes.default.svc \
  --service-account-key-file=tokens.crt --service-account-signing-key-file=tokens.key \
  --kubelet-client-certificate=admin.crt --kubelet-client-key=admin.key --kubelet-preferred-address-types=InternalIP \
  --enable-admission-plugins=OwnerReferencesPermissionEnforcement \
  --feature-gates=MutatingAdmissionPolicy=true --runtime-config=admissionregistration.k8s.io/v1beta1=true
wait_for apiserver curl --fail --cacert ca.crt https://127.0.0.1/readyz

single_copy=(--kubeconfig=admin.kubeconfig --leader-elect=false --secure-port=0)
start_daemon scheduler kube-scheduler "${single_copy[@]}"
start_daemon controller-manager kube-controller-manager "${single_copy[@]}" \
  --service-account-private-key-file=tokens.key --root-ca-file=ca.crt --flex-volume-plugin-dir="$INNER_STATE/flex"
