package backup

import (
	"context"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stompd/stompd/client"
	"github.com/stompd/stompd/internal/testing/process"
)

const orders = "/queue/orders"

func check(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func patient(t *testing.T) context.Context {
	ctx, cancel := context.WithTimeout(t.Context(), process.Patience)
	t.Cleanup(cancel)
	return ctx
}

func dial(ctx context.Context, t *testing.T, addresses ...string) (*client.Client, error) {
	c, err := client.Dial(ctx, client.Config{Addresses: addresses, Timeout: process.Patience})
	if err == nil {
		t.Cleanup(func() { _ = c.Close(t.Context()) }) // that context has ended, so it waits for nothing
	}
	return c, err
}

func order(number int) client.Message {
	id := fmt.Sprintf("order-%06d ", number)
	return client.Message{Destination: orders, DuplicateID: id, Body: []byte(strings.Repeat(id, 40))}
}

// produce stores the orders in [from, to), with a sync for each batch.
func produce(t *testing.T, from, to, batch int, addresses ...string) {
	t.Helper()
	ctx := patient(t)
	c, err := dial(ctx, t, addresses...)
	check(t, err)
	for from < to {
		var tx client.Tx
		for ; from < to && len(tx.Sends) < batch; from++ {
			tx.Sends = append(tx.Sends, order(from))
		}
		check(t, c.Commit(ctx, tx))
	}
	check(t, c.Close(ctx))
}

// consume returns how many orders came before the queue was empty or ctx ended. It fails the test
// unless they are whole, and in order from 0. It acks nothing.
func consume(ctx context.Context, t *testing.T, addresses ...string) (count int, err error) {
	t.Helper()
	c, err := dial(ctx, t, addresses...)
	if err != nil {
		return 0, err
	}
	s, err := c.Subscribe(ctx, orders, client.SubscribeOptions{Prefetch: 1_000_000})
	if err == nil {
		err = c.Send(ctx, client.Message{Destination: orders})
	}
	for ; err == nil; count++ {
		var d *client.Delivery
		if d, err = s.Receive(ctx); err != nil {
			break
		} else if len(d.Body) == 0 {
			return count, s.Close(ctx, d)
		} else if string(d.Body) != string(order(count).Body) {
			t.Fatalf("message %d is %.40q", count, d.Body)
		}
	}
	return count, err
}

func expectOrders(t *testing.T, want int, addresses ...string) {
	t.Helper()
	if count, err := consume(patient(t), t, addresses...); count != want || err != nil {
		t.Fatalf("got %d orders, want %d; error: %v", count, want, err)
	}
}

func succeed(t *testing.T, args ...string) string {
	t.Helper()
	r := process.Run(t, "", args...)
	if r.Code != 0 {
		t.Fatalf("stompd %q: %+v", args, r)
	}
	return r.Stdout
}

func refuse(t *testing.T, want string, args ...string) {
	t.Helper()
	if r := process.Run(t, "", args...); r.Code == 0 || !strings.Contains(r.Stderr, want) {
		t.Fatalf("stompd %q should fail with %q: %+v", args, want, r)
	}
}

// files is the contents of a directory by path, less the ballast.
type files map[string]string

func readFiles(t *testing.T, dir string) files {
	found := files{}
	check(t, fs.WalkDir(os.DirFS(dir), ".", func(path string, d fs.DirEntry, err error) error {
		if err != nil || d.IsDir() || path == "ballast" {
			return err
		}
		data, err := os.ReadFile(filepath.Join(dir, path))
		found[path] = string(data)
		return err
	}))
	return found
}

func (f files) write(t *testing.T, dir string) {
	check(t, os.RemoveAll(dir))
	for path, data := range f {
		path = filepath.Join(dir, path)
		check(t, os.MkdirAll(filepath.Dir(path), 0o700))
		check(t, os.WriteFile(path, []byte(data), 0o600))
	}
}
