#!/usr/bin/env bash
# Makes tables in Markdown from the results of compare.sh, even of a run that was cut short.
#
#   bench/report.sh <FILE
#
# A line has, between tabs: a kind, the protocol, the broker, the workload, the second at which it was written, and then
#
#   run              the round, messages a second, the broker's nanoseconds of CPU a message, and the load's own JSON
#   failed           the round, and why the run does not count
#   warming          messages a second
#   warming-failed   why
#   lap              the geometric mean of a lap's rates, and the percent of a core that went on compiling
#   warmed           the seconds that it took, and how many level laps it ended with: two is steady
#
# A round 1 replaces all that came before it for its cell, so a cell can be measured again into the same file.
set -euo pipefail

exec awk -F'\t' -f "$(dirname "$0")/report.awk"
