// Package scene is what the example programs share: finding the live broker, having it killed, and
// checking what arrives. It uses nothing but the go-stomp client.
package scene

import (
	"bufio"
	"context"
	"crypto/rand"
	"errors"
	"flag"
	"fmt"
	"net"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/go-stomp/stomp/v3"
	"github.com/go-stomp/stomp/v3/frame"
)

const patience = time.Minute

var (
	brokers = flag.String("brokers", "127.0.0.1:61613,127.0.0.1:61614", "the STOMP `addresses` of the brokers")
	person  = bufio.NewReader(os.Stdin)
)

// Must ends the program if there is an error.
func Must(err error) {
	if err != nil {
		fmt.Println("FAILED:", err)
		os.Exit(1)
	}
}

// Check prints a claim, and ends the program unless it holds.
func Check(holds bool, format string, args ...any) {
	if !holds {
		Must(fmt.Errorf("expected: "+format, args...))
	}
	fmt.Printf("ok: "+format+"\n", args...)
}

// KillLive has whoever runs the program kill the live broker.
func KillLive() {
	fmt.Println("Now kill -9 the live broker, start it again once any other has taken over, and press Enter.")
	if _, err := person.ReadString('\n'); err != nil {
		Must(fmt.Errorf("waiting for Enter: %w", err))
	}
}

// NewQueue returns a name that no earlier run has used.
func NewQueue(purpose string) string { return "/queue/" + purpose + "." + rand.Text()[:8] }

// ID gives a message a duplicate id.
func ID(id string) func(*frame.Frame) error { return stomp.SendOpt.Header("_AMQ_DUPL_ID", id) }

// Connect tries the brokers in turn until one serves.
func Connect() *stomp.Conn {
	return ConnectThrough(func(socket net.Conn) net.Conn { return socket })
}

// ConnectThrough is Connect with something between the client and its socket.
func ConnectThrough(wrap func(net.Conn) net.Conn) *stomp.Conn {
	for deadline := time.Now().Add(patience); ; time.Sleep(50 * time.Millisecond) {
		var failures error
		for address := range strings.SplitSeq(*brokers, ",") {
			conn, err := connect(address, wrap)
			if err == nil {
				return conn
			}
			failures = errors.Join(failures, err)
		}
		if time.Now().After(deadline) {
			Must(fmt.Errorf("no broker serves; start `stompd serve`, or set -brokers: %w", failures))
		}
	}
}

func connect(address string, wrap func(net.Conn) net.Conn) (*stomp.Conn, error) {
	ctx, cancel := context.WithTimeout(context.Background(), 10*time.Second)
	defer cancel()
	socket, err := new(net.Dialer).DialContext(ctx, "tcp", address)
	if err != nil {
		return nil, err
	}
	conn, err := stomp.ConnectWithContext(ctx, wrap(socket), stomp.ConnOpt.Logger(quiet{}))
	if err != nil {
		socket.Close()
	}
	return conn, err
}

// Next waits for what a subscription gives next, which may be an error.
func Next(sub *stomp.Subscription) *stomp.Message {
	select {
	case message, open := <-sub.C:
		if open {
			return message
		}
		return &stomp.Message{Err: stomp.ErrCompletedSubscription}
	case <-time.After(patience):
		return &stomp.Message{Err: errors.New("nothing came from " + sub.Destination())}
	}
}

// Drain takes all that a queue holds. To know that it has, it sends a last message and reads up to it.
func Drain(queue string) (messages []*stomp.Message) {
	const last = "no more"
	conn := Connect()
	Must(conn.Send(queue, "text/plain", []byte(last), stomp.SendOpt.Receipt))
	sub, err := conn.Subscribe(queue, stomp.AckClient, stomp.SubscribeOpt.Header("prefetch-count", "0"))
	Must(err)
	for {
		message := Next(sub)
		Must(message.Err)
		if string(message.Body) == last {
			Must(conn.Ack(message)) // under ack:client this covers the earlier ones too
			Must(conn.Disconnect())
			return messages
		}
		messages = append(messages, message)
	}
}

// Expect drains a queue, and checks that it held exactly these bodies in this order.
func Expect(claim, queue string, want ...string) []*stomp.Message {
	messages := Drain(queue)
	var got []string
	for _, message := range messages {
		got = append(got, string(message.Body))
	}
	Check(slices.Equal(got, want), "%s (received %q)", claim, got)
	return messages
}

// Code returns the error-code of the ERROR frame behind err, or else says what err is.
func Code(err error) string {
	refusal, _ := errors.AsType[stomp.Error](err)
	if pointer, ok := errors.AsType[*stomp.Error](err); ok {
		refusal = *pointer
	}
	if refusal.Frame != nil {
		if code, ok := refusal.Frame.Header.Contains("error-code"); ok {
			return code
		}
	}
	return fmt.Sprint(err)
}

// quiet keeps go-stomp from logging the failures that the examples bring about.
type quiet struct{}

func (quiet) Debugf(string, ...any)   {}
func (quiet) Infof(string, ...any)    {}
func (quiet) Warningf(string, ...any) {}
func (quiet) Errorf(string, ...any)   {}
func (quiet) Debug(string)            {}
func (quiet) Info(string)             {}
func (quiet) Warning(string)          {}
func (quiet) Error(string)            {}
