#!/usr/bin/env bash
# Runs the installed package against the parts of macOS for which the tests have stand-ins.
# It replaces the user's LaunchAgent and global package, so it is for a throwaway machine.
set -euo pipefail
: "${CI:?this script is for a throwaway machine}"

npm install --global "./$(npm pack --silent)"

# Any process will do as the app for pgrep to find.
sleep 600 &
app=$!
trap 'kill "$app"; cat ~/Library/Logs/agent-gateway-exporter.log; agent-gateway-exporter service uninstall' EXIT
mkdir -p ~/.config/agent-gateway-exporter
echo 'gateway: { app_name: sleep, launch: false }' >~/.config/agent-gateway-exporter/config.yml

# The second install has to stop the first agent, and wait for launchd to let go of it.
agent-gateway-exporter service install
agent-gateway-exporter service install
curl --silent --show-error --fail --retry 90 --retry-delay 1 --retry-connrefused --output /dev/null \
  http://127.0.0.1:19587/metrics
agent-gateway-exporter service status

# With no gateway, doctor exits 1.
report=$(agent-gateway-exporter doctor --json || true)
echo "$report"
for name in app sleep_detection service; do
  jq --exit-status --arg name "$name" 'any(.checks[]; .name == $name and .status == "ok")' <<<"$report"
done

agent-gateway-exporter service uninstall
status=$(agent-gateway-exporter service status || true)
[[ $status == 'not installed'* ]]
