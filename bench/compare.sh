#!/usr/bin/env bash
# Runs `stompd bench` against scratch instances of ActiveMQ, RabbitMQ and stompd, in turn, and
# measures the machine's limits between them. Prints the medians, their spread and the ratios.
#
#   [SECONDS_EACH=8] [ROUNDS=3] [WARM_UP=30] bench/compare.sh [WORKLOAD...]
set -euo pipefail
source "$(dirname "$0")/lib.sh"

(($#)) || set -- stream small sync tx latency fanout
seconds=${SECONDS_EACH:-8}
start_activemq
start_rabbitmq
start_stompd
start_pair
start_relay

# measure NAME ADDRESS FLAG... adds the rate of $workload to the file of that name.
measure() {
	local file=$work/$workload.$1 address=$2
	shift 2
	rate "$address" "$workload" --duration "${seconds}s" "$@" >>"$file"
	echo "$workload ${file##*.} $(tail -n 1 "$file")" >&2
}

on_rabbitmq() {
	local quorum=(-H x-queue-type:quorum)
	[[ $workload != fanout ]] || quorum=() # a topic's subscribers have queues of their own kind
	# As its clients disconnect, a quorum queue may double or lose the last few messages of a run.
	lenient=1 measure "$1" "$rabbitmq" --login guest --passcode guest "${quorum[@]}"
}

# A peer goes on working after its run, which must not slow the next one's.
pause_peers() { kill -STOP "$activemq_pid" "$rabbitmq_pid"; }

round() {
	kill -CONT "$activemq_pid"
	measure activemq "$activemq"
	pause_peers
	kill -CONT "$rabbitmq_pid"
	on_rabbitmq rabbitmq
	pause_peers
	sync
	measure stompd "$stomp"
	case $workload in
	stream)
		measure pair "$pair"
		measure queues "$stomp" --queues 1000
		"$work/limits" disk "$work" 1024 2 >>"$work/$workload.limit"
		;;
	latency) "$work/limits" disk "$work" 1 2 >>"$work/$workload.limit" ;;
	*) seconds=2 measure limit "$relay" ;;
	esac
}

median() { sort -n "$work/$1" | awk '{ n[NR] = $1 } END { print n[int((NR + 1) / 2)] }'; }
spread() { echo "$(median "$1") ($(sort -n "$work/$1" | sed -n '1h; ${H; x; s/\n/-/p}'))"; }

# row TITLE WORKLOAD NAME
row() {
	local better
	better=$({ median "$2.activemq"; median "$2.rabbitmq"; } | sort -n | tail -n 1)
	echo "| $1 | $(spread "$2.activemq") | $(spread "$2.rabbitmq") | $(spread "$2.$3") |" \
		"$(awk "BEGIN { printf \"%.1f\", $(median "$2.$3") / $better }") | $(spread "$2.limit") |"
}

echo "warming up" >&2
workload=$1 seconds=${WARM_UP:-30} measure warm-up "$activemq"
workload=$1 seconds=3 on_rabbitmq warm-up
pause_peers

for workload; do
	for _ in $(seq "${ROUNDS:-3}"); do round; done
done

echo "| msg/s: median (range) | ActiveMQ | RabbitMQ | stompd | times the better peer | limit |"
echo "|---|--:|--:|--:|--:|--:|"
for workload; do
	row "$workload" "$workload" stompd
	if [[ $workload == stream ]]; then
		row "stream, stompd as a replicated pair" stream pair
		row "stream, stompd over 1,000 queues" stream queues
	fi
done
