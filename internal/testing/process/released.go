package process

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"sync"
	"testing"
)

// ReleasedCommit is the release that today's code must stay compatible with.
const ReleasedCommit = "7699dc1a003042678ab326ef7087c0fff9839e0a"

// Released returns the path of stompd as it was released. It is built from this repository's
// history once, and then kept in the user's cache.
func Released(t testing.TB) string {
	t.Helper()
	path, err := released()
	if err != nil {
		t.Fatalf("building the release: %v", err)
	}
	return path
}

var released = sync.OnceValues(func() (string, error) { return CompileReleased("") })

// CompileReleased is Released with a build tag, for callers that are not tests.
func CompileReleased(tag string) (string, error) {
	dir := filepath.Join(cacheDir(), ReleasedCommit)
	path := filepath.Join(dir, tag, "stompd")
	// Every tag has the same place for the source, so that they share compiled packages, and so one lock.
	unlock, err := lockOutput(filepath.Join(dir, "stompd"))
	if err != nil {
		return "", err
	}
	defer unlock()
	if _, err := os.Stat(path); err == nil {
		return path, nil
	}

	source := filepath.Join(dir, "source")
	if err := unpackRelease(source); err != nil {
		return "", err
	}
	defer os.RemoveAll(source)
	err = runIn(source, "go", "build", "-buildvcs=false", "-ldflags=-s -w", "-tags="+tag, "-o", "built", "./cmd/stompd")
	if err != nil {
		return "", err
	}
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return "", err
	}
	return path, os.Rename(filepath.Join(source, "built"), path) // so that path is never half written
}

// unpackRelease writes the released source into dir.
func unpackRelease(dir string) error {
	root, err := moduleRoot()
	if err != nil {
		return err
	}
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return err
	}
	archive := filepath.Join(dir, "source.tar")
	if err := runIn(root, "git", "archive", "--output", archive, ReleasedCommit); err != nil {
		return fmt.Errorf("this needs a clone with its history (git fetch --unshallow): %w", err)
	}
	return runIn(dir, "tar", "-xf", archive)
}

func runIn(dir, program string, args ...string) error {
	cmd := exec.Command(program, args...)
	cmd.Dir = dir
	out, err := cmd.CombinedOutput()
	if err != nil {
		return fmt.Errorf("%s: %w\n%s", cmd, err, out)
	}
	return nil
}
