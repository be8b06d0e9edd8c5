#!/usr/bin/env bash
# The sandbox's first process: it replaces every part of the host that Kubernetes would write to, then reaps orphans.
# shellcheck source=hack/cluster/settings.sh
source "$(dirname "$0")/settings.sh"

(($$ == 1)) || die "$0 remounts system folders, so it runs only as the first process of a new sandbox"

# cover PATH CONTENT puts a private file in place of the host's.
cover() {
  local copy=$STATE/cover${1//\//.}
  echo "$2" >"$copy"
  mount --bind "$copy" "$1"
}

hostname "$NODE_NAME"
cover /etc/hosts "127.0.0.1 localhost"$'\n'"$NODE_IP $NODE_NAME"
cover /etc/resolv.conf "nameserver 127.0.0.1"

# No namespace separates these settings from the host's, and the kubelet writes to them.
for setting in vm/{overcommit_memory,panic_on_oom} kernel/{panic,panic_on_oops,keys/root_maxkeys,keys/root_maxbytes}; do
  cover "/proc/sys/$setting" "$(<"/proc/sys/$setting")"
done

# Mounted afresh, these show the sandbox's network devices, and its cgroups as the root.
umount --recursive /sys/fs/cgroup
mount -t sysfs sysfs /sys
mount -t tmpfs tmpfs /sys/fs/cgroup
for controller in "${CGROUP_CONTROLLERS[@]}"; do
  mount --mkdir -t cgroup -o "${controller/systemd/none,name=systemd}" cgroup "/sys/fs/cgroup/$controller"
done

mount -t tmpfs tmpfs /run
mount --mkdir --bind "$STATE" "$INNER_STATE"
mount --bind "$STATE/var/lib" /var/lib
mount --bind "$STATE/var/log" /var/log
mount --make-rshared /
cp -r "$SCRIPTS/config" "$STATE/config"

touch "$STATE/sandbox.ready"
while true; do
  sleep infinity &
  wait $! || true
done
