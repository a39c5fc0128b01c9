# Shared by the scripts beside it: a scratch directory, a fresh build, and brokers on loopback.
# TMPDIR chooses the disk that is measured. STOMPD names a binary to use instead of building one.

work=$(mktemp -d)
stomp=127.0.0.1:${STOMP_PORT:-21613}
http=127.0.0.1:${HTTP_PORT:-28161}
activemq=127.0.0.1:${ACTIVEMQ_PORT:-21614}
# The other servers take the ten ports from here on.
ports=${MORE_PORTS:-21620}
rabbitmq=127.0.0.1:$ports
relay=127.0.0.1:$((ports + 3))
pair=127.0.0.1:$((ports + 4))
root=$(realpath "$(dirname "${BASH_SOURCE[0]}")/..")

finish() {
	local running
	running=$(jobs -p)
	# shellcheck disable=SC2086
	[[ -z $running ]] || kill -9 $running
	wait
	rm -rf "$work"
} 2>/dev/null
trap finish EXIT

if [[ -z ${STOMPD:-} ]]; then
	STOMPD=$work/stompd
	CGO_ENABLED=0 go build -C "$root" -o "$STOMPD" ./cmd/stompd
fi

# await PID LOG COMMAND... waits up to two minutes for COMMAND to succeed, while PID lives.
await() {
	local pid=$1 log=$2 deadline=$((SECONDS + 120))
	shift 2
	until "$@" >/dev/null 2>&1; do
		if ! kill -0 "$pid" 2>/dev/null || ((SECONDS > deadline)); then
			echo "the broker did not start:" >&2
			tail "$log" >&2
			exit 1
		fi
		sleep 0.02
	done
}

listens() { (exec 3<>"/dev/tcp/${1%:*}/${1#*:}") 2>/dev/null; }

# Loading a broker that we did not start would measure the wrong thing, and disturb its owner.
require_free() {
	if listens "$1"; then
		echo "$1 is in use: choose another port with $2" >&2
		exit 1
	fi
}

# start_stompd FLAG...
start_stompd() {
	require_free "$stomp" STOMP_PORT
	require_free "$http" HTTP_PORT
	"$STOMPD" serve --data "$work/stompd-data" --listen "$stomp" --http "$http" "$@" >>"$work/stompd.log" 2>&1 &
	stompd_pid=$!
	await "$stompd_pid" "$work/stompd.log" curl -fsS --noproxy '*' "http://$http/readyz"
}

start_activemq() {
	local home=${ACTIVEMQ_HOME:-/usr/share/activemq} base=$work/activemq
	if [[ ! -f $home/bin/activemq.jar ]]; then
		echo "no ActiveMQ in $home: apt-get install activemq, or set ACTIVEMQ_HOME" >&2
		exit 1
	fi
	require_free "$activemq" ACTIVEMQ_PORT
	mkdir -p "$base"
	java -Xms2g -Xmx2g -Dactivemq.home="$home" -Dactivemq.base="$base" -Dactivemq.conf="$base" \
		-Dactivemq.data="$base/data" -Dstomp.address="$activemq" -jar "$home/bin/activemq.jar" \
		start "xbean:file:$root/bench/activemq.xml" >"$work/activemq.log" 2>&1 &
	activemq_pid=$!
	await "$activemq_pid" "$work/activemq.log" listens "$activemq"
}

