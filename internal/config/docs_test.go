package config

import (
	"flag"
	"fmt"
	"os"
	"strings"
	"testing"

	"github.com/stompd/stompd/queue"
)

var update = flag.Bool("update", false, "rewrite the tables in docs/configuration.md")

const (
	manualPath   = "../../docs/configuration.md"
	tablesFollow = "<!-- What follows is written by: go test ./internal/config -update -->\n"
)

func readManual(t *testing.T) string {
	text, err := os.ReadFile(manualPath)
	if err != nil {
		t.Fatal(err)
	}
	return string(text)
}

func TestTheManualListsEverySetting(t *testing.T) {
	prose, got, _ := strings.Cut(readManual(t), tablesFollow)
	want, group := "", ""
	for _, s := range Default().Settings() {
		if s.Group != group {
			group = s.Group
			want += "\n## " + group + "\n\n| setting | value | default | meaning |\n|---|---|---|---|\n"
		}
		shown := s.String()
		if shown != "" {
			shown = "`" + shown + "`"
		}
		want += fmt.Sprintf("| `%s` | %s | %s | %s |\n", s.Name, strings.ReplaceAll(s.Form, "|", ", "), shown, s.Help)
	}
	if *update {
		if err := os.WriteFile(manualPath, []byte(prose+tablesFollow+want), 0o644); err != nil {
			t.Fatal(err)
		}
	} else if got != want {
		t.Error("docs/configuration.md differs from the code: run go test ./internal/config -update")
	}
}

func TestTheManualsFileMeansWhatItSays(t *testing.T) {
	_, sample, _ := strings.Cut(readManual(t), "```toml\n")
	sample, _, _ = strings.Cut(sample, "```")
	c := mustLoad(t, map[string]string{"config": writeConfig(t, sample)})
	s := c.Queue.Settings(queue.Address{Kind: queue.Queue, Name: "orders.audit"})
	if s.IDCacheSize != 1_000_000 || s.MaxDeliveryAttempts != 0 || s.DeadLetterQueue != "orders.dead" {
		t.Errorf("orders.audit has %+v", s)
	}
}
