//go:build manual && linux

package manual

import (
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"testing"

	"github.com/stompd/stompd/internal/testing/process"
)

// version is the one that docs/install.md takes for its example.
const version = "1.0.0"

func TestAReleaseArchiveWorksOutsideTheCheckout(t *testing.T) {
	t.Parallel()
	needMaven(t)
	s := newSandbox(t)
	release := process.Command(t, filepath.Join(root, "scripts/release.sh"), version, s.home)
	// With -trimpath, Go could reuse nothing that it has compiled for the other tests.
	release.Env = append(release.Env, "PLATFORMS=linux/"+runtime.GOARCH, "GOFLAGS=-trimpath=false")
	process.Binary(t) // so that go test sees which sources the result depends on
	run(t, release)

	// This sudo puts the binary in the sandbox's directory, and not in the machine's.
	const sudo = `mkdir bin; sudo() { "${@/#\/usr\/local\/bin/$PWD/bin}"; }` + "\n"
	install := sudo + installCommands(t, "From a release archive") + "cd stompd_" + version + "_linux_amd64\n"
	tryInstalled(t, s, strings.ReplaceAll(install, "amd64", runtime.GOARCH))
}

func TestGoInstallFromAGitURLWorksOutsideTheCheckout(t *testing.T) {
	t.Parallel()
	needMaven(t)
	s := newSandbox(t)
	repository := filepath.Join(s.home, "repository")
	copySource(t, repository)
	s.env = append(s.env, "url=file://"+repository, "GIT_CONFIG_GLOBAL="+os.DevNull)

	// The other modules come from the module cache. What Go adds to it for this made-up version must not stay there,
	// nor in its index of modules, which takes it that a version never changes.
	const prepare = `
git -C repository init --quiet
git -C repository add --all
git -C repository -c user.name=test -c user.email=test@example.com commit --quiet --message test
git -C repository tag v` + version + `
for dir in "$GOMODCACHE"/{github.com/stompd,cache/download/github.com/stompd,cache/vcs}; do
	mkdir -p "$dir"
	mount -t tmpfs none "$dir"
done
export GOPROXY=file://$GOMODCACHE/cache/download GOSUMDB=off GODEBUG=goindex=0
`
	tryInstalled(t, s, prepare+installCommands(t, "From a git URL")+"git clone --quiet $url examples-from-here\ncd examples-from-here\n")
}

// tryInstalled runs a script that installs stompd and ends in a directory that has the examples. Then it tries both.
func tryInstalled(t *testing.T, s *sandbox, install string) {
	t.Helper()
	output := s.run(`cd "$GOPATH"` + "\n" + install + installCommands(t, "Trying it") + `
stompd version
stompd serve & await_broker
curl --silent --fail --noproxy '*' --retry 10 --retry-connrefused http://127.0.0.1:8161/
examples/jms/run hello
`)
	wantInOrder(t, output, "Nothing was lost and nothing was doubled", "stompd "+version+" (", "</html>", "ok: received Hello, world")
}

// installCommands returns the commands under a heading of docs/install.md.
func installCommands(t *testing.T, heading string) string {
	t.Helper()
	for _, b := range parsePage(readFile(t, "docs/install.md")).blocks {
		if b.heading == heading && b.language == "sh" {
			return b.text
		}
	}
	t.Fatalf("docs/install.md has no commands under %q", heading)
	return ""
}
