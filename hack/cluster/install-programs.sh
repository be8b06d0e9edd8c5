#!/usr/bin/env bash
# Installs conda-forge packages into a folder of their own, and links some of their programs into a bin folder.
# Usage: install-programs.sh PREFIX BIN 'PACKAGE=VERSION...' 'PROGRAM...'
set -euo pipefail

prefix=$1 bin=$2
read -ra packages <<<"$3"
read -ra programs <<<"$4"

if ! command -v micromamba >/dev/null; then
  cat >&2 <<EOF
micromamba is not on PATH. It is needed to install these from conda-forge: ${programs[*]}.
It is a single program and needs no root. Install it with your package manager (for example "brew install micromamba"
or "conda install -c conda-forge micromamba"), or as "Micromamba Installation" in the Mamba manual describes.
Then run this task again.
EOF
  exit 1
fi

micromamba create --yes --quiet --prefix "$prefix" --override-channels --channel conda-forge "${packages[@]}"
mkdir -p "$bin"
prefix=$(cd "$prefix" && pwd)
for program in "${programs[@]}"; do
  [[ -x $prefix/bin/$program ]] || { echo "none of ${packages[*]} holds $program" >&2; exit 1; }
  ln -sf "$prefix/bin/$program" "$bin/$program"
done
