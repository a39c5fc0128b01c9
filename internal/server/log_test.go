package server

import (
	"bufio"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"os"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/rs/zerolog"

	"github.com/stompd/stompd/client"
	"github.com/stompd/stompd/internal/testing/process"
)

func TestBrokerServesAndStopsWhileItsLogIsStuck(t *testing.T) {
	t.Parallel()
	n := process.New(t)
	pipe := n.PipeLog()
	n.Restart()
	pipe.Fill()
	sendDuplicates(t, n)
	n.Stop()
}

func TestLogCatchesUpWhenItIsReadAgain(t *testing.T) {
	t.Parallel()
	n := process.New(t)
	pipe := n.PipeLog()
	pipe.Fill()
	n.Restart()
	sendDuplicates(t, n)
	pipe.Read()
	n.Stop()
	n.WaitLog("starting")
	n.WaitLog("duplicate", "unread")
	n.WaitLog("stopped")
}

func TestFailedBrokerExitsWhileItsLogIsStuck(t *testing.T) {
	t.Parallel()
	n := process.New(t)
	err := os.WriteFile(n.Dir, []byte("not a directory"), 0o600)
	if err != nil {
		t.Fatal(err)
	}
	n.PipeLog().Fill()
	n.Launch()
	code := n.Wait()
	if code != 1 {
		t.Fatalf("exit code %d, want 1", code)
	}
}

func sendDuplicates(t *testing.T, n *process.Node) {
	t.Helper()
	ctx, cancel := context.WithTimeout(t.Context(), process.Patience)
	defer cancel()
	c, err := client.Dial(ctx, client.Config{Addresses: []string{n.Addr}})
	if err != nil {
		t.Fatal(err)
	}
	defer c.Close(ctx)
	for range 3 {
		err := c.Send(ctx, client.Message{Destination: "/queue/unread", DuplicateID: "same"})
		if err != nil {
			t.Fatal(err)
		}
	}
}

// A reader that takes ten lines a second is far behind when the fatal line comes.
func TestSlowLogCountsWhatItLeavesOutAndEndsWithTheFatalLine(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		const lines = 3000
		in, out := io.Pipe()
		queue := newLogQueue(out)
		log := zerolog.New(queue)
		start := time.Now()
		for i := range lines {
			log.Info().Str("padding", strings.Repeat("x", 1000)).Msg(fmt.Sprint(i))
		}
		if time.Since(start) > 0 {
			t.Fatal("logging waited for the reader")
		}
		go func() {
			log.WithLevel(zerolog.FatalLevel).Msg(fmt.Sprint(lines))
			queue.close()
			out.Close() // as the process would exit
		}()

		next, gaps := 0, 0
		for scanner := bufio.NewScanner(in); scanner.Scan(); time.Sleep(100 * time.Millisecond) {
			var line struct {
				Message string
				Count   int
			}
			err := json.Unmarshal(scanner.Bytes(), &line)
			switch {
			case err != nil:
				t.Fatal(err)
			case line.Count > 0:
				next += line.Count
				gaps++
			case line.Message == fmt.Sprint(next):
				next++
			default:
				t.Fatalf("got line %s, want %d", line.Message, next)
			}
		}
		if next != lines+1 || gaps < 2 {
			t.Fatalf("%d of %d lines were read or counted, with %d gaps; want one for the bound and one for the end", next, lines+1, gaps)
		}
	})
}
