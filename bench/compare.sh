#!/usr/bin/env bash
# Measures stompd beside Artemis, RabbitMQ, ActiveMQ and the floor, and prints tables in Markdown.
# docs/benchmarks.md has the method, the peers' settings and the meaning of these variables. Linux only.
#
#   [RESULTS=FILE] [BROKERS='stompd artemis ...'] [PROTOCOLS='stomp amqp jms'] [SECONDS_EACH=3] [ROUNDS=3]
#   [WARM_UP=180] [MINUTES=24] bench/compare.sh [WORKLOAD...]
set -euo pipefail

all_workloads="latency sync tx stream small fanout"
all_protocols="stomp amqp jms qpid"
all_brokers="stompd floor pair queues artemis artemis-pair rabbitmq activemq"

workloads=${*:-$all_workloads}
protocols=${PROTOCOLS:-stomp amqp jms}
brokers=${BROKERS:-$all_brokers}
seconds=${SECONDS_EACH:-3}
rounds=${ROUNDS:-3}
warm_up=${WARM_UP:-180}
minutes=${MINUTES:-24}

# require_among WHAT CHOSEN ALL
require_among() {
	local word
	for word in $2; do
		if [[ " $3 " != *" $word "* ]]; then
			echo "there is no $1 $word: choose from $3" >&2
			exit 2
		fi
	done
}
require_among workload "$workloads" "$all_workloads"
require_among protocol "$protocols" "$all_protocols"
require_among broker "$brokers" "$all_brokers"
for number in "$seconds" "$rounds" "$minutes" "${warm_up/#0/1}"; do
	if [[ ! $number =~ ^[1-9][0-9]*$ ]]; then
		echo "SECONDS_EACH, ROUNDS, MINUTES and WARM_UP must be whole numbers, and only WARM_UP may be 0" >&2
		exit 2
	fi
done

# has_cell PROTOCOL BROKER WORKLOAD succeeds if that is measured.
has_cell() {
	case $1/$2/$3 in
	*/stompd/* | */artemis/* | stomp/floor/*) true ;;
	stomp/queues/stream | stomp/*pair/stream | stomp/*pair/latency) true ;;
	*/rabbitmq/tx) false ;; # report.sh says why
	jms/* | qpid/*) false ;;
	*/rabbitmq/* | */activemq/*) true ;;
	*) false ;;
	esac
}

# workloads_of PROTOCOL BROKER prints those of the chosen workloads that it runs.
workloads_of() {
	local name
	for name in $workloads; do
		if has_cell "$1" "$2" "$name"; then echo "$name"; fi
	done
}

# warm_up_shares PROTOCOL BROKER prints its shares of the time for warming up. Only a JVM needs any.
warm_up_shares() {
	case $1/$2 in
	stomp/artemis) echo 10 ;;
	stomp/artemis-pair) echo 6 ;;
	*/artemis) echo 5 ;;
	jms/stompd | qpid/stompd) echo 4 ;;
	*/activemq) echo 3 ;;
	*) echo 0 ;;
	esac
}

# The plan: for each protocol, the brokers that have a cell; and how much there is to do.
declare -A entrants
runs_left=0
shares_left=0
for protocol in $protocols; do
	for broker in $brokers; do
		cells=$(workloads_of "$protocol" "$broker" | wc -l)
		((cells > 0)) || continue
		entrants[$protocol]+=" $broker"
		runs_left=$((runs_left + cells * rounds))
		shares_left=$((shares_left + $(warm_up_shares "$protocol" "$broker")))
	done
done
if ((runs_left == 0)); then
	echo "none of these brokers is measured on those protocols and workloads: docs/benchmarks.md lists the cells" >&2
	exit 2
fi

results=${RESULTS:-$(mktemp --tmpdir stompd-compare-XXXX.tsv)}
: >>"$results"
echo "each run is saved in $results, and bench/report.sh makes the tables from that at any time" >&2
deadline=$((minutes * 60))

source "$(dirname "$0")/lib.sh"
source "$(dirname "$0")/brokers.sh"
source "$(dirname "$0")/measure.sh"

# keep_logs saves the brokers' logs beside the results, to explain a run that failed.
keep_logs() { mkdir -p "$results.logs" && cp "$work"/*.log "$results.logs"; }
trap 'keep_logs || true; finish' EXIT

# warm_in_time warms $broker for at most its shares of the time that the remaining runs will leave.
warm_in_time() {
	local shares spare limit
	shares=$(warm_up_shares "$protocol" "$broker")
	((shares > 0 && warm_up > 0)) || return 0
	# A run needs about 1.2 s to connect and drain, and 45 s are kept for those that need more.
	spare=$((deadline - SECONDS - runs_left * (seconds * 10 + 12) / 10 - 45))
	limit=$((spare * shares / shares_left))
	shares_left=$((shares_left - shares))
	warm $((limit < warm_up ? limit : warm_up))
}

# measure_workload gives each broker its turn in each round, so that they meet the same moods of the machine.
measure_workload() {
	local round
	for round in $(seq "$rounds"); do
		for broker in ${entrants[$protocol]}; do
			has_cell "$protocol" "$broker" "$workload" || continue
			measure "$round"
			runs_left=$((runs_left - 1))
		done
	done
}

require_free_ports
for protocol in $protocols; do
	[[ -n ${entrants[$protocol]:-} ]] || continue
	if is_jms; then build_jms_client; fi
	for broker in ${entrants[$protocol]}; do start_once; done
	for broker in ${entrants[$protocol]}; do warm_in_time; done
	for workload in $workloads; do measure_workload; done
	stop_clients
done
"$root/bench/report.sh" <"$results"
