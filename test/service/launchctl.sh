#!/bin/sh
# A stand-in for launchctl that keeps its state in files beside itself, and runs no job.
# `refusals` is how many more times bootstrap gives error 5; `job` is what print shows for a loaded job.
cd "$(dirname "$0")" || exit 1
echo "$*" >>calls
[ -f "fail-$1" ] && exit "$(cat "fail-$1")"
case $1 in
print)
  [ -f job ] || exit 113
  printf '%s = {\n%s\n\tendpoints = {\n\t\tpid = 1\n\t}\n}\n' "$2" "$(cat job)"
  ;;
enable) rm -f disabled ;;
bootout)
  [ -f job ] || exit 3
  rm job
  echo 2 >refusals
  ;;
bootstrap)
  left=$(cat refusals 2>/dev/null || echo 0)
  [ "$left" -eq 0 ] || echo $((left - 1)) >refusals
  if [ "$left" -gt 0 ] || [ -f job ] || [ -f disabled ] || [ ! -f "$3" ]; then exit 5; fi
  printf '\tstate = running\n\tpid = 4242\n' >job
  ;;
*) exit 1 ;;
esac
