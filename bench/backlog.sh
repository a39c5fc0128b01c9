#!/usr/bin/env bash
# Fills a queue with 1 KiB messages, kills the broker, starts it again and drains the queue. Prints
# the rates, the peak resident memory, the time to ready and the disk used. Linux only.
#
#   bench/backlog.sh [COUNT]
set -euo pipefail
source "$(dirname "$0")/lib.sh"

count=${1:-2000000}
peak_mib() { awk '/^VmHWM/ { print int($2 / 1024) }' "/proc/$stompd_pid/status"; }
disk_mib() { du -sm "$work/stompd-data" 2>/dev/null | cut -f1 || true; } # files may go while du looks

start_stompd
empty=$(disk_mib)
echo "empty:   $empty MiB on disk"

filled=$(rate "$stomp" --fill-only --count "$count")
full=$(disk_mib)
echo "filled:  $count messages at $filled msg/s, $(peak_mib) MiB resident at peak, $full MiB on disk"

kill -9 "$stompd_pid"
wait "$stompd_pid" 2>/dev/null || true
began=$(date +%s%3N)
start_stompd
echo "killed:  ready again after $(($(date +%s%3N) - began)) ms"

drained=$(rate "$stomp" --drain-only --count "$count")
echo "drained: none lost or doubled, at $drained msg/s, $(peak_mib) MiB resident at peak"

began=$SECONDS
while (($(disk_mib) - empty > (full - empty) / 10 && SECONDS - began < ${SETTLE_SECONDS:-60})); do sleep 1; done
echo "after:   $(disk_mib) MiB on disk, $((SECONDS - began)) s after the drain"
