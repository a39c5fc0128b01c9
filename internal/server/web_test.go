package server

import (
	"context"
	"errors"
	"io"
	"net"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/stompd/stompd/internal/config"
	"github.com/stompd/stompd/internal/testing/process"
)

// startImpatient runs a broker whose HTTP port soon gives up on an asker, and returns that port's address.
func startImpatient(t *testing.T) string {
	cfg, err := config.Embedded(map[string]string{"data": t.TempDir()})
	if err != nil {
		t.Fatal(err)
	}
	ctx, stop := context.WithCancel(context.Background())
	t.Cleanup(stop)
	s, err := New(ctx, Options{Config: cfg})
	if err != nil {
		t.Fatal(err)
	}
	s.httpPatience = 100 * time.Millisecond
	ended := make(chan error, 1)
	go func() { ended <- s.Run(ctx) }()
	t.Cleanup(func() {
		stop()
		if err := <-ended; err != nil {
			t.Error(err)
		}
	})
	return (<-s.Listening()).HTTP
}

func TestHTTPPortHangsUpOnAnAskerThatStalls(t *testing.T) {
	t.Parallel()
	address := startImpatient(t)
	dial := func(t *testing.T) net.Conn {
		conn, err := net.Dial("tcp", address)
		if err == nil {
			t.Cleanup(func() { conn.Close() })
			err = conn.SetDeadline(time.Now().Add(process.Patience))
		}
		if err != nil {
			t.Fatal(err)
		}
		return conn
	}
	for _, path := range []string{"/metrics", "/api/v1/settings", "/api/v1/openapi.json", "/console/app.js"} {
		t.Run("it reads nothing of "+path, func(t *testing.T) {
			conn := dial(t)
			requests := strings.Repeat("GET "+path+" HTTP/1.1\r\nHost: localhost\r\n\r\n", 1000)
			var err error
			for err == nil { // the answers fill the socket, and then the requests do
				_, err = io.WriteString(conn, requests)
			}
			if errors.Is(err, os.ErrDeadlineExceeded) {
				t.Error("the connection is still open")
			}
		})
	}
	t.Run("it never sends its body", func(t *testing.T) {
		conn := dial(t)
		_, err := io.WriteString(conn, "GET /healthz HTTP/1.1\r\nHost: localhost\r\nContent-Length: 9\r\n\r\n")
		if err == nil {
			_, err = io.Copy(io.Discard, conn)
		}
		if err != nil {
			t.Error(err)
		}
	})
}
