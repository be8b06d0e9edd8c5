#!/usr/bin/env bash
# The sandbox reaches no registry, so this makes stand-ins for public images out of the host's own files.
# shellcheck source=hack/cluster/settings.sh
source "$(dirname "$0")/settings.sh"

# stand_in NAME FILL [BUILDAH_CONFIG_OPTION...] makes an image whose files the function FILL puts in $root.
stand_in() {
  local name=$1 fill=$2 container root
  container=$(buildah from scratch)
  root=$(buildah mount "$container")
  chmod 755 "$root"
  install -d -m 1777 "$root/tmp"
  "$fill"
  buildah config "${@:3}" "$container"
  buildah commit --quiet --rm "$container" "localhost/stand-in/$name" >/dev/null
}

# add_program NAME copies a program of the host to /bin, with the libraries that it links to.
add_program() {
  local program library
  program=$(command -v "$1")
  install -D "$program" "$root/bin/$1"
  for library in $(ldd "$program" 2>/dev/null | grep -o '/[^ ]*' || true); do
    install -D "$library" "$root$library"
  done
}

# Like distroless: root certificates and a user, but no shell and no libc.
fill_static() {
  install -D -m 644 {,"$root"}/etc/ssl/certs/ca-certificates.crt
  echo 'nonroot:x:65532:65532::/home/nonroot:/sbin/nologin' >"$root/etc/passwd"
}

fill_busybox() {
  add_program busybox
  busybox --list | grep -vx busybox | xargs -I{} ln -s busybox "$root/bin/{}"
}

fill_seaweedfs() {
  add_program weed
  add_program sh # for its dynamic loader, which weed needs and ldd does not report
}

# An empty frame: build-images.sh mounts the host's /usr and Go toolchain into it.
fill_builder() {
  ln -s usr/{bin,lib,lib64,sbin} "$root"
}

stand_in static fill_static --user 65532
stand_in builder fill_builder --env PATH=/usr/local/bin:/usr/bin --env HOME=/tmp
stand_in busybox fill_busybox --env PATH=/bin
stand_in pause fill_busybox --user 65535 --entrypoint '["/bin/sleep", "inf"]'
stand_in seaweedfs fill_seaweedfs --env PATH=/bin
