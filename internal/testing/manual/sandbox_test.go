//go:build manual && linux

package manual

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stompd/stompd/internal/testing/process"
)

// scriptPatience allows for a script that compiles the broker on a busy machine.
const scriptPatience = 5 * time.Minute

// A sandbox runs a reader's commands unchanged, in Linux namespaces of their own:
//
//   - Its network is an empty loopback. The default ports are free, and no other broker can be reached.
//     So package managers work from their caches, which .ci/install fills.
//   - It sees only its own processes, and they all end with the script.
//   - The checkout is hidden. In its place is the directory clone. A copy of the source at the same path
//     lets Go reuse what it has compiled.
type sandbox struct {
	t *testing.T
	// clone starts empty.
	clone string
	// home is for all else that a script writes. It is the script's GOPATH, and home/bin is on its PATH.
	home string
	env  []string
}

var namespaces = []string{"--map-root-user", "--net", "--pid", "--mount-proc", "--kill-child"}

// prelude starts every script. It makes a failing command end the script, and name itself.
const prelude = `set -euo pipefail
trap 'echo "FAILED: $BASH_COMMAND"' ERR
shopt -s expand_aliases
ip link set lo up
mount --bind "$CLONE" "$CHECKOUT"
cd "$CHECKOUT"
await_broker() { until (: </dev/tcp/127.0.0.1/61613) 2>/dev/null; do kill -0 $!; sleep 0.1; done; }
`

func newSandbox(t *testing.T) *sandbox {
	t.Helper()
	process.NeedTool(t, "iproute2", "ip")
	process.NeedTool(t, "util-linux", "unshare", slices.Concat(namespaces, []string{"true"})...)
	userHome, err := os.UserHomeDir()
	check(t, err)
	cache, err := os.UserCacheDir()
	check(t, err)

	s := &sandbox{t: t, clone: t.TempDir(), home: t.TempDir()}
	s.env = []string{
		"CHECKOUT=" + process.Root(t),
		"CLONE=" + s.clone,
		"PATH=" + filepath.Join(s.home, "bin") + ":" + os.Getenv("PATH"),
		"TMPDIR=" + s.home,
		"GOPATH=" + s.home,
		"GOBIN=",
		"GOMODCACHE=" + strings.TrimSpace(run(t, exec.Command("go", "env", "GOMODCACHE"))),
		"GOPROXY=off",
		"GOFLAGS=-ldflags=-s", // it halves the time of linking
		"PIP_NO_INDEX=1",
		"PIP_FIND_LINKS=" + filepath.Join(cache, "stompd-peers", "wheels"),
		"npm_config_offline=true",
		"npm_config_cache=" + filepath.Join(cache, "stompd-peers", "node-guide", "cache"),
		"MAVEN_OPTS=-Duser.home=" + userHome, // Java would take root's
		"JDK_JAVA_OPTIONS=-XX:TieredStopAtLevel=1 -XX:+UseSerialGC -XX:-UsePerfData",
	}
	return s
}

// run plays a bash script, and returns what it printed. The test fails if a command does.
func (s *sandbox) run(script string) string {
	s.t.Helper()
	path := filepath.Join(s.home, "script")
	check(s.t, os.WriteFile(path, []byte(prelude+script), 0o600))
	ctx, cancel := context.WithTimeout(s.t.Context(), scriptPatience)
	defer cancel()
	shell := process.Prepare(ctx, "unshare", slices.Concat(namespaces, []string{"bash", path}))
	// Prepare keeps programs off the default addresses, but here those are what is tested.
	shell.Env = slices.DeleteFunc(shell.Env, func(pair string) bool { return strings.HasPrefix(pair, "STOMP") })
	shell.Env = append(shell.Env, s.env...)
	output, err := shell.CombinedOutput()
	if err != nil {
		s.t.Fatalf("this script failed: %v\n%s\nIt printed:\n%s", err, script, output)
	}
	return string(output)
}

// copySource fills dir with what a clone would hold if all changes were committed.
func copySource(t *testing.T, dir string) {
	t.Helper()
	list := run(t, exec.Command("git", "-C", root, "ls-files", "-z", "--cached", "--others", "--exclude-standard"))
	for name := range strings.SplitSeq(strings.TrimSuffix(list, "\x00"), "\x00") {
		info, err := os.Stat(filepath.Join(root, name))
		if errors.Is(err, fs.ErrNotExist) {
			continue // it is deleted, and git has not been told
		}
		check(t, err)
		target := filepath.Join(dir, name)
		check(t, os.MkdirAll(filepath.Dir(target), 0o755))
		check(t, os.WriteFile(target, []byte(readFile(t, name)), info.Mode()))
	}
}

// run returns what a command prints. The test fails if the command does.
func run(t *testing.T, cmd *exec.Cmd) string {
	t.Helper()
	var complaints strings.Builder
	cmd.Stderr = &complaints
	output, err := cmd.Output()
	if err != nil {
		t.Fatalf("%s: %v\n%s%s", cmd, err, output, &complaints)
	}
	return string(output)
}

// wantInOrder demands that the output has these texts, one after the other.
func wantInOrder(t *testing.T, output string, texts ...string) {
	t.Helper()
	rest := output
	for _, text := range texts {
		_, after, found := strings.Cut(rest, text)
		if !found {
			t.Fatalf("%q is missing, or out of order, in:\n%s", text, output)
		}
		rest = after
	}
}

func needMaven(t *testing.T) {
	t.Helper()
	process.NeedTool(t, "default-jdk-headless", "javac")
	process.NeedTool(t, "maven", "mvn")
}
