//go:build manual && linux

package manual

import (
	"os/exec"
	"regexp"
	"strings"
	"testing"

	"github.com/stompd/stompd/internal/testing/process"
)

// Each language follows the guide from top to bottom. The program that this builds then meets more faults than the guide has.
func TestTheGuideWorksInEachLanguage(t *testing.T) {
	t.Parallel()
	for language := range guidePrograms {
		t.Run(language, func(t *testing.T) {
			t.Parallel()
			needLanguage(t, language)
			script, promised := followGuide(t, language)
			s := newSandbox(t)
			copySource(t, s.clone)
			// The guide ends by deleting what it has built, so that is copied first.
			output := s.run(strings.Replace(script, "\nrm -r scratch\n", "\ncp -a --link scratch kept\nrm -r scratch\nmv kept scratch\n", 1))
			wantInOrder(t, output, promised...)

			alias := regexp.MustCompile(`(?m)^alias orders='?(.*?)'?$`).FindStringSubmatch(script)
			eachOrderIsProcessedOnce(t, func(role string) *exec.Cmd {
				program := process.Command(t, "bash", "-c", "exec "+alias[1]+" "+role)
				program.Dir = s.clone
				program.Env = append(program.Env, s.env...)
				return program
			})
		})
	}
}

// followGuide returns the commands that a reader of one language types, and the output that the guide promises.
func followGuide(t *testing.T, language string) (script string, promised []string) {
	for _, b := range parsePage(readFile(t, "docs/guide.md")).blocks {
		if guidePrograms[b.heading] != "" && b.heading != language {
			continue
		}
		switch b.language {
		case "sh":
			script += b.text
		case "text":
			promised = append(promised, "\n"+b.text)
		}
	}
	if len(promised) == 0 {
		t.Fatal("the guide promises no output")
	}
	return script, promised
}

func needLanguage(t *testing.T, language string) {
	t.Helper()
	switch language {
	case "Java":
		needMaven(t)
	case "Python":
		process.NeedTool(t, "python3-venv", "python3", "-c", "import ensurepip")
	case "JavaScript":
		process.NeedTool(t, "npm", "npm")
	}
}
