# shellcheck shell=bash
# Shared by the scripts beside it: a scratch directory, a fresh build, and brokers on loopback.
# TMPDIR chooses the disk that is measured. STOMPD names a binary to use instead of building one.

work=$(mktemp -d)
stomp=127.0.0.1:${STOMP_PORT:-21613}
http=127.0.0.1:${HTTP_PORT:-28161}
root=$(realpath "$(dirname "${BASH_SOURCE[0]}")/..")

finish() {
	local running
	running=$(jobs -p)
	# shellcheck disable=SC2086
	[[ -z $running ]] || kill -9 $running || true
	wait
	rm -rf "$work"
} 2>/dev/null
trap finish EXIT

if [[ -z ${STOMPD:-} ]]; then
	STOMPD=$work/stompd
	CGO_ENABLED=0 go build -C "$root" -o "$STOMPD" ./cmd/stompd
fi

# await PID LOG COMMAND... waits up to two minutes for COMMAND to succeed, while PID lives. If not, it ends PID.
await() {
	local pid=$1 log=$2 deadline=$((SECONDS + 120))
	shift 2
	until "$@" >/dev/null 2>&1; do
		if ! kill -0 "$pid" 2>/dev/null || ((SECONDS > deadline)); then
			echo "the broker did not start:" >&2
			tail "$log" >&2
			kill -9 "$pid" 2>/dev/null || true
			return 1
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
# shellcheck disable=SC2120 # most callers have no flags
start_stompd() {
	require_free "$stomp" STOMP_PORT
	require_free "$http" HTTP_PORT
	"$STOMPD" serve --data "$work/stompd-data" --listen "$stomp" --http "$http" "$@" >>"$work/stompd.log" 2>&1 &
	stompd_pid=$!
	await "$stompd_pid" "$work/stompd.log" curl -fsS --noproxy '*' "http://$http/readyz"
}

# rate ADDRESS FLAG... runs `stompd bench` and prints its messages a second.
rate() {
	local result
	result=$("$STOMPD" bench --json --address "$@") || return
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
