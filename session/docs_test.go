package session

import (
	"os"
	"path/filepath"
	"regexp"
	"testing"
)

func readText(t *testing.T, path string) string {
	text, err := os.ReadFile(path)
	check(t, err)
	return string(text)
}

func TestEveryErrorCodeIsDocumentedAndNoOther(t *testing.T) {
	declared := map[string]bool{}
	documented := map[string]bool{}
	files, _ := filepath.Glob("../*/error*.go")
	for _, file := range append(files, "../internal/frontend/errors.go", "../internal/amqp/errors.go") {
		for _, match := range regexp.MustCompile(`(?:\bcode\w+ +=|Code:) +"([a-z-]+)"`).FindAllStringSubmatch(readText(t, file), -1) {
			declared[match[1]] = true
		}
	}
	for _, match := range regexp.MustCompile("(?m)^\\| `([a-z-]+)` ").FindAllStringSubmatch(readText(t, "../docs/errors.md"), -1) {
		documented[match[1]] = true
		if !declared[match[1]] {
			t.Errorf("docs/errors.md has %s, which nothing raises", match[1])
		}
	}
	for code := range declared {
		if !documented[code] {
			t.Errorf("docs/errors.md lacks %s", code)
		}
	}
}
