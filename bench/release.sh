#!/usr/bin/env bash
# Measures this checkout against the last release: each workload of stompd bench, on both brokers in
# turn, with the same load generator. Prints the median rates and their ratio.
# Usage: bench/release.sh [WORKLOAD...]. ROUNDS and DURATION change the five rounds of 4s.
set -euo pipefail
source "$(dirname "$0")/lib.sh"

release=7699dc1a003042678ab326ef7087c0fff9839e0a
workloads=("$@")
((${#workloads[@]})) || workloads=(stream small sync tx latency fanout)
present=$STOMPD
released=${RELEASED:-$work/released}
if [[ -z ${RELEASED:-} ]]; then
	mkdir "$work/source"
	git -C "$root" archive "$release" | tar -x -C "$work/source"
	CGO_ENABLED=0 go build -C "$work/source" -o "$released" ./cmd/stompd
fi

# measure BINARY WORKLOAD prints the rate of a new broker.
measure() {
	STOMPD=$1 start_stompd
	"$present" bench "$2" --address "$stomp" --duration "${DURATION:-4s}" --json | grep -oE '"rate": ?[0-9]+' | grep -oE '[0-9]+'
	kill "$stompd_pid"
	wait "$stompd_pid"
	rm -rf "$work/stompd-data"
}

median() { sort -n "$1" | awk '{ rates[NR] = $1 } END { print rates[int((NR + 1) / 2)] }'; }

printf '%-8s %10s %10s %6s\n' workload released present ratio
for workload in "${workloads[@]}"; do
	for _ in $(seq "${ROUNDS:-5}"); do
		measure "$released" "$workload" >>"$work/$workload.released"
		measure "$present" "$workload" >>"$work/$workload.present"
	done
	echo "$workload $(median "$work/$workload.released") $(median "$work/$workload.present")" |
		awk '{ printf "%-8s %10d %10d %6.2f\n", $1, $2, $3, $3 / $2 }'
done
