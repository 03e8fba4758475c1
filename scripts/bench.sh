#!/bin/sh
# Sets up the peers, builds, and runs a benchmark.
set -eu
sh scripts/install-programs.sh prometheus promtool prometheus-blackbox-exporter wrk openssl pgrep
sh scripts/install-packages.sh
node scripts/build.mjs
# Node parses these at each start, which would flatter every comparison with bare Node.
unset NODE_EXTRA_CA_CERTS
exec node --expose-gc --import tsx "$@"
