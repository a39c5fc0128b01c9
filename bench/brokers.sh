# shellcheck shell=bash disable=SC2154 # lib.sh and compare.sh set the variables
# Starts the brokers that compare.sh measures, on loopback and under the scratch directory.
# scripts/install-peers.sh installs Artemis and RabbitMQ, and Maven fetches ActiveMQ.

# All but the lone stompd take their ports from the fifteen that start here.
ports=${MORE_PORTS:-21620}
installed=${XDG_CACHE_HOME:-$HOME/.cache}/stompd-peers
# Every JVM gets the collector with the best throughput, and a heap that is in memory from the start.
jvm=(java -XX:+UseParallelGC -XX:+AlwaysPreTouch -XX:-UsePerfData)

# By the name of a broker that has started: the ids of its processes, and where it speaks each protocol.
declare -A pids stomp_at amqp_at

loopback() { echo "127.0.0.1:$((ports + $1))"; }

# started NAME STOMP AMQP PID...
# shellcheck disable=SC2034 # measure.sh reads the addresses
started() {
	stomp_at[$1]=$2
	amqp_at[$1]=$3
	pids[$1]=${*:4}
}

# need FILE fails, with the cure, unless a peer's file is there.
need() {
	[[ ! -e $1 ]] || return 0
	echo "there is no $1: run scripts/install-peers.sh" >&2
	return 1
}

require_free_ports() {
	local port
	require_free "$stomp" STOMP_PORT
	require_free "$http" HTTP_PORT
	for port in {0..14}; do require_free "$(loopback "$port")" MORE_PORTS; done
}

# start_once starts $broker, unless that was tried before. The runs of one that does not start are recorded as failed.
start_once() {
	[[ ! -v pids[$broker] ]] || return 0
	pids[$broker]=
	((SECONDS < deadline)) || return 0
	echo "starting $broker" >&2
	case $broker in
	stompd | queues) start_lone ;;
	*) "start_${broker/-/_}" ;;
	esac || echo "going on without $broker" >&2
	signal_peer STOP
}

# signal_peer STOP|CONT: a peer is paused while it is not measured, since it is never quite idle.
signal_peer() {
	case $broker in
	artemis* | rabbitmq | activemq)
		# shellcheck disable=SC2086 # a pair has two
		kill "-$1" ${pids[$broker]} 2>/dev/null || true
		;;
	esac
}

# still_whole fails if $broker is a pair that has lost its backup, which would make it faster.
still_whole() {
	case $broker in
	pair) pair_is_whole ;;
	artemis-pair) artemis_pair_is_whole ;;
	esac
}

# start_lone starts the lone stompd. Under the name "queues" it gets its load over 1,000 queues.
start_lone() {
	[[ -n ${stompd_pid:-} ]] || start_stompd || return
	started "$broker" "$stomp" "$stomp" "$stompd_pid"
}

start_floor() {
	CGO_ENABLED=0 go build -C "$root" -o "$work/limits" ./bench/limits || return
	mkdir "$work/floor"
	"$work/limits" "$work/floor" "$(loopback 0)" >"$work/floor.log" 2>&1 &
	await $! "$work/floor.log" listens "$(loopback 0)" || return
	started floor "$(loopback 0)" "" $!
}

# start_pair starts two data nodes and a witness.
start_pair() {
	local name listen web members=()
	listen=$(loopback 1)
	web=$(loopback 2)
	for name in a b w; do
		"$STOMPD" serve --data "$work/pair-$name" --node $name --witness w --cluster-secret "$work-secret" \
			--cluster "a=$(loopback 3),b=$(loopback 4),w=$(loopback 5)" \
			--listen "$listen" --http "$web" >"$work/pair-$name.log" 2>&1 &
		members+=($!)
		listen=127.0.0.1:0
		web=127.0.0.1:0
	done
	await "${members[0]}" "$work/pair-a.log" pair_is_whole || return
	started pair "$(loopback 1)" "" "${members[@]}"
}

pair_is_whole() {
	[[ $(curl -fsS --noproxy '*' "http://$(loopback 2)/api/v1/status") == *'"failover_ready":true'* ]]
}

# create_artemis makes, once, the instance that the others are copied from. That times the disk, to choose
# how long the journal gathers writes.
create_artemis() {
	[[ -z ${artemis_buffer_timeout:-} ]] || return 0
	need "$installed/artemis" || return
	"$installed/artemis/bin/artemis" create "$work/artemis-stock" --silent --user admin --password admin \
		--allow-anonymous --host 127.0.0.1 --aio --no-web >"$work/artemis-create.log" || return
	artemis_buffer_timeout=$(sed -nE 's/.*<journal-buffer-timeout>([0-9]+)<.*/\1/p' "$work/artemis-stock/etc/broker.xml")
	echo "Artemis chose a journal-buffer-timeout of $artemis_buffer_timeout ns" >&2
}

