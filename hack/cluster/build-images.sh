#!/usr/bin/env bash
# Builds targets of the project's Dockerfile on stand-in base images, as localhost/quantmark-TARGET:e2e, and loads them
# into the node. Runs in the sandbox, with the host's Go toolchain and caches.
# Usage: build-images.sh GOROOT GOMODCACHE GOCACHE TARGET...
# shellcheck source=hack/cluster/settings.sh
source "$(dirname "$0")/settings.sh"

goroot=$1 gomodcache=$2 gocache=$3
shift 3

# A package's path is part of its key in the build cache. With the host's paths, the host's compiled packages are hits.
builder=$(buildah from localhost/stand-in/builder)
buildah config --env "PATH=$goroot/bin:/usr/bin" --env "GOMODCACHE=$gomodcache" --env GOCACHE=/gocache "$builder"
buildah commit --quiet --rm "$builder" localhost/stand-in/golang >/dev/null

for target; do
  image=localhost/quantmark-$target:e2e
  buildah build --quiet --isolation chroot --pull-never --target "$target" --tag "$image" \
    --build-arg GO_IMAGE=localhost/stand-in/golang --build-arg STATIC_IMAGE=localhost/stand-in/static \
    --volume /usr:/usr:ro --volume "$gomodcache:$gomodcache:ro" --volume "$goroot:$goroot:ro" \
    --volume "$gocache:/gocache" "$REPOSITORY"
  "$SCRIPTS/load-images.sh" "$image"
done
