#!/usr/bin/env bash
# A real one-node Kubernetes cluster for machines with no Docker. It lives in a sandbox of private namespaces, so it
# opens no port on the host and leaves no mount behind.
# Usage: cluster.sh up | run COMMAND... | down
# shellcheck source=hack/cluster/settings.sh
source "$(dirname "$0")/settings.sh"
# shellcheck source=hack/cluster/sandbox.sh
source "$SCRIPTS/sandbox.sh"

case ${1:-} in
up)
  "$SCRIPTS/check-host.sh"
  sandbox_is_up && die "the cluster is already up: run \"make cluster-down\" first"
  destroy_sandbox # whatever a reboot or a crash left behind
  trap destroy_sandbox EXIT
  create_sandbox
  in_sandbox "$SCRIPTS/control-plane.sh"
  in_sandbox "$SCRIPTS/base-images.sh"
  in_sandbox "$SCRIPTS/node.sh"
  trap - EXIT
  echo "The cluster is up. Try: hack/cluster/cluster.sh run kubectl get nodes"
  ;;
run)
  sandbox_is_up || die "the cluster is down: run \"make cluster-up\" first"
  in_sandbox "${@:2}"
  ;;
down)
  destroy_sandbox
  ;;
*)
  die "usage: $0 up | run COMMAND... | down"
  ;;
esac
