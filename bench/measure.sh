# shellcheck shell=bash disable=SC2154 # lib.sh, brokers.sh and compare.sh set the variables
# Measures one cell of compare.sh: the workload $workload, over $protocol, on the broker $broker.

ticks_a_second=$(getconf CLK_TCK)
# A run that takes this much longer than its sending is given up.
grace_seconds=40
# By the name of a broker: the JVM that loads it as a JMS program, and the pipes to and from that.
declare -A client_pids client_in client_out

# ticks FILE... adds up the processor time in those stat files of /proc. A name there may have spaces.
ticks() { cat "$@" </dev/null 2>/dev/null | sed 's/.*) //' | awk '{ sum += $12 + $13 } END { print sum + 0 }' || true; }

broker_ticks() {
	local pid files=()
	for pid in ${pids[$broker]:-}; do files+=("/proc/$pid/stat"); done
	ticks "${files[@]}"
}

# compiler_ticks is the processor time that the JVMs of the broker and of its JMS client have spent on compiling.
compiler_ticks() {
	local pid name files=()
	for pid in ${pids[$broker]:-} ${client_pids[$broker]:-}; do
		while read -r name; do
			files+=("${name%comm}stat")
		done < <(grep -ls CompilerThre "/proc/$pid"/task/*/comm)
	done
	ticks "${files[@]}"
}

# settle waits, for a second at most, until the broker has done what a run left it to do.
settle() {
	local before after
	after=$(broker_ticks)
	for _ in {1..10}; do
		before=$after
		sleep 0.1
		after=$(broker_ticks)
		((after - before > 1)) || break
	done
}

# is_jms succeeds if a JMS program makes the load. In "jms" each broker has its usual client, and in "qpid" all have Qpid's.
is_jms() { [[ $protocol == jms || $protocol == qpid ]]; }

build_jms_client() {
	mvn --batch-mode --quiet --file "$root/bench/jms" --activate-profiles artemis package >&2 || jms_unbuilt=1
}

# start_client starts the JMS program for $broker. It serves run after run, so that it gets warm too.
start_client() {
	local factory=org.apache.qpid.jms.JmsConnectionFactory url=amqp://${amqp_at[$broker]}${QPID_OPTIONS:+?$QPID_OPTIONS} pipe=$work/client-$broker in out
	if [[ $protocol/$broker == jms/artemis ]]; then
		factory=org.apache.activemq.artemis.jms.client.ActiveMQConnectionFactory
		# Without a confirmation window every send blocks, and the default credit holds under 64 messages of 1 KiB.
		url="tcp://${amqp_at[$broker]}?confirmationWindowSize=1048576&producerWindowSize=1048576"
	fi
	rm -f "$pipe".{in,out}
	mkfifo "$pipe".{in,out}
	"${jvm[@]}" -Xms1g -Xmx1g -classpath "$root/bench/jms/target/classes:$root/bench/jms/target/lib/*" \
		bench.Main "$factory" "$url" <"$pipe.in" >"$pipe.out" 2>"$pipe.log" &
	client_pids[$broker]=$!
	exec {in}<>"$pipe.in" {out}<"$pipe.out"
	client_in[$broker]=$in
	client_out[$broker]=$out
}

stop_clients() {
	((${#client_pids[@]} == 0)) || kill "${client_pids[@]}" 2>/dev/null || true
	client_pids=()
}

# load_over_jms SECONDS. A client whose run failed may still be at it, so the next run gets a new one.
load_over_jms() {
	local answer
	[[ -n ${client_pids[$broker]:-} ]] || start_client
	echo "$workload $1" >&"${client_in[$broker]}"
	if read -r -t $(($1 + grace_seconds)) -u "${client_out[$broker]}" answer; then
		echo "$answer"
		return
	fi
	kill -9 "${client_pids[$broker]}" 2>/dev/null
	unset "client_pids[$broker]"
	grep '^failed: ' "$work/client-$broker.log" >&2 || echo "the JMS client gave no answer" >&2
	return 1
}

# load SECONDS runs the cell's workload, and prints the result as JSON.
load() {
	if is_jms; then
		load_over_jms "$1"
		return
	fi
	local flags=(--address "${stomp_at[$broker]}")
	[[ $protocol == stomp ]] || flags=(--address "${amqp_at[$broker]}" --protocol amqp)
	[[ $broker != queues ]] || flags+=(--queues 1000)
	if [[ $broker == rabbitmq ]]; then
		flags+=(--login guest --passcode guest)
		[[ $workload == fanout ]] || flags+=(-H x-queue-type:quorum) # a topic's subscribers have queues of their own kind
	fi
	timeout --foreground --verbose $(($1 + grace_seconds)) \
		"$STOMPD" bench "$workload" --json --duration "$1s" --patience 10s "${flags[@]}"
}

# refuse REASON fails, and leaves the reason for `reason`.
refuse() {
	echo "$1" >"$work/error"
	return 1
}

# try_load SECONDS leaves a result for `field`, or else fails and leaves a `reason`.
try_load() {
	((SECONDS < deadline)) || refuse "the time was up: raise MINUTES" || return
	[[ -n ${pids[$broker]:-} ]] || refuse "the broker did not start" || return
	! is_jms || [[ -z ${jms_unbuilt:-} ]] || refuse "the JMS client did not build" || return
	load "$1" >"$work/result" 2>"$work/error" || return
	(($(field rate) > 0)) || refuse "no message came through in time" || return
	still_whole || refuse "the pair lost its backup"
}

field() { sed -E "s/.*\"$1\":([0-9]+).*/\1/" "$work/result"; }

reason() { head -n 1 "$work/error" | tr '\t' ' '; }

# record KIND FIELD... adds a line to the results. report.sh describes them.
record() {
	local IFS=$'\t'
	local fields=("$1" "$protocol" "$broker" "$workload" "$SECONDS" "${@:2}")
	echo "${fields[*]}" | tee -a "$results" >&2
}

# measure ROUND records one run. Its processor time includes the drain at its end, and so do its messages.
measure() {
	local before nanoseconds
	sync --file-system "$work"
	signal_peer CONT
	before=$(broker_ticks)
	if try_load "$seconds"; then
		settle
		nanoseconds=$((($(broker_ticks) - before) * 1000000000 / ticks_a_second))
		record run "$1" "$(field rate)" $((nanoseconds / $(field consumed))) "$(<"$work/result")"
	else
		record failed "$1" "$(reason)"
	fi
	signal_peer STOP
}

# lap END runs each of the broker's workloads for two seconds, and leaves their rates in $work/lap.
# It fails if the clock reaches END first, or if none of them works.
lap() {
	: >"$work/lap"
	for workload in $(workloads_of "$protocol" "$broker"); do
		((SECONDS < $1)) || return
		if try_load 2; then
			field rate >>"$work/lap"
			record warming "$(field rate)"
		else
			record warming-failed "$(reason)"
		fi
	done
	[[ -s $work/lap ]]
}

# warm LIMIT runs laps until the broker is steady, or for LIMIT seconds. It is steady after two laps in a row that
# were not 3% faster than the best before, and in which the compilers took under a tenth of a core. The rate alone
# is too noisy to show a slow climb.
warm() {
	local start=$SECONDS best=0 level_laps=0 workload lap_start compiled rate compiling
	signal_peer CONT
	while ((level_laps < 2)); do
		lap_start=$SECONDS
		compiled=$(compiler_ticks)
		lap $((start + $1)) || break
		rate=$(awk '{ sum += log($1) } END { print int(exp(sum / NR)) }' "$work/lap") # the geometric mean
		compiling=$((($(compiler_ticks) - compiled) * 100 / ticks_a_second / (SECONDS - lap_start)))
		workload=all record lap "$rate" "$compiling"
		level_laps=$((rate * 100 <= best * 103 && compiling < 10 ? level_laps + 1 : 0))
		best=$((rate > best ? rate : best))
	done
	workload=all record warmed $((SECONDS - start)) "$level_laps"
	signal_peer STOP
}