# RabbitMQ runs with a port mapper of its own, and with no listener but STOMP's.
start_rabbitmq() {
	local server=${RABBITMQ_SERVER:-/usr/lib/rabbitmq/bin/rabbitmq-server} base=$work/rabbitmq port
	if [[ ! -x $server ]]; then
		echo "no RabbitMQ at $server: apt-get install rabbitmq-server, or set RABBITMQ_SERVER" >&2
		exit 1
	fi
	for port in 0 1 2; do require_free "127.0.0.1:$((ports + port))" MORE_PORTS; done
	mkdir -p "$base"
	echo '[rabbitmq_stomp].' >"$base/plugins"
	printf '%s\n' "listeners.tcp = none" "stomp.listeners.tcp.1 = $rabbitmq" "stomp.tcp_listen_options.nodelay = true" \
		"distribution.listener.interface = 127.0.0.1" >"$base/rabbitmq.conf"
	epmd -address 127.0.0.1 -port $((ports + 1)) >"$work/epmd.log" 2>&1 &
	await $! "$work/epmd.log" listens "127.0.0.1:$((ports + 1))"
	# With RABBITMQ_ALLOW_INPUT the script becomes the server, so that its process id is the one to end.
	HOME=$base ERL_EPMD_PORT=$((ports + 1)) RABBITMQ_DIST_PORT=$((ports + 2)) RABBITMQ_NODENAME=bench@localhost \
		RABBITMQ_CONF_ENV_FILE=/dev/null RABBITMQ_CONFIG_FILE=$base/rabbitmq.conf RABBITMQ_ENABLED_PLUGINS_FILE=$base/plugins \
		RABBITMQ_MNESIA_BASE=$base/data RABBITMQ_LOG_BASE=$base RABBITMQ_ALLOW_INPUT=1 \
		RABBITMQ_SERVER_ADDITIONAL_ERL_ARGS="-noinput -start_epmd false" "$server" >"$work/rabbitmq.log" 2>&1 &
	rabbitmq_pid=$!
	await "$rabbitmq_pid" "$work/rabbitmq.log" listens "$rabbitmq"
}

start_relay() {
	require_free "$relay" MORE_PORTS
	CGO_ENABLED=0 go build -C "$root" -o "$work/limits" ./bench/limits
	"$work/limits" relay "$relay" >"$work/relay.log" 2>&1 &
	await $! "$work/relay.log" listens "$relay"
}

# start_pair starts two data nodes and a witness. The live one serves $pair.
start_pair() {
	local name port listen=$pair web=127.0.0.1:$((ports + 5)) first=
	for port in 4 5 6 7 8; do require_free "127.0.0.1:$((ports + port))" MORE_PORTS; done
	for name in a b w; do
		"$STOMPD" serve --data "$work/pair-$name" --node $name --witness w --cluster-secret "$work-secret" \
			--cluster "a=127.0.0.1:$((ports + 6)),b=127.0.0.1:$((ports + 7)),w=127.0.0.1:$((ports + 8))" \
			--listen "$listen" --http "$web" >"$work/pair-$name.log" 2>&1 &
		first=${first:-$!} listen=127.0.0.1:0 web=127.0.0.1:0
	done
	await "$first" "$work/pair-a.log" pair_is_whole
}

pair_is_whole() { curl -fsS --noproxy '*' "http://127.0.0.1:$((ports + 5))/api/v1/status" | grep '"failover_ready":true'; }

# rate ADDRESS FLAG... runs `stompd bench` and prints its messages a second. With lenient
# set, a run that lost or doubled messages says so and still counts.
rate() {
	local result
	result=$("$STOMPD" bench --json --address "$@") || [[ -n ${lenient:-} && $result == *'"rate":'* ]] || return
	sed -E 's/.*"rate":([0-9]+).*/\1/' <<<"$result"
}

# memory_mib VmRSS|VmHWM prints stompd's resident memory, now or at its peak. Linux only.
memory_mib() { awk "/^$1/ { print int(\$2 / 1024) }" "/proc/$stompd_pid/status"; }

disk_mib() { du -sm "$work/stompd-data" 2>/dev/null | cut -f1 || true; } # files may go while du looks

metric() { curl -fsS --noproxy '*' "http://$http/metrics" | awk -v name="$1" '$1 == name { printf "%.0f\n", $2 }'; }

kill_stompd() {
	kill -9 "$stompd_pid"
	wait "$stompd_pid" 2>/dev/null || true
}
