// Command plant tests the tests. It plants known bugs one at a time, and demands that the tests
// which guard against each one fail, and say which promise it broke. The checkout is never changed.
// See docs/testing.md.
//
//	go run ./internal/testing/plant [-only REGEXP]
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"io"
	"os"
	"os/exec"
	"os/signal"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
)

func main() {
	only := flag.String("only", "", "plant only the bugs whose name matches this regular expression")
	flag.Parse()
	if flag.NArg() > 0 {
		fmt.Fprintf(os.Stderr, "plant: unexpected argument %q: choose bugs with -only\n", flag.Arg(0))
		os.Exit(2)
	}
	if err := run(*only); err != nil {
		fmt.Fprintln(os.Stderr, "plant:", err)
		os.Exit(1)
	}
}

func run(only string) error {
	pattern, err := regexp.Compile(only)
	if err != nil {
		return fmt.Errorf("-only: %w", err)
	}
	chosen := slices.DeleteFunc(slices.Clone(bugs), func(b bug) bool { return !pattern.MatchString(b.name) })
	if len(chosen) == 0 {
		return fmt.Errorf("no bug matches %q: the names are in internal/testing/plant/bugs*.go", only)
	}
	goMod, err := exec.Command("go", "env", "GOMOD").Output()
	if err != nil {
		return fmt.Errorf("finding the module: %w", err)
	}
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt)
	defer stop()
	return plantAll(ctx, os.Stdout, filepath.Dir(strings.TrimSpace(string(goMod))), chosen)
}

// plantAll returns nil only if every bug was caught by every one of its guards that can run here.
func plantAll(ctx context.Context, out io.Writer, root string, bugs []bug) error {
	if err := checkUnplanted(ctx, root, bugs); err != nil {
		return err
	}
	failed := 0
	for _, b := range bugs {
		fmt.Fprintln(out, b.name)
		err := plantOne(ctx, out, root, b)
		if ctx.Err() != nil {
			return errors.New("interrupted")
		}
		if err != nil {
			failed++
			fmt.Fprintln(out, "    FAILED:", err)
		}
	}
	if failed > 0 {
		return fmt.Errorf("%d of %d bugs were not caught as they should be", failed, len(bugs))
	}
	fmt.Fprintf(out, "All %d were caught.\n", len(bugs))
	return nil
}

// checkUnplanted runs the guards on the code as it is. One that fails anyway would prove nothing.
func checkUnplanted(ctx context.Context, root string, bugs []bug) error {
	var guards []guard
	for _, b := range bugs {
		guards = append(guards, b.guards...)
	}
	results, err := runGuards(ctx, root, "", guards)
	if err != nil {
		return err
	}
	for _, g := range guards {
		if r := results[g.testID]; r.action == "fail" {
			return fmt.Errorf("%s fails with no bug planted:\n%s", g.testID, r.output)
		}
	}
	return nil
}

func plantOne(ctx context.Context, out io.Writer, root string, b bug) error {
	scratch, err := os.MkdirTemp("", "stompd-plant-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(scratch)
	overlay, err := b.writeOverlay(root, scratch)
	if err != nil {
		return err
	}
	results, err := runGuards(ctx, root, overlay, b.guards)
	if err != nil {
		return err
	}
	return judge(out, b.guards, results)
}

// judge reports how the guards of a planted bug ended. It returns nil if they caught it.
func judge(out io.Writer, guards []guard, results map[testID]result) error {
	var failures []error
	caught := false
	for _, g := range guards {
		r := results[g.testID]
		switch {
		case r.action == "skip":
			fmt.Fprintf(out, "    not tried: %s was skipped\n        %s\n", g.testID, r.lineWith(".go:"))
		case r.action == "pass":
			failures = append(failures, fmt.Errorf("it survived %s", g.testID))
		case r.lineWith(g.says) == "":
			failures = append(failures, fmt.Errorf("%s failed without saying %q:\n%s", g.testID, g.says, r.output))
		default:
			caught = true
			fmt.Fprintf(out, "    caught by %s\n        %.200s\n", g.testID, r.lineWith(g.says))
		}
	}
	if !caught && len(failures) == 0 {
		return errors.New("none of its guards can run here")
	}
	return errors.Join(failures...)
}
