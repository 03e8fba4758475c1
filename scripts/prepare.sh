#!/bin/sh
# Builds the package, also when npm installs it globally from a git URL.
set -eu
# npm then runs a nested install in its temporary clone that is global too. So it fetches no build tools,
# and puts a link to the clone, which is about to be deleted, where the package should go.
if [ -n "${_PACOTE_NO_PREPARE_:-}" ] && [ "${npm_config_global:-}" = true ]; then
  installed="$npm_config_global_prefix/lib/node_modules/$npm_package_name"
  if [ -L "$installed" ] && [ "$(cd "$installed" && pwd -P)" = "$(pwd -P)" ]; then
    rm "$installed"
    mkdir "$installed"
  fi
fi
[ -d node_modules/esbuild ] || sh scripts/install-packages.sh >&2
node scripts/build.mjs
