#!/usr/bin/env bash
# Runs `stompd bench` against a scratch ActiveMQ and against stompd, in turn, and prints the median
# rates, their spread and their ratio.
#
#   [DURATION=8s] [ROUNDS=3] [WARM_UP=15s] bench/compare.sh [WORKLOAD...]
set -euo pipefail
source "$(dirname "$0")/lib.sh"

(($#)) || set -- stream small sync tx latency
start_activemq
start_stompd

# summarize FILE prints the median of the numbers in it, and their range.
summarize() { sort -n "$1" | awk '{ n[NR] = $1 } END { print n[int((NR + 1) / 2)], "(" n[1] "-" n[NR] ")" }'; }

echo "warming up the JVM" >&2
"$STOMPD" bench "$1" --address "$activemq" --duration "${WARM_UP:-15s}" >&2

printf '%-8s %28s %28s %7s\n' workload "ActiveMQ msg/s" "stompd msg/s" ratio
for workload; do
	for _ in $(seq "${ROUNDS:-3}"); do
		rate "$activemq" "$workload" --duration "${DURATION:-8s}" >>"$work/$workload.theirs"
		rate "$stomp" "$workload" --duration "${DURATION:-8s}" >>"$work/$workload.ours"
	done
	theirs=$(summarize "$work/$workload.theirs")
	ours=$(summarize "$work/$workload.ours")
	printf '%-8s %28s %28s %7.1f\n' "$workload" "$theirs" "$ours" "$(awk "BEGIN { print ${ours% *} / ${theirs% *} }")"
done
