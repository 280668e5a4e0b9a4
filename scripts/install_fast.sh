#!/usr/bin/env bash
# `make install` with uv, which is five times as fast as pip but ignores its configuration.
set -euo pipefail
if [ ! -e .venv/.installed ]; then
  [ -e .venv/bin/pip ] || "${PYTHON:-python3}" -m venv .venv
  pip=(.venv/bin/pip install --quiet --no-compile --no-deps --constraint requirements.lock)
  "${pip[@]}" uv
  "${pip[@]}" torch & # pip's configuration may point to a build without CUDA
  grep -v '^torch==' requirements.lock | .venv/bin/uv pip install --quiet --python .venv --no-deps --requirement -
  wait $!
  exec make install INSTALL=".venv/bin/uv pip install --python .venv"
fi
make install
