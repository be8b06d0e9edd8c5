# shellcheck shell=bash
# Creates, enters and destroys the namespaces and cgroups that hold the cluster.

# Nothing of the caller's environment gets in, so no kubeconfig, proxy or cloud credential of theirs can be used.
clean_environment=(
  env -i "PATH=$CACHE/bin:/usr/sbin:/usr/bin:/sbin:/bin" "CACHE=$CACHE" "HOME=$INNER_STATE/home"
  "KUBECONFIG=$INNER_STATE/admin.kubeconfig" AWS_EC2_METADATA_DISABLED=true
)

create_sandbox() {
  rm -rf "$STATE"
  mkdir -p "$STATE"/{home,log,var/lib,var/log}
  create_network
  create_cgroups
  (
    join_cgroups .
    start_daemon sandbox "${clean_environment[@]}" nsenter --net="/run/netns/$SANDBOX" \
      unshare --mount --propagation private --pid --fork --kill-child --mount-proc --cgroup --uts --ipc \
      "$SCRIPTS/sandbox-init.sh"
    echo $! >"$STATE/unshare.pid"
  )
  wait_for sandbox test -e "$STATE/sandbox.ready"
}

# With the API server's service address on the node itself, pods reach it with no kube-proxy.
create_network() {
  ip netns add "$SANDBOX"
  ip -n "$SANDBOX" -batch - <<EOF
link set lo up
address add $API_SERVICE_IP/32 dev lo
link add cni0 address 02:00:00:00:00:01 type bridge
address add $NODE_IP/24 dev cni0
link set cni0 up
EOF
}

# The sandbox's cgroups go beneath the caller's own, whose limits therefore still hold.
create_cgroups() {
  local controller own root cgroup
  for controller in "${CGROUP_CONTROLLERS[@]}"; do
    own=$(awk -F: -v want="$controller" '$2 ~ "(^|[,=])" want "(,|$)" { print $3 }' /proc/self/cgroup)
    root=/sys/fs/cgroup/$controller${own%/}/$SANDBOX
    echo "$root" >>"$STATE/cgroups"
    for cgroup in "$root" "$root/daemons" "$root/pods"; do
      mkdir -p "$cgroup"
      if [[ $controller == cpuset ]]; then # a new cpuset is empty, and takes no process until it is filled
        cat "$cgroup/../cpuset.cpus" >"$cgroup/cpuset.cpus"
        cat "$cgroup/../cpuset.mems" >"$cgroup/cpuset.mems"
      fi
    done
  done
}

# join_cgroups CHILD moves the calling shell, so call it in a subshell.
join_cgroups() {
  local root
  while read -r root; do
    echo $BASHPID >"$root/$1/cgroup.procs"
  done <"$STATE/cgroups"
}

# Prints the host's id for the sandbox's first process. A stale id that now belongs to a stranger does not count.
sandbox_pid() {
  local pid
  [[ -f $STATE/unshare.pid ]] &&
    pid=$(pgrep -P "$(<"$STATE/unshare.pid")") &&
    [[ /proc/$pid/ns/net -ef /run/netns/$SANDBOX ]] &&
    echo "$pid"
}

sandbox_is_up() {
  sandbox_pid >/dev/null
}

in_sandbox() (
  pid=$(sandbox_pid)
  join_cgroups daemons
  exec nsenter --target "$pid" --net --mount --pid --cgroup --uts --ipc --wdns="$PWD" "${clean_environment[@]}" "$@"
)

# The kernel ends every process of a pid namespace along with the first, and the mounts go with the last.
destroy_sandbox() {
  local pid root
  if pid=$(sandbox_pid); then
    kill -KILL "$pid"
    wait_for sandbox test ! -e "/proc/$(<"$STATE/unshare.pid")/ns/net"
  fi
  if [[ -f $STATE/cgroups ]]; then
    while read -r root; do
      [[ ! -d $root ]] || wait_for sandbox find "$root" -depth -type d -exec rmdir {} +
    done <"$STATE/cgroups"
  fi
  [[ ! -e /run/netns/$SANDBOX ]] || ip netns delete "$SANDBOX"
  rm -rf "${STATE:?}"/{var/lib,etcd} # gigabytes of images and volumes; the logs stay
}
