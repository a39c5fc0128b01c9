// Command bystander is the well-behaved client of BenchmarkNeighbours. It is a process of its own,
// so that the load generator's goroutines and garbage collector cannot delay it.
//
//	bystander ADDRESS receipt|delivery QUEUE
//
// It sends a message to the queue every few milliseconds, and waits for its receipt, or for its
// delivery through a selector. It prints "ready" after the first. When its standard input ends, it
// prints each later wait on a line, in nanoseconds.
package main

import (
	"context"
	"fmt"
	"io"
	"os"
	"runtime/debug"
	"time"

	"github.com/stompd/stompd/internal/stompconn"
	"github.com/stompd/stompd/protocol"
)

const (
	pause = 5 * time.Millisecond
	// lastWait is how long an answer may still take once the input has ended.
	lastWait = 10 * time.Second
)

func main() {
	if len(os.Args) != 4 || os.Args[2] != "receipt" && os.Args[2] != "delivery" {
		fmt.Fprintln(os.Stderr, "usage: bystander ADDRESS receipt|delivery QUEUE")
		os.Exit(2)
	}
	debug.SetGCPercent(-1) // it keeps 8 bytes for each message
	waits, err := run(os.Args[1], os.Args[2], os.Args[3])
	for _, wait := range waits {
		fmt.Println(wait.Nanoseconds())
	}
	if err != nil {
		fmt.Fprintln(os.Stderr, "bystander:", err)
		os.Exit(1)
	}
}

// run also returns a last wait that ended in an error.
func run(address, mode, queue string) (waits []time.Duration, err error) {
	c, _, err := stompconn.Dial(context.Background(), stompconn.Options{Address: address, Timeout: time.Minute})
	if err != nil {
		return nil, err
	}
	defer c.Close()
	ended := make(chan struct{})
	go func() {
		_, _ = io.Copy(io.Discard, os.Stdin) // an error ends the input too
		close(ended)
		_ = c.SetDeadline(time.Now().Add(lastWait)) // fails only if it is closed already
	}()

	send := fmt.Appendf(nil, "SEND\ndestination:%s\nreceipt:1\n\ntick\x00", queue)
	answer := protocol.Receipt
	if mode == "delivery" {
		c.Frame(protocol.Subscribe, "id", "1", "destination", queue, "selector", "sender = 'bystander'")
		send = fmt.Appendf(nil, "SEND\ndestination:%s\nsender:bystander\n\ntick\x00", queue)
		answer = protocol.Message
	}
	if err := ask(c, send, answer); err != nil {
		return nil, err
	}
	fmt.Println("ready")

	for {
		start := time.Now()
		err := ask(c, send, answer)
		waits = append(waits, time.Since(start))
		if err != nil {
			return waits, err
		}
		time.Sleep(pause)
		select {
		case <-ended:
			return waits, nil
		default:
		}
	}
}

// ask sends a request, whose answer must be the next frame.
func ask(c *stompconn.Conn, request []byte, answer protocol.Command) error {
	c.Out = append(c.Out, request...)
	f, err := c.Receive()
	if err != nil {
		return err
	}
	if f.Command != answer {
		return fmt.Errorf("waiting for %v, got %v %.200s", answer, f.Command, f.Body)
	}
	return nil
}
