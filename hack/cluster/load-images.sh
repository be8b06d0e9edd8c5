#!/usr/bin/env bash
# Hands images from buildah to the node, which has no registry to pull them from. Runs in the sandbox.
# Usage: load-images.sh IMAGE...
# shellcheck source=hack/cluster/settings.sh
source "$(dirname "$0")/settings.sh"

archive=/var/lib/image.tar
for image; do
  buildah push --quiet "$image" "docker-archive:$archive:$image"
  ctr --namespace k8s.io images import "$archive" >/dev/null
  rm "$archive"
done
