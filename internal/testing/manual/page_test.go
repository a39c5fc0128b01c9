package manual

import (
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
)

// root is the top of the checkout.
const root = "../../.."

// page is a Markdown file, split into its fenced blocks and the rest.
type page struct {
	// prose is the text with the lines of every block left empty, so that line numbers still hold.
	prose  string
	blocks []block
}

// block is what stands between two fences.
type block struct {
	language string
	heading  string // the last one above it
	line     int    // of the opening fence
	text     string
}

var (
	fenceLine   = regexp.MustCompile("^( *)(```+|~~~+)(\\w*)")
	headingLine = regexp.MustCompile(`(?m)^#{1,6} +(.*\S)`)
)

func parsePage(text string) page {
	var (
		p       page
		prose   strings.Builder
		heading string
		indent  string
		fence   string // empty outside a block
	)
	for i, line := range strings.Split(text, "\n") {
		opening := fenceLine.FindStringSubmatch(line)
		switch {
		case fence != "" && strings.TrimSpace(line) == fence:
			fence = ""
		case fence != "":
			p.blocks[len(p.blocks)-1].text += strings.TrimPrefix(line, indent) + "\n"
		case opening != nil:
			indent = opening[1]
			fence = opening[2]
			p.blocks = append(p.blocks, block{language: opening[3], heading: heading, line: i + 1})
		default:
			prose.WriteString(line)
			if match := headingLine.FindStringSubmatch(line); match != nil {
				heading = match[1]
			}
		}
		prose.WriteString("\n")
	}
	p.prose = prose.String()
	return p
}

// readFile returns the text of a file of the checkout.
func readFile(t *testing.T, path string) string {
	t.Helper()
	text, err := os.ReadFile(filepath.Join(root, path))
	check(t, err)
	return string(text)
}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
