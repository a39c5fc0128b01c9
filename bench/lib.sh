# Shared by the scripts beside it: a scratch directory, a fresh build, and brokers on loopback.
# TMPDIR chooses the disk that is measured. STOMPD names a binary to use instead of building one.

work=$(mktemp -d)
stomp=127.0.0.1:${STOMP_PORT:-21613}
http=127.0.0.1:${HTTP_PORT:-28161}
activemq=127.0.0.1:${ACTIVEMQ_PORT:-21614}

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
	CGO_ENABLED=0 go build -C "$(dirname "${BASH_SOURCE[0]}")/.." -o "$STOMPD" ./cmd/stompd
fi

# await PID LOG COMMAND... waits up to a minute for COMMAND to succeed, while PID lives.
await() {
	local pid=$1 log=$2 deadline=$((SECONDS + 60))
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

start_stompd() {
	require_free "$stomp" STOMP_PORT
	require_free "$http" HTTP_PORT
	"$STOMPD" serve --data "$work/stompd-data" --listen "$stomp" --http "$http" >>"$work/stompd.log" 2>&1 &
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
		start "xbean:file:$(realpath "$(dirname "${BASH_SOURCE[0]}")/activemq.xml")" >"$work/activemq.log" 2>&1 &
	await $! "$work/activemq.log" listens "$activemq"
}

# rate ADDRESS FLAG... runs `stompd bench` and prints its messages a second.
rate() {
	local result
	result=$("$STOMPD" bench --json --address "$@") || return
	sed -E 's/.*"rate":([0-9]+).*/\1/' <<<"$result"
}
