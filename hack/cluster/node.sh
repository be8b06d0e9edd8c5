#!/usr/bin/env bash
# Starts containerd and the kubelet. Runs in the sandbox, after the control plane.
# shellcheck source=hack/cluster/settings.sh
source "$(dirname "$0")/settings.sh"
cd "$INNER_STATE"

start_daemon containerd containerd --config=config/containerd.toml
wait_for containerd ctr version
"$SCRIPTS/load-images.sh" localhost/stand-in/{pause,busybox,seaweedfs}:latest

start_daemon kubelet kubelet --config=config/kubelet.yaml --kubeconfig=kubelet.kubeconfig \
  --node-ip="$NODE_IP" --hostname-override="$NODE_NAME"
wait_for kubelet kubectl wait --for=condition=Ready "node/$NODE_NAME"
wait_for controller-manager kubectl get serviceaccount/default configmap/kube-root-ca.crt
