//go:build manual && linux

package manual

import (
	"regexp"
	"strings"
	"testing"
)

var (
	// checkedElsewhere matches the commands that are left out. The tests and .ci/run cannot run inside themselves,
	// and .ci/compose plays the Docker commands, since they need an engine.
	checkedElsewhere = regexp.MustCompile(`^(go test |bash \.ci/run|docker )`)
	// servesForEver matches a command after which the reader opens another terminal.
	servesForEver = regexp.MustCompile(`^([^#&]*stompd serve[^#&]*)(#.*)?$`)
)

func TestTheReadmesCommandsWork(t *testing.T) {
	t.Parallel()
	var script strings.Builder
	for _, b := range parsePage(readFile(t, "README.md")).blocks {
		if b.language != "sh" {
			continue
		}
		for line := range strings.SplitSeq(b.text, "\n") {
			if !checkedElsewhere.MatchString(line) {
				script.WriteString(servesForEver.ReplaceAllString(line, "$1 & await_broker") + "\n")
			}
		}
	}
	s := newSandbox(t)
	copySource(t, s.clone)
	wantInOrder(t, s.run(script.String()), "\nHello, world\n")
}
