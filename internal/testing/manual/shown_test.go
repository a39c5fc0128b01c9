package manual

import (
	"strings"
	"testing"
)

// guidePrograms gives the file that each language's section of the guide is about, by the section's heading.
var guidePrograms = map[string]string{
	"Java":       "examples/jms/plain/src/main/java/example/Orders.java",
	"Python":     "examples/python/orders.py",
	"JavaScript": "examples/javascript/orders.js",
	"Go":         "examples/go/main.go",
}

func TestTheCodeThatPagesShowIsFromTheTestedPrograms(t *testing.T) {
	for heading, program := range guidePrograms {
		wantShownFrom(t, "docs/guide.md", heading, program)
	}
	wantShownFrom(t, "docs/java.md", "Spring's STOMP broker relay", "examples/jms/relay/src/main/java/example/Relay.java")
}

// wantShownFrom demands that a section of a page shows code, and that each piece stands in the program.
func wantShownFrom(t *testing.T, name, heading, program string) {
	t.Helper()
	source := unindented(readFile(t, program))
	shown := 0
	for _, b := range parsePage(readFile(t, name)).blocks {
		if b.heading != heading || b.language == "sh" || b.language == "xml" {
			continue
		}
		shown++
		if !strings.Contains(source, unindented(b.text)) {
			t.Errorf("%s:%d shows code that is not in %s", name, b.line, program)
		}
	}
	if shown == 0 {
		t.Errorf("%s shows no code under %q", name, heading)
	}
}

func unindented(text string) string {
	var flat strings.Builder
	for line := range strings.Lines(text) {
		flat.WriteString(strings.TrimLeft(line, " \t"))
	}
	return flat.String()
}
