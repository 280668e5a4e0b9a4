#!/usr/bin/env bash
# Puts axe-core, the browser tests' accessibility check, at the path $1, in the root of an environment.
# It comes from its makers' npm package.
set -euo pipefail
version=4.14.1
checksum=29348999450cdf2849a8e70b7912fc2da85a849da39c0d0d5394f51d4a9ed95c
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
if ! command -v npm >/dev/null; then
  "$(dirname "$1")/bin/python" "$(dirname "$0")/conda_forge.py" "$scratch/conda" nodejs
  PATH=$scratch/conda/bin:$PATH
fi
npm pack --silent --pack-destination "$scratch" "axe-core@$version" >/dev/null
tar -xzf "$scratch"/*.tgz -C "$scratch" package/axe.min.js
[ "$(shasum -a 256 <"$scratch/package/axe.min.js")" = "$checksum  -" ] || {
  echo "axe-core $version is not the pinned file. Check npm's registry setting." >&2
  exit 1
}
cp "$scratch/package/axe.min.js" "$1"
