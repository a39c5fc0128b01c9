package main

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"slices"
	"strings"
)

// suite is a package, named from the module's root, and the build tags that its tests need.
type suite struct{ dir, tags string }

// testID names a top-level test.
type testID struct {
	suite
	name string
}

func (id testID) String() string { return id.name + " in " + id.dir }

// guard is a test that must fail when a bug is planted.
type guard struct {
	testID
	says string // what it must print, so that a failure for some other reason does not count
}

func (s suite) guard(test, says string) guard { return guard{testID{s, test}, says} }

// result is how a test ended, and what it and its subtests printed.
type result struct {
	action string // pass, fail or skip
	output string
}

func (r result) lineWith(text string) string {
	for line := range strings.Lines(r.output) {
		if strings.Contains(line, text) {
			return strings.TrimSpace(line)
		}
	}
	return ""
}

// runGuards returns a result for each guard's test. With no overlay it tests the code as it is.
func runGuards(ctx context.Context, root, overlay string, guards []guard) (map[testID]result, error) {
	names := map[suite][]string{}
	for _, g := range guards {
		if !slices.Contains(names[g.suite], g.name) {
			names[g.suite] = append(names[g.suite], g.name)
		}
	}
	results := map[testID]result{}
	for s, tests := range names {
		byName, err := s.run(ctx, root, overlay, tests)
		if err != nil {
			return nil, err
		}
		for _, name := range tests {
			results[testID{s, name}] = byName[name]
		}
	}
	return results, nil
}

func (s suite) run(ctx context.Context, root, overlay string, tests []string) (map[string]result, error) {
	pattern := "^(" + strings.Join(tests, "|") + ")$"
	cmd := exec.CommandContext(ctx, "go", "test", "-json", "-vet=off", "-tags="+s.tags, "-run="+pattern, "./"+s.dir)
	cmd.Dir = root
	cmd.Cancel = func() error { return cmd.Process.Signal(os.Interrupt) }
	cmd.Env = append(os.Environ(), "CGO_ENABLED=0")
	if overlay != "" {
		// As a variable, it also reaches the go build with which a test makes its stompd.
		cmd.Env = append(cmd.Env, fmt.Sprintf(`GOFLAGS=%s "-overlay=%s"`, os.Getenv("GOFLAGS"), overlay))
		cmd.Args = append(cmd.Args, "-count=1")
	}
	var complaints bytes.Buffer
	cmd.Stderr = &complaints
	events, exit := cmd.Output() // failing tests are expected, so the events decide
	if cmd.ProcessState == nil {
		return nil, exit
	}
	results, rest, err := readEvents(events)
	if err != nil {
		return nil, err
	}
	for _, name := range tests {
		if results[name].action == "" {
			return nil, fmt.Errorf("%s did not compile, does not exist or did not end:\n%s%s%s", testID{s, name}, results[name].output, rest, &complaints)
		}
	}
	return results, nil
}

// readEvents reads the output of go test -json. The rest is what belongs to no test, such as the
// compiler's errors.
func readEvents(events []byte) (results map[string]result, rest string, err error) {
	results = map[string]result{}
	for line := range bytes.Lines(events) {
		var event struct{ Action, Test, Output string }
		if err := json.Unmarshal(line, &event); err != nil {
			return nil, "", fmt.Errorf("go test printed %q: %w", line, err)
		}
		if event.Test == "" {
			rest += event.Output
			continue
		}
		name, _, isSubtest := strings.Cut(event.Test, "/")
		r := results[name]
		r.output += event.Output
		if !isSubtest && slices.Contains([]string{"pass", "fail", "skip"}, event.Action) {
			r.action = event.Action
		}
		results[name] = r
	}
	return results, rest, nil
}
