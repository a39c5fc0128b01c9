package formats

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"testing"

	"github.com/stompd/stompd/internal/admin/api"
	"github.com/stompd/stompd/internal/testing/peer"
	"github.com/stompd/stompd/internal/testing/process"
	"github.com/stompd/stompd/protocol"
)

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func call[In, Out any](t *testing.T, n *process.Node, route api.Route[In, Out], in In) Out {
	t.Helper()
	client, err := api.Flags{HTTP: []string{n.HTTP}}.Client(t.Context())
	check(t, err)
	out, err := route.Call(t.Context(), client, in)
	check(t, err)
	return out
}

// copyDirectory leaves out the ballast, which holds no data.
func copyDirectory(t *testing.T, from, to string) {
	check(t, fs.WalkDir(os.DirFS(from), ".", func(path string, d fs.DirEntry, err error) error {
		if err != nil || path == "ballast" {
			return err
		} else if d.IsDir() {
			return os.MkdirAll(filepath.Join(to, path), 0o755)
		}
		data, err := os.ReadFile(filepath.Join(from, path))
		return errors.Join(err, os.WriteFile(filepath.Join(to, path), data, 0o644))
	}))
}

// settle acks or nacks the first message of a queue.
func settle(p *peer.Peer, queue string, answer func(*peer.Frame, ...string) *peer.Frame, headers ...string) {
	p.Do(answer(p.Take(queue), headers...), peer.New(protocol.Unsubscribe, "id", queue))
}
