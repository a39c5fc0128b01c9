package dialect_test

import (
	"os"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/stompd/stompd/internal/dialect"
	"github.com/stompd/stompd/stompdtest"
)

// expectation is one cell of testdata/answers.txt.
type expectation struct {
	question     string // a probe and its arguments
	ours, theirs string
}

// expectations returns the column of a dialect.
func expectations(t *testing.T, name string) (column []expectation) {
	text, err := os.ReadFile("testdata/answers.txt")
	if err != nil {
		t.Fatal(err)
	}
	for line := range strings.Lines(string(text)) {
		if strings.TrimSpace(line) == "" || strings.HasPrefix(line, "#") {
			continue
		}
		cells := strings.Split(line, "|")
		if len(cells) != 1+len(dialect.Names()) {
			t.Fatalf("want a question and an answer for each dialect: %s", line)
		}
		ours, theirs, differ := strings.Cut(cells[1+slices.Index(dialect.Names(), name)], "!=")
		if !differ {
			theirs = ours
		}
		column = append(column, expectation{strings.TrimSpace(cells[0]), strings.TrimSpace(ours), strings.TrimSpace(theirs)})
	}
	return column
}

func ask(b broker, question string) string {
	words := strings.Fields(question)
	return probes[words[0]](&b, words[1:])
}

// runEach runs a subtest for each expectation. They mostly wait, so more run at once than
// t.Parallel would allow.
func runEach(t *testing.T, column []expectation, test func(*testing.T, expectation)) {
	var running sync.WaitGroup
	turns := make(chan struct{}, 24)
	for _, e := range column {
		turns <- struct{}{}
		running.Go(func() {
			t.Run(e.question, func(t *testing.T) { test(t, e) })
			<-turns
		})
	}
	running.Wait()
}

func TestStompdGivesEachDialectsAnswers(t *testing.T) {
	for _, name := range dialect.Names() {
		t.Run(name, func(t *testing.T) {
			address := stompdtest.New(t, "redelivery-delay=0", "listen=127.0.0.1:0?dialect="+name).Addr()
			runEach(t, expectations(t, name), func(t *testing.T, e expectation) {
				got := ask(broker{t: t, address: address, needsRouting: name == "artemis"}, e.question)
				if got != e.ours {
					t.Errorf("%s: got %q, want %q", e.question, got, e.ours)
				}
			})
		})
	}
}
