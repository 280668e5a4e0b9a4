#!/usr/bin/env bash
# Puts conda-forge's actionlint at the path $1, in the bin folder of an environment.
set -euo pipefail
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
"$(dirname "$1")/python" "$(dirname "$0")/conda_forge.py" "$scratch/conda" actionlint=1.7.12
cp -L "$scratch/conda/bin/actionlint" "$1"
