package e2e

import (
	"bufio"
	"io"
	"net"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/stompd/stompd/internal/testing/process"
	"github.com/stompd/stompd/stompdtest"
)

func TestTheReadmesTelnetExchangeWorks(t *testing.T) {
	t.Parallel()
	readme, err := os.ReadFile(filepath.Join(process.Root(t), "README.md"))
	check(t, err)
	_, typed, _ := strings.Cut(string(readme), "```text\n")
	typed, _, _ = strings.Cut(typed, "```")

	conn, err := net.Dial("tcp", stompdtest.New(t).Addr())
	check(t, err)
	defer conn.Close()
	check(t, conn.SetDeadline(time.Now().Add(process.Patience)))
	_, err = io.WriteString(conn, strings.ReplaceAll(typed, "\n", "\r\n"))
	check(t, err)
	screen := bufio.NewReader(conn)
	for _, want := range []string{"CONNECTED", "Hello, world"} {
		if got, err := screen.ReadString(0); !strings.Contains(got, want) {
			t.Fatalf("want a frame with %q, got %q, %v", want, got, err)
		}
	}
}