# launch_artemis NAME ADDRESS [ROLE OTHER] starts one in the background, as a member of a pair if it has a role.
launch_artemis() {
	local home=$installed/artemis instance=$work/$1 role=${3:-}
	mkdir -p "$instance/etc"
	cp "$work"/artemis-stock/etc/{*.properties,login.config} "$instance/etc"
	if [[ -n $role ]]; then
		sed "/gets artemis-pair.xml here/r $root/bench/peers/artemis-pair.xml" "$root/bench/peers/artemis.xml" | sed "s/<ROLE/<$role/"
	else
		cat "$root/bench/peers/artemis.xml"
	fi >"$instance/etc/broker.xml"
	echo "<broker xmlns='http://activemq.apache.org/schema'><jaas-security domain='activemq'/>" \
		"<server configuration='file:$instance/etc/broker.xml'/></broker>" >"$instance/etc/bootstrap.xml"
	echo "<management-context xmlns='http://activemq.apache.org/schema'/>" >"$instance/etc/management.xml"
	"${jvm[@]}" -Xms2g -Xmx2g -XX:AutoBoxCacheMax=20000 --add-opens java.base/jdk.internal.misc=ALL-UNNAMED \
		-Dbench.address="$2" -Dbench.other="${4:-}" -Dbench.buffer.timeout="$artemis_buffer_timeout" \
		-Dartemis.home="$home" -Dartemis.instance="$instance" -Djava.io.tmpdir="$instance" -Dlog4j2.disableJmx=true \
		-Djava.library.path="$home/bin/lib/linux-$(uname -m)" -Djava.security.auth.login.config="$instance/etc/login.config" \
		-classpath "$home/lib/artemis-boot.jar" org.apache.activemq.artemis.boot.Artemis run >"$work/$1.log" 2>&1 &
}

# await_artemis PID NAME waits until it is active. Without libaio it would go on, with a slower journal.
await_artemis() {
	await "$1" "$work/$2.log" grep -q 'Server is now active' "$work/$2.log" || return
	if ! grep -q 'Using AIO Journal' "$work/$2.log"; then
		echo "Artemis cannot use libaio: install it, and choose a TMPDIR that takes direct writes" >&2
		return 1
	fi
}

start_artemis() {
	create_artemis || return
	launch_artemis artemis "$(loopback 6)"
	await_artemis $! artemis || return
	started artemis "$(loopback 6)" "$(loopback 6)" $!
}

start_artemis_pair() {
	create_artemis || return
	launch_artemis artemis-primary "$(loopback 7)" primary "$(loopback 8)"
	local primary=$!
	await_artemis "$primary" artemis-primary || return
	launch_artemis artemis-backup "$(loopback 8)" backup "$(loopback 7)"
	await $! "$work/artemis-backup.log" artemis_pair_is_whole || return
	started artemis-pair "$(loopback 7)" "" "$primary" $!
}

artemis_pair_is_whole() {
	grep -q 'is synchronized with' "$work/artemis-backup.log" &&
		! grep -q 'Server is now active' "$work/artemis-backup.log" &&
		! grep -q 'removing replication' "$work/artemis-primary.log"
}

start_activemq() {
	local base=$work/activemq
	mvn --batch-mode --quiet --file "$root/bench/peers" dependency:copy-dependencies -DoutputDirectory="$base/lib" >&2 || return
	"${jvm[@]}" -Xms2g -Xmx2g -classpath "$base/lib/*" "$root/bench/peers/ActiveMq.java" \
		"$base/data" "$(loopback 9)" "$(loopback 10)" >"$work/activemq.log" 2>&1 &
	await $! "$work/activemq.log" listens "$(loopback 9)" || return
	started activemq "$(loopback 9)" "$(loopback 10)" $!
}

# RabbitMQ gets a port mapper of its own. Erlang would otherwise leave one running as a daemon.
start_rabbitmq() {
	local prefix=$installed/rabbitmq base=$work/rabbitmq
	need "$prefix" || return
	mkdir "$base"
	echo '[rabbitmq_stomp].' >"$base/plugins"
	cat >"$base/rabbitmq.conf" <<-END
		stomp.listeners.tcp.1 = $(loopback 11)
		stomp.tcp_listen_options.nodelay = true
		listeners.tcp.1 = $(loopback 12)
		distribution.listener.interface = 127.0.0.1
		raft.segment_max_entries = 32768
	END
	"$prefix/bin/epmd" -address 127.0.0.1 -port $((ports + 13)) >"$work/epmd.log" 2>&1 &
	await $! "$work/epmd.log" listens "$(loopback 13)" || return
	# With RABBITMQ_ALLOW_INPUT the script becomes the server, so that its process id is the one to end.
	PATH=$prefix/bin:$PATH HOME=$base ERL_EPMD_PORT=$((ports + 13)) RABBITMQ_DIST_PORT=$((ports + 14)) \
		RABBITMQ_NODENAME=bench@localhost RABBITMQ_CONF_ENV_FILE=/dev/null RABBITMQ_CONFIG_FILE=$base/rabbitmq.conf \
		RABBITMQ_ENABLED_PLUGINS_FILE=$base/plugins RABBITMQ_MNESIA_BASE=$base/data RABBITMQ_LOG_BASE=$base RABBITMQ_LOGS=- \
		RABBITMQ_ALLOW_INPUT=1 RABBITMQ_SERVER_ADDITIONAL_ERL_ARGS="-noinput -start_epmd false" \
		"$prefix/lib/rabbitmq/sbin/rabbitmq-server" >"$work/rabbitmq.log" 2>&1 &
	await $! "$work/rabbitmq.log" grep -q 'Server startup complete' "$work/rabbitmq.log" || return
	started rabbitmq "$(loopback 11)" "$(loopback 12)" $!
}
