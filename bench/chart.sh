#!/usr/bin/env bash
# Draws, as SVG, the first table of report.sh that has all the peers. Each workload has a scale of its own.
#
#   bench/report.sh <RESULTS | bench/chart.sh >docs/performance.svg
#   bench/chart.sh <docs/performance.md >docs/performance.svg
set -euo pipefail

awk -F' *[|] *' '
function median(cell) {
	sub(/ .*/, "", cell)
	gsub(/,/, "", cell)
	return cell + 0
}
function bar(name, cell, most, colour, note,    width, label) {
	width = 440 * median(cell) / most
	label = median(cell) ? substr(cell, 1, index(cell " ", " ") - 1) : "not counted"
	body = body sprintf("<text x=\"168\" y=\"%d\" text-anchor=\"end\">%s</text>", y + 11, name)
	body = body sprintf("<rect x=\"176\" y=\"%d\" width=\"%.1f\" height=\"13\" fill=\"%s\"/>", y, width, colour)
	body = body sprintf("<text x=\"%.0f\" y=\"%d\">%s%s</text>\n", 182 + width, y + 11, label, note)
	y += 17
}
BEGIN { y = 44 }
!/^[|]/ { inside = 0 }
inside && median($3) > 0 {
	gsub(/`/, "", $2)
	most = 0
	for (i = 3; i <= 6; i++) if (median($i) > most) most = median($i)
	body = body sprintf("<text x=\"16\" y=\"%d\" font-weight=\"bold\">%s</text>\n", y + 11, $2)
	bar("stompd", $3, most, "#1f6feb", $7 + 0 ? sprintf(" (%.1f times Artemis)", $7) : "")
	bar("Artemis", $4, most, "#57606a", "")
	bar("RabbitMQ", $5, most, "#afb8c1", "")
	bar("ActiveMQ", $6, most, "#afb8c1", "")
	y += 14
}
!body && $3 == "stompd" && $4 == "Artemis" && $5 == "RabbitMQ" && $6 == "ActiveMQ" { inside = 1 }
END {
	if (!body) {
		print "the input has no table of stompd, Artemis, RabbitMQ and ActiveMQ: give it what bench/report.sh prints" >"/dev/stderr"
		exit 1
	}
	printf "<svg xmlns=\"http://www.w3.org/2000/svg\" viewBox=\"0 0 820 %d\" width=\"820\" font-family=\"sans-serif\" font-size=\"12\" fill=\"#1f2328\">\n", y
	print "<rect width=\"100%\" height=\"100%\" fill=\"#fff\"/>"
	print "<text x=\"16\" y=\"24\" font-size=\"14\">Messages a second</text>"
	print body "</svg>"
}'
