#!/usr/bin/env bash
# Puts actionlint at the path $1: the one on the PATH, or else conda-forge's.
set -euo pipefail
if found=$(command -v actionlint); then
  exec ln -sf "$found" "$1"
fi
conda=$(command -v micromamba || command -v mamba || command -v conda) || {
  echo "Checking the workflows needs actionlint, or conda to install it." >&2
  exit 3
}
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
"$conda" create --quiet --yes --prefix "$scratch/conda" --override-channels --channel conda-forge --no-deps actionlint
cp -L "$scratch/conda/bin/actionlint" "$1"
