#!/usr/bin/env bash
# Draws the first table of compare.sh that it reads, as SVG. Each workload has a scale of its own.
#
#   bench/chart.sh <docs/performance.md >docs/performance.svg
set -euo pipefail

awk -F' *[|] *' '
function median(cell) { sub(/ .*/, "", cell); gsub(/,/, "", cell); return cell + 0 }
function grouped(n) { return n < 1000 ? n : sprintf("%s,%03d", grouped(int(n / 1000)), n % 1000) }
function bar(name, value, most, colour, note) {
	width = 1 + 440 * value / most
	body = body sprintf("<text x=\"168\" y=\"%d\" text-anchor=\"end\">%s</text>", y + 11, name)
	body = body sprintf("<rect x=\"176\" y=\"%d\" width=\"%.1f\" height=\"13\" fill=\"%s\"/>", y, width, colour)
	body = body sprintf("<text x=\"%.0f\" y=\"%d\">%s%s</text>\n", 182 + width, y + 11, grouped(value), note)
	y += 17
}
BEGIN { y = 44 }
$3 == "ActiveMQ" { tables++ }
tables == 1 && NF == 8 && $2 ~ /^`?[a-z]+`?$/ && median($5) > 0 {
	gsub(/`/, "", $2)
	most = median($3) > median($4) ? median($3) : median($4)
	if (median($5) > most) most = median($5)
	body = body sprintf("<text x=\"16\" y=\"%d\" font-weight=\"bold\">%s</text>\n", y + 11, $2)
	bar("stompd", median($5), most, "#1f6feb", " (" $6 " times)")
	bar("ActiveMQ", median($3), most, "#8c959f", "")
	bar("RabbitMQ", median($4), most, "#8c959f", "")
	y += 14
}
END {
	printf "<svg xmlns=\"http://www.w3.org/2000/svg\" viewBox=\"0 0 780 %d\" width=\"780\" font-family=\"sans-serif\" font-size=\"12\" fill=\"#1f2328\">\n", y
	print "<rect width=\"100%\" height=\"100%\" fill=\"#fff\"/>"
	print "<text x=\"16\" y=\"24\" font-size=\"14\">Messages a second, and stompd against the better peer</text>"
	print body "</svg>"
}'
