package dialect_test

import (
	"cmp"
	"crypto/rand"
	"net"
	"strings"
	"testing"
	"time"

	"github.com/go-stomp/stomp/v3/frame"

	"github.com/stompd/stompd/internal/testing/process"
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
	version   string
	conn      net.Conn
	frames    chan *frame.Frame // closed when the connection ends
	connected *frame.Frame
	messages  []*frame.Frame // not yet taken
	refused   bool
}

func (b *broker) connect(headers ...string) *client { return b.connectAs("1.2", headers...) }

func (b *broker) connectAs(version string, headers ...string) *client {
	conn, err := net.Dial("tcp", b.address)
	b.check(err)
	b.t.Cleanup(func() { conn.Close() })
	c := &client{broker: b, version: version, conn: conn, frames: make(chan *frame.Frame, 4096)}
	go func() {
		defer close(c.frames)
		for reader := frame.NewReader(conn); ; {
			f, err := reader.Read()
			if err != nil {
				return
			}
			if f != nil {
				c.frames <- f
			}
		}
	}()
	headers = append(headers, "accept-version:"+version, "host:/")
	c.write("CONNECT", "", append(headers, b.login...)...)
	c.connected = c.await("CONNECTED")
	return c
}

func (c *client) write(command, body string, headers ...string) {
	text := strings.Join(append([]string{command}, headers...), "\n") + "\n\n" + body + "\x00"
	_, _ = c.conn.Write([]byte(text)) // if this fails, so does the next read
}

// await returns the next frame that has a command, or nil if the broker refuses instead.
func (c *client) await(command string) *frame.Frame {
	for !c.refused {
		select {
		case f := <-c.frames:
			if f != nil && f.Command == command {
				return f
			}
			c.keep(f)
		case <-time.After(process.Patience):
			c.t.Fatalf("no %s came", command)
		}
	}
	return nil
}

func (c *client) keep(f *frame.Frame) {
	if f != nil && f.Command == "MESSAGE" {
		c.messages = append(c.messages, f)
	} else {
		c.refused = true
	}
}

// do sends a frame and waits for its receipt.
func (c *client) do(command, body string, headers ...string) *client {
	c.write(command, body, append(headers, "receipt:r")...)
	c.await("RECEIPT")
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
func (c *client) settle(command string, message *frame.Frame, headers ...string) *client {
	if c.version == "1.2" {
		return c.do(command, "", append(headers, "id:"+escaped(message.Header.Get("ack")))...)
	}
	return c.do(command, "", append(headers, "subscription:1", "message-id:"+escaped(message.Header.Get("message-id")))...)
}

func escaped(value string) string { return strings.ReplaceAll(value, ":", `\c`) }

// leave disconnects, and gives the broker time to notice.
func (c *client) leave() {
	c.do("DISCONNECT", "")
	c.conn.Close()
	time.Sleep(c.silence / 2)
}

// take returns all the messages that the broker has for this client at present.
func (c *client) take() []*frame.Frame {
	for before := -1; len(c.messages) > before && !c.refused; {
		before = len(c.messages)
		time.Sleep(c.silence)
		c.do("BEGIN", "", "transaction:round-trip").do("ABORT", "", "transaction:round-trip")
	}
	taken := c.messages
	c.messages = nil
	return taken
}

// takeExactly is take for a probe that cannot go on with another number of messages.
func (c *client) takeExactly(count int) []*frame.Frame {
	for len(c.messages) < count {
		message := c.await("MESSAGE")
		if message == nil {
			c.t.Fatal("refused while waiting for a message")
		}
		c.keep(message)
	}
	taken := c.messages[:count]
	c.messages = c.messages[count:]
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
func headerOf(message *frame.Frame, name string) string {
	return cmp.Or(message.Header.Get(name), "absent")
}
