#!/usr/bin/env bash
# Builds the images and runs test/e2e: in the kind cluster named by KIND_CLUSTER, or else in the sandboxed one.
# Usage: e2e.sh [TEST_FLAG...]
# shellcheck source=hack/cluster/settings.sh
source "$(dirname "$0")/settings.sh"
cd "$REPOSITORY"

work=$CACHE/e2e
targets=(operator trainer-cpu)
operator=localhost/quantmark-operator:e2e
trainer=localhost/quantmark-trainer-cpu:e2e

# Everything that needs the network comes first, since the sandbox has none. `make build` has fetched the modules.
rm -rf "$work"
go test -c -tags e2e -o "$work/e2e.test" ./test/e2e
go run ./hack/genmodel -size tiny -out "$work/tiny"
real_model=$(go run ./test/e2e/download hf://HuggingFaceTB/SmolLM2-135M)

if [[ ${KIND_CLUSTER:-} ]]; then
  for program in docker kind; do
    command -v "$program" >/dev/null || die "KIND_CLUSTER is set, but $program is not on PATH"
  done
  (umask 077 && kind get kubeconfig --name "$KIND_CLUSTER" >"$work/kubeconfig")
  make images IMAGES="${targets[*]}" REGISTRY=localhost TAG=e2e
  kind load docker-image --name "$KIND_CLUSTER" "$operator" "$trainer"
  enter=(env)
  cluster=(-cluster "$work/kubeconfig" -busybox-image docker.io/library/busybox:1.37
    -s3-image docker.io/chrislusf/seaweedfs:4.18)
else
  enter=("$SCRIPTS/cluster.sh" run)
  if ! "${enter[@]}" true 2>/dev/null; then # a cluster that was up already stays up
    trap '"$SCRIPTS/cluster.sh" down' EXIT
    make cluster-up
  fi
  "${enter[@]}" "$SCRIPTS/build-images.sh" "$(go env GOROOT)" "$(go env GOMODCACHE)" "$(go env GOCACHE)" "${targets[@]}"
  cluster=(-cluster "$INNER_STATE/admin.kubeconfig" -busybox-image localhost/stand-in/busybox:latest
    -s3-image localhost/stand-in/seaweedfs:latest)
fi

cd test/e2e
"${enter[@]}" "$work/e2e.test" -test.v -test.timeout 90m "${cluster[@]}" -bin "$REPOSITORY/bin" \
  -operator-image "$operator" -trainer-image "$trainer" -real-model "$real_model" -tiny-model "$work/tiny" "$@"
