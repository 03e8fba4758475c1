#!/bin/sh
# Installs the locked npm packages, unless they are already there.
set -eu
if ! cmp -s package-lock.json node_modules/.installed-lock; then
  npm ci --global=false --prefix "$PWD" --include=dev --ignore-scripts
  cp package-lock.json node_modules/.installed-lock
fi
