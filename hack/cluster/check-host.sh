#!/usr/bin/env bash
# Says what this machine lacks for the sandboxed cluster, and how to get it.
# shellcheck source=hack/cluster/settings.sh
source "$(dirname "$0")/settings.sh"

use_kind="With Docker, use a kind cluster instead: make e2e KIND_CLUSTER=<name>"

[[ $(uname -s) == Linux && $EUID == 0 ]] || die "the sandboxed cluster needs root on Linux. $use_kind"
[[ -d /sys/fs/cgroup/memory ]] || die "the sandboxed cluster needs cgroup v1. $use_kind"
for folder in "$REPOSITORY" "$CACHE"; do
  case $folder in
  /var/lib/* | /var/log/* | /run/*) die "$folder would be hidden by the sandbox's own /var/lib, /var/log and /run" ;;
  esac
done

declare -A debian_package=(
  [buildah]=buildah [busybox]=busybox-static [containerd]=containerd [curl]=curl [ip]=iproute2 [nsenter]=util-linux
  [openssl]=openssl [pgrep]=procps [runc]=runc [/usr/lib/cni/bridge]=containernetworking-plugins
)
missing=()
for program in "${!debian_package[@]}"; do
  command -v "$program" >/dev/null || missing+=("${debian_package[$program]}")
done
((${#missing[@]} == 0)) || die "the sandboxed cluster needs more programs. On Debian or Ubuntu, run:
  apt-get install --no-install-recommends ${missing[*]}"
