#!/usr/bin/env bash
# Fills a queue with 1 KiB messages, kills the broker, starts it again with a cold cache and drains
# the queue. Prints the rates, the peak resident memory, the time to ready and the disk used.
# Linux only.
#
#   bench/backlog.sh [COUNT]
set -euo pipefail
source "$(dirname "$0")/lib.sh"

count=${1:-2000000}

start_stompd
empty=$(disk_mib)
echo "empty:   $empty MiB on disk"

filled=$(rate "$stomp" --fill-only --count "$count")
full=$(disk_mib)
echo "filled:  $count messages at $filled msg/s, $(memory_mib VmHWM) MiB resident at peak, $full MiB on disk"

kill_stompd
# Has the kernel forget these files, so that the start and the drain read from the disk.
sync
find "$work/stompd-data" -type f -exec dd if={} iflag=nocache count=0 status=none \;
began=$(date +%s%3N)
start_stompd
echo "killed:  ready again after $(($(date +%s%3N) - began)) ms"

drained=$(rate "$stomp" --drain-only --count "$count")
echo "drained: none lost or doubled, at $drained msg/s, $(memory_mib VmHWM) MiB resident at peak"

began=$SECONDS
while (($(disk_mib) - empty > (full - empty) / 10 && SECONDS - began < ${SETTLE_SECONDS:-60})); do sleep 1; done
echo "after:   $(disk_mib) MiB on disk, $((SECONDS - began)) s after the drain"
