# shellcheck shell=bash disable=SC2034 # The scripts that source this file use its variables.
# What the cluster's scripts share: where things are, and how to start a daemon and wait for it.
set -euo pipefail

SCRIPTS=$(cd "$(dirname "${BASH_SOURCE[0]}")" && pwd)
REPOSITORY=$(cd "$SCRIPTS/../.." && pwd)
CACHE=${CACHE:-$REPOSITORY/.cache}

# Certificates, logs and the node's disk. It outlives `down`, for reading the logs, until the next `up`.
STATE=$CACHE/cluster
# Where the sandbox sees $STATE. It is fixed so that the configuration files need no templating.
INNER_STATE=/run/cluster

# Names the network namespace and the cgroups. Each checkout has its own, so that two clusters can run at once.
SANDBOX=quantmark-$(cksum <<<"$STATE" | cut -d' ' -f1)
CGROUP_CONTROLLERS=(blkio cpu cpuacct cpuset devices freezer memory pids systemd)

# These addresses exist only in the sandbox, which has no route out. config/pods.conflist repeats them.
NODE_NAME=sandbox
NODE_IP=10.244.0.1
API_SERVICE_IP=10.96.0.1

die() {
  echo "$*" >&2
  exit 1
}

# start_daemon NAME COMMAND...
start_daemon() {
  local name=$1
  shift
  setsid "$@" </dev/null >"$STATE/log/$name.log" 2>&1 &
  newest_daemon=$!
}

# wait_for NAME COMMAND... repeats the command until it succeeds, or the newest daemon dies. NAME's log tells why.
wait_for() {
  local name=$1 deadline=$((SECONDS + 180))
  shift
  until "$@" >/dev/null 2>&1; do
    if ((SECONDS > deadline)) || ! kill -0 "${newest_daemon:-$$}" 2>/dev/null; then
      tail -n 20 "$STATE/log/$name.log" >&2
      die "$name did not come up: see $STATE/log/$name.log"
    fi
    sleep 0.5
  done
}
