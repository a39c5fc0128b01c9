package stompconn_test

import (
	"context"
	"errors"
	"io"
	"net"
	"strings"
	"testing"
	"time"

	"github.com/stompd/stompd/internal/stompconn"
	"github.com/stompd/stompd/protocol"
	"github.com/stompd/stompd/stompdtest"
)

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func TestAMessageIsSettledInEachVersion(t *testing.T) {
	broker := stompdtest.New(t)
	for _, version := range []string{"1.0", "1.1", "1.2"} {
		socket, err := net.Dial("tcp", broker.Addr())
		check(t, err)
		defer socket.Close()
		check(t, socket.SetDeadline(time.Now().Add(time.Minute)))
		c := stompconn.New(socket)
		c.Frame(protocol.Connect, "accept-version", version)
		connected, err := c.Await(protocol.Connected)
		check(t, err)
		c.Agree(connected)

		c.Frame(protocol.Send, "destination", "q", "note", "a:"+version)
		c.Frame(protocol.Subscribe, "destination", "q", "id", "1", "ack", "client")
		message, err := c.Await(protocol.Message)
		check(t, err)
		// A message that an earlier version had left unsettled would come first.
		if got := stompconn.Header(message, "note"); got != "a:"+version || c.Version().String() != version {
			t.Errorf("version %s was agreed as %v, and gave %q", version, c.Version(), got)
		}
		c.Settle(protocol.Ack, message)
		c.Frame(protocol.Disconnect, "receipt", "r")
		_, err = c.Await(protocol.Receipt)
		check(t, err)
		if _, err := c.Receive(); !errors.Is(err, stompconn.ErrClosed) {
			t.Errorf("after DISCONNECT: %v", err)
		}
	}
}

func TestAnErrorFrameIsARefusal(t *testing.T) {
	c, _, err := stompconn.Dial(t.Context(), stompconn.Options{Address: stompdtest.New(t, "max-body-size=1").Addr(), Timeout: time.Minute})
	check(t, err)
	defer c.Close()
	c.Begin(protocol.Send, "destination", "q", "receipt", "r")
	c.End([]byte("too long"))
	_, err = c.Await(protocol.Receipt)
	if refusal, ok := errors.AsType[*stompconn.Refusal](err); !ok || refusal.Code != "limit-exceeded" || !strings.Contains(err.Error(), "max-body-size") {
		t.Errorf("got %v", err)
	}
}

func TestDialSaysWhatWasAtTheAddress(t *testing.T) {
	for want, c := range map[string]struct {
		timeout time.Duration
		serve   func(conn net.Conn, cancel func())
	}{
		"has not answered for 100ms": {100 * time.Millisecond, func(net.Conn, func()) {}},
		"does not speak STOMP":       {time.Minute, func(conn net.Conn, _ func()) { _, _ = io.WriteString(conn, "220 mail\r\n") }},
		"closed the connection":      {time.Minute, func(conn net.Conn, _ func()) { _ = conn.(*net.TCPConn).CloseWrite() }},
		"canceled":                   {time.Minute, func(_ net.Conn, cancel func()) { cancel() }},
	} {
		listener, err := net.Listen("tcp", "127.0.0.1:0")
		check(t, err)
		defer listener.Close()
		ctx, cancel := context.WithCancel(t.Context())
		defer cancel()
		go func() {
			conn, err := listener.Accept()
			if err != nil {
				return
			}
			defer conn.Close()
			c.serve(conn, cancel)
			_, _ = io.Copy(io.Discard, conn)
		}()
		_, _, err = stompconn.Dial(ctx, stompconn.Options{Address: listener.Addr().String(), Timeout: c.timeout})
		if err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}

// The bench shares a machine with the broker that it measures.
func TestWritingAFrameAllocatesNothing(t *testing.T) {
	c := stompconn.New(nil)
	c.Frames.Version = protocol.V12
	message := &protocol.Frame{Headers: []protocol.Header{{Name: []byte("ack"), Value: []byte(strings.Repeat("1", 100))}}}
	allocations := testing.AllocsPerRun(10, func() {
		c.Out = c.Out[:0]
		c.Begin(protocol.Commit, "transaction", "t")
		c.AddNumber("receipt", 7)
		c.End(nil)
		c.Settle(protocol.Ack, message)
	})
	if allocations > 0 {
		t.Errorf("%v allocations", allocations)
	}
}
