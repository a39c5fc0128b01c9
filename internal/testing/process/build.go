package process

import (
	"fmt"
	"hash/crc32"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"runtime/debug"
	"slices"
	"strings"
	"sync"
	"syscall"
	"testing"
)

// Binary returns the path of stompd, built from this checkout.
func Binary(t testing.TB) string {
	t.Helper()
	return Build(t, "cmd/stompd")
}

// builds holds a func() (string, error) for each program asked for.
var builds sync.Map

// Build returns the path of a program of this module, such as "examples/duplicates". It has the
// race detector if the test has.
func Build(t testing.TB, program string) string {
	t.Helper()
	root := Root(t)
	once, _ := builds.LoadOrStore(program, sync.OnceValues(func() (string, error) { return build(root, program, "") }))
	path, err := once.(func() (string, error))()
	if err != nil {
		t.Fatalf("building %s: %v", program, err)
	}
	return path
}

// Compile is Build with a build tag, for callers that are not tests.
func Compile(program, tag string) (string, error) {
	root, err := moduleRoot()
	if err != nil {
		return "", err
	}
	return build(root, program, tag)
}

var moduleRoot = sync.OnceValues(func() (string, error) {
	out, err := exec.Command("go", "env", "GOMOD").Output()
	return filepath.Dir(strings.TrimSpace(string(out))), err
})

// Root returns the directory that holds go.mod.
func Root(t testing.TB) string {
	t.Helper()
	root, err := moduleRoot()
	if err != nil {
		t.Fatalf("finding the module: %v", err)
	}
	return root
}

// build keeps its output between test processes, since go build does not link a program again
// that is up to date. Like go test, it leaves out the symbols, which are a third of the linking.
func build(root, program, tag string) (string, error) {
	info, _ := debug.ReadBuildInfo()
	race := slices.Contains(info.Settings, debug.BuildSetting{Key: "-race", Value: "true"})
	// A program with a planted bug must not replace the one that other tests are running.
	planted := strings.Contains(os.Getenv("GOFLAGS"), "-overlay=")
	variant := crc32.ChecksumIEEE(fmt.Append(nil, root, race, planted, os.Getenv("CGO_ENABLED"), tag))
	path := filepath.Join(cacheDir(), fmt.Sprintf("%08x", variant), filepath.Base(program))
	unlock, err := lockOutput(path)
	if err != nil {
		return "", err
	}
	defer unlock()
	err = runIn(root, "go", "build", "-buildvcs=false", "-ldflags=-s -w", "-tags="+tag, fmt.Sprint("-race=", race), "-o", path, "./"+program)
	if err != nil {
		return "", err
	}
	return path, noticeSources(root)
}

func cacheDir() string {
	cache, err := os.UserCacheDir()
	if err != nil {
		cache = os.TempDir()
	}
	return filepath.Join(cache, "stompdtest")
}

// lockOutput makes the directory of path, and waits until no other process is building path.
func lockOutput(path string) (unlock func(), err error) {
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return nil, err
	}
	lock, err := os.Create(path + ".lock")
	if err != nil {
		return nil, err
	}
	if err := syscall.Flock(int(lock.Fd()), syscall.LOCK_EX); err != nil {
		lock.Close()
		return nil, err
	}
	return func() { lock.Close() }, nil
}

// noticeSources looks at every Go file, so that go test, which records that, does not reuse a
// result once the program has changed.
func noticeSources(root string) error {
	return filepath.WalkDir(root, func(path string, entry fs.DirEntry, err error) error {
		if err == nil && entry.Name() == ".git" && entry.IsDir() {
			return filepath.SkipDir
		}
		if err == nil && strings.HasSuffix(path, ".go") {
			_, err = os.Stat(path)
		}
		return err
	})
}
