package dialect_test

import (
	"cmp"
	"crypto/rand"
	"errors"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stompd/stompd/internal/testing/peer"
	"github.com/stompd/stompd/protocol"
)

// broker is what a probe talks to: stompd, or one of its peers.
type broker struct {
	t       *testing.T
	address string
	// login is added to each CONNECT.
	login []string
	// needsRouting is for Artemis, where a name is a queue only if the frame says so.
	needsRouting bool
	// silence is how long to wait for more messages. stompd needs none, since its messages do not
	// trail behind the receipts of later frames.
	silence time.Duration
}

func (b *broker) check(err error) {
	b.t.Helper()
	if err != nil {
		b.t.Fatal(err)
	}
}

// unique returns a name that no other probe uses.
func unique() string { return "n" + strings.ToLower(rand.Text()[:10]) }

// client is one connection. Once the broker has refused a frame, it does nothing more.
type client struct {
	*broker
	*peer.Peer
	refused bool
}

func (b *broker) connect(headers ...string) *client { return b.connectAs("1.2", headers...) }

func (b *broker) connectAs(version string, headers ...string) *client {
	p, err := peer.Dial(b.t, b.address)
	b.check(err)
	c := &client{broker: b, Peer: p}
	var pairs []string
	for _, header := range slices.Concat(headers, []string{"accept-version:" + version, "host:/"}, b.login) {
		name, value, _ := strings.Cut(header, ":")
		pairs = append(pairs, name, value)
	}
	c.note(p.LogIn(pairs...))
	return c
}

// write sends headers as they are given, with no escaping.
func (c *client) write(command, body string, headers ...string) {
	head := strings.Join(append([]string{command}, headers...), "\n")
	_ = c.Printf("%s\n\n%s\x00", head, body) // if this fails, so does the next read
}

// note takes the outcome of a wait. Any end but silence counts as a refusal.
func (c *client) note(err error) {
	_, garbled := errors.AsType[*protocol.FrameError](err)
	if garbled || errors.Is(err, os.ErrDeadlineExceeded) {
		c.t.Fatal(err)
	}
	c.refused = err != nil
}

// await returns the next frame that has a command, or nil if the broker refuses instead.
func (c *client) await(command protocol.Command) *peer.Frame {
	if c.refused {
		return nil
	}
	f, err := c.Expect(command)
	c.note(err)
	return f
}

// do sends a frame and waits for its receipt.
func (c *client) do(command, body string, headers ...string) *client {
	c.write(command, body, append(headers, "receipt:r")...)
	c.await(protocol.Receipt)
	return c
}

// routed returns the headers of a frame for a destination. A /queue/ is a queue on every broker.
func (c *client) routed(typeHeader, destination string, headers []string) []string {
	headers = append([]string{"destination:" + destination}, headers...)
	if c.needsRouting && strings.HasPrefix(destination, "/queue/") {
		headers = append(headers, typeHeader+":ANYCAST")
	}
	return headers
}

// send sends a message for each word of bodies.
func (c *client) send(destination, bodies string, headers ...string) *client {
	for body := range strings.FieldsSeq(bodies) {
		c.do("SEND", body, c.routed("destination-type", destination, headers)...)
	}
	return c
}

func (c *client) subscribe(destination string, headers ...string) *client {
	return c.do("SUBSCRIBE", "", append(c.routed("subscription-type", destination, headers), "id:1")...)
}

// settle sends an ACK or a NACK.
func (c *client) settle(command string, message *peer.Frame, headers ...string) *client {
	if c.Version() == protocol.V12 {
		return c.do(command, "", append(headers, "id:"+escaped(message.Header("ack")))...)
	}
	return c.do(command, "", append(headers, "subscription:1", "message-id:"+escaped(message.Header("message-id")))...)
}

func escaped(value string) string { return strings.ReplaceAll(value, ":", `\c`) }

// leave disconnects, and gives the broker time to notice.
func (c *client) leave() {
	c.do("DISCONNECT", "")
	c.Close()
	time.Sleep(c.silence / 2)
}

// take returns all the messages that the broker has for this client at present.
func (c *client) take() []*peer.Frame {
	for before := -1; len(c.Messages) > before && !c.refused; {
		before = len(c.Messages)
		time.Sleep(c.silence)
		c.do("BEGIN", "", "transaction:round-trip").do("ABORT", "", "transaction:round-trip")
	}
	taken := c.Messages
	c.Messages = nil
	return taken
}

// takeExactly is take for a probe that cannot go on with another number of messages.
func (c *client) takeExactly(count int) []*peer.Frame {
	for len(c.Messages) < count {
		message := c.await(protocol.Message)
		if message == nil {
			c.t.Fatal("refused while waiting for a message")
		}
		c.Messages = append(c.Messages, message)
	}
	taken := c.Messages[:count]
	c.Messages = c.Messages[count:]
	return taken
}

// bodies is take as an answer.
func (c *client) bodies() string {
	var bodies []string
	for _, message := range c.take() {
		bodies = append(bodies, cmp.Or(string(message.Body), "(empty)"))
	}
	if c.refused {
		return "refused"
	}
	return cmp.Or(strings.Join(bodies, " "), "nothing")
}

// headerOf is a header as an answer.
func headerOf(message *peer.Frame, name string) string {
	return cmp.Or(message.Header(name), "absent")
}
