# The program of report.sh, which describes its input. A cell is "PROTOCOL BROKER WORKLOAD".

BEGIN {
	workloads = split("stream small sync tx latency fanout", workload, " ")
	peers = split("artemis rabbitmq activemq", peer, " ")
}

{
	entrant = $2 " " $3
	cell = entrant " " $4
}

$1 == "warming-failed" { warming_failures[entrant] = warming_failures[entrant] "- " cell ", while warming up: " $6 "\n" }

$1 == "warmed" {
	warmed[entrant] = $6
	steady[entrant] = $7 >= 2
	warming_notes[entrant] = warming_failures[entrant]
	warming_failures[entrant] = ""
}

($1 == "run" || $1 == "failed") && $6 == 1 {
	if (!(cell in runs)) cells[++cell_count] = cell
	if (!(entrant in measured)) entrants[++entrant_count] = entrant
	measured[entrant] = 1
	runs[cell] = 0
	failures[cell] = ""
}

$1 == "run" {
	runs[cell]++
	insert(rates, cell, runs[cell], $7 + 0)
	insert(cpu, cell, runs[cell], $8 + 0)
	if (match($9, /"server":"[^" ]+/)) server[entrant] = substr($9, RSTART + 10, RLENGTH - 10)
}

$1 == "failed" { failures[cell] = failures[cell] "- " cell ", round " $6 ": " $7 "\n" }

END {
	print "A cell has messages a second, as the median and the range of its rounds, and then the broker's CPU time for each message."
	peers_table("stomp", "Over STOMP")
	peers_table("amqp", "Over AMQP 1.0")
	duel_table("jms stompd", "jms artemis", "As a JMS program sees it", "stompd, with Qpid JMS | Artemis, with its Core client")
	duel_table("qpid stompd", "qpid artemis", "Both through Qpid JMS", "stompd | Artemis")
	duel_table("stomp pair", "stomp artemis-pair", "Replicated pairs, over STOMP", "stompd's pair | Artemis's pair")
	if ("stomp floor" in measured) {
		heading("Against the floor", "workload | stompd | the floor | share")
		share_rows("stomp stompd", "stomp floor", "")
		share_rows("stomp pair", "stomp floor", ", the pair")
	}
	if ("stomp queues" in measured) {
		heading("Many queues", "workload | 1,000 queues | one queue | share")
		share_rows("stomp queues", "stomp stompd", "")
	}
	entrants_table()
	notes()
}

# insert keeps list[cell, 1..n] in order, as it gets its nth value.
function insert(list, cell, n, value) {
	for (; n > 1 && list[cell, n - 1] > value; n--) list[cell, n] = list[cell, n - 1]
	list[cell, n] = value
}

# median is 0 for a cell with no run that counts.
function median(list, cell,    n) {
	n = (cell in runs) ? runs[cell] : 0
	return n ? (list[cell, int((n + 1) / 2)] + list[cell, int(n / 2) + 1]) / 2 : 0
}

function rate(entrant, name) { return median(rates, entrant " " name) }

function grouped(n) { return n < 1000 ? int(n) : sprintf("%s,%03d", grouped(int(n / 1000)), n % 1000) }

function figures(entrant, name,    cell, micros, text) {
	cell = entrant " " name
	if (!(cell in runs)) return "–"
	if (!runs[cell]) return "not counted †"
	micros = median(cpu, cell) / 1000
	text = sprintf("%s (%s–%s)", grouped(median(rates, cell)), grouped(rates[cell, 1]), grouped(rates[cell, runs[cell]]))
	text = text sprintf(micros < 1 ? ", %.2f µs" : micros < 10 ? ", %.1f µs" : ", %.0f µs", micros)
	return text (failures[cell] ? " †" : "")
}

function times(ours, theirs) { return ours && theirs ? sprintf("%.2f", ours / theirs) : "–" }

function share(ours, whole) { return ours && whole ? sprintf("%.0f%%", 100 * ours / whole) : "–" }

# heading starts a table, whose columns are given between bars.
function heading(title, columns,    rule) {
	rule = columns
	gsub(/[^|]+/, "--:", rule)
	sub(/--:/, "---", rule)
	printf "\n### %s\n\n| %s |\n|%s|\n", title, columns, rule
}

function row(a, b, c, d) { print "| " a " | " b " | " c " | " d " |" }

function peers_table(protocol, title,    w, p, name, line, tried, best, ours, started) {
	for (w = 1; w <= workloads; w++) {
		name = workload[w]
		line = figures(protocol " stompd", name)
		tried = (protocol " stompd " name) in runs
		best = 0
		for (p = 1; p <= peers; p++) {
			line = line " | " figures(protocol " " peer[p], name)
			tried += (protocol " " peer[p] " " name) in runs
			if (rate(protocol " " peer[p], name) > best) best = rate(protocol " " peer[p], name)
		}
		if (!tried) continue
		if (!started++) heading(title, "workload | stompd | Artemis | RabbitMQ | ActiveMQ | times Artemis | times the best peer")
		ours = rate(protocol " stompd", name)
		row("`" name "`", line, times(ours, rate(protocol " artemis", name)), times(ours, best))
	}
}

function duel_table(ours, theirs, title, columns,    w, name) {
	if (!(ours in measured) && !(theirs in measured)) return
	heading(title, "workload | " columns " | times Artemis")
	for (w = 1; w <= workloads; w++) {
		name = workload[w]
		if (!((ours " " name) in runs) && !((theirs " " name) in runs)) continue
		row("`" name "`", figures(ours, name), figures(theirs, name), times(rate(ours, name), rate(theirs, name)))
	}
}

function share_rows(ours, whole, suffix,    w, name) {
	for (w = 1; w <= workloads; w++) {
		name = workload[w]
		if (!((ours " " name) in runs)) continue
		row("`" name "`" suffix, figures(ours, name), figures(whole, name), share(rate(ours, name), rate(whole, name)))
	}
}

function entrants_table(    e, name, version) {
	heading("What ran", "protocol and broker | calls itself | warmed for | steady by then")
	for (e = 1; e <= entrant_count; e++) {
		name = entrants[e]
		version = server[name] ? server[name] : "–"
		if (name in warmed) row(name, version, warmed[name] " s", steady[name] ? "yes" : "**no**")
		else row(name, version, "–", "–")
	}
}

function notes(    i, list) {
	if ("stomp rabbitmq" in measured || "amqp rabbitmq" in measured) {
		print "\nRabbitMQ has no `tx`: over STOMP it confirms a COMMIT before the messages are stored, and over AMQP 1.0 it has no transactions."
	}
	for (i = 1; i <= cell_count; i++) list = list failures[cells[i]]
	for (i = 1; i <= entrant_count; i++) list = list warming_notes[entrants[i]]
	if (list) printf "\n† Runs that failed, and do not count:\n\n%s", list
}
