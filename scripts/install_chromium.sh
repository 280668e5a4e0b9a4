#!/usr/bin/env bash
# Installs Debian's Chromium for the browser tests, unless a Chromium or Chrome is on the PATH.
set -euo pipefail
for name in chromium chromium-browser google-chrome; do
  command -v "$name" >/dev/null && exit 0
done
as_root=$([ "$(id -u)" = 0 ] || echo sudo)
$as_root apt-get -qq update
$as_root env DEBIAN_FRONTEND=noninteractive apt-get -qq install --no-install-recommends chromium fonts-dejavu-core >/dev/null
