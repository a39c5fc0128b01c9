#!/usr/bin/env bash
# Measures what shows only over time or at size. Linux only.
#
#   bench/endurance.sh drift [MINUTES]   the rate of `stream` in each minute, and its longest stall
#   bench/endurance.sh stuck [COUNT]     the disk, with one queue in a hundred never consumed
#   bench/endurance.sh ring [COUNT]      `small` with a ring of that many ids, beside the default
#   bench/endurance.sh idle [SECONDS]    the memory and CPU of a broker with nothing to do
set -euo pipefail
source "$(dirname "$0")/lib.sh"

drift() {
	local minutes=${1:-10} before=0 after load
	start_stompd
	"$STOMPD" bench stream --address "$stomp" --duration "${minutes}m" &
	load=$!
	for minute in $(seq "$minutes"); do
		sleep 60
		after=$(metric stompd_settled_total)
		echo "minute $minute: $(((after - before) / 60)) msg/s, $(memory_mib VmRSS) MiB resident, $(disk_mib) MiB on disk"
		before=$after
	done
	wait "$load"
}

stuck() {
	local count=${1:-10000000} peak=0 now load
	start_stompd
	"$STOMPD" bench stream --address "$stomp" --queues 100 --unconsumed 1 --count "$count" &
	load=$!
	while kill -0 "$load" 2>/dev/null; do
		now=$(disk_mib)
		((now < peak)) || peak=$now
		sleep 0.5
	done
	wait "$load"
	sleep 5
	echo "$((count / 100 / 1024)) MiB of bodies are left; on disk: $peak MiB at peak, $(disk_mib) MiB five seconds later"
}

ring() {
	local count=${1:-10000000}
	printf '[destination."/queue/large"]\nid-cache-size = %d\n' "$count" >"$work/ring.toml"
	start_stompd --config "$work/ring.toml"
	rate "$stomp" small --queue /queue/large --count "$count" >/dev/null
	sleep 5 # for garbage to go
	echo "$(($(metric stompd_id_cache_bytes) / count)) bytes an id; $(memory_mib VmRSS) MiB resident, $(memory_mib VmHWM) at peak"
	for _ in 1 2 3; do
		echo "small: $(rate "$stomp" small -d 4s) msg/s with the default ring," \
			"$(rate "$stomp" small -d 4s --queue /queue/large) with $count ids"
	done
}

cpu_us() { cat "/proc/$stompd_pid"/task/*/schedstat | awk '{ ns += $1 } END { print int(ns / 1000) }'; }

idle() {
	local seconds=${1:-20} before
	start_stompd
	sleep 2
	before=$(cpu_us)
	sleep "$seconds"
	echo "$(memory_mib VmRSS) MiB resident; $((($(cpu_us) - before) / seconds)) µs of CPU a second"
}

case ${1:-} in
drift | stuck | ring | idle) "$@" ;;
*)
	echo "usage: $0 drift|stuck|ring|idle [NUMBER]" >&2
	exit 2
	;;
esac
