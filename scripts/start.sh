#!/bin/sh
# Builds the exporter and runs it: on Sallyport if that is installed, and otherwise on the simulator.
set -eu
sh scripts/install-packages.sh
node scripts/build.mjs
if [ -d /Applications/Sallyport.app ] || [ -d "$HOME/Applications/Sallyport.app" ]; then
  exec node dist/main.js serve "$@"
fi
echo "Sallyport is not installed, so this runs the demo." >&2
exec node dist/main.js demo "$@"
