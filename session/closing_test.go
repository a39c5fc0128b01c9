package session

import (
	"crypto/tls"
	"fmt"
	"io"
	"math/rand/v2"
	"net"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	"github.com/stompd/stompd/internal/frontend"
	"github.com/stompd/stompd/internal/message"
)

func TestAClientStuckInALargeFrameStillReadsItsError(t *testing.T) {
	t.Parallel()
	p := newBroker(t).connect()
	p.write(encode("SEND", strings.Repeat("x", 20<<20), "destination:q", fmt.Sprint("content-length:", 20<<20)))
	p.refused("limit-exceeded")
}

// flood publishes more than the sockets between the broker and a subscriber can hold.
func flood(p *peer, destination string) (count int) {
	for ; count < 64; count++ {
		p.confirm("SEND", strings.Repeat("x", 256<<10), "destination:"+destination, fmt.Sprint("n:", count))
	}
	return count
}

func TestASlowSubscriberIsToldAndNeverSkipped(t *testing.T) {
	t.Parallel()
	b := newBroker(t)
	b.engineConfig.SubscriberBytes, b.engineConfig.SlowConsumerTimeout = 1<<20, 50*time.Millisecond
	slow := b.connect()
	slow.confirm("SUBSCRIBE", "", "destination:/topic/t")
	sent := flood(b.connect(), "/topic/t")
	for n := range sent {
		if next, err := slow.in.Peek(1); err != nil || next[0] != 'M' {
			break
		}
		slow.expect("MESSAGE", fmt.Sprint("n:", n))
	}
	slow.refused("slow-consumer")
}

func TestStoppingDoesNotWaitForAConsumerThatNeverReads(t *testing.T) {
	t.Parallel()
	b := newBroker(t)
	stuck := b.connect()
	stuck.confirm("SUBSCRIBE", "", "destination:q")
	sent := flood(b.connect(), "q")
	start := time.Now()
	if b.stop(); time.Since(start) > frontend.StallLimit/2 {
		t.Errorf("stopping took %v", time.Since(start))
	}

	// Whatever was not written whole must come again.
	written := 0
	stuck.renewPatience()
	for _, err := readFrame(stuck.in); err == nil; _, err = readFrame(stuck.in) {
		written++
	}
	next := b.connect()
	next.confirm("SUBSCRIBE", "", "destination:q")
	var first int
	n, _ := next.expect("MESSAGE").get("n")
	if _, err := fmt.Sscan(n, &first); err != nil || first > written {
		t.Errorf("of %d messages %d were written, but the rest start at %s", sent, written, n)
	}
}

func TestAnOperatorListsAndClosesConnections(t *testing.T) {
	t.Parallel()
	b := newBroker(t)
	p, other := b.connect("login:ann", "client-id:billing"), b.connect()
	p.confirm("SUBSCRIBE", "", "destination:q")
	eventually(t, "the subscription to be listed", func() bool { return b.hub.Connections()[0].Subscriptions == 1 })
	c := b.hub.Connections()[0]
	if c.Login != "ann" || c.ClientID != "billing" || c.Version != "1.2" || c.Remote != p.conn.LocalAddr().String() {
		t.Errorf("listed as %+v", c)
	}
	if !b.hub.Disconnect(c.ID) || b.hub.Disconnect("nobody") {
		t.Error("Disconnect is wrong about who exists")
	}
	p.refused("closed-by-operator")
	other.quiet()
}

func TestServesAnyConnection(t *testing.T) {
	t.Parallel()
	b := newBroker(t)
	b.start()
	web := httptest.NewTLSServer(nil) // only for its certificate
	defer web.Close()
	trust := web.Client().Transport.(*http.Transport).TLSClientConfig
	for _, secure := range []bool{false, true} {
		near, far := net.Pipe()
		if secure {
			near, far = tls.Client(near, &tls.Config{RootCAs: trust.RootCAs, ServerName: "127.0.0.1"}), tls.Server(far, web.TLS)
		}
		b.serving.Go(func() { b.hub.Serve(far, b.engine) })
		p := newPeer(t, near).connect()
		p.confirm("SUBSCRIBE", "", "destination:/topic/t")
		p.confirm("SEND", strings.Repeat("x", 100_000), "destination:/topic/t")
		p.expect("MESSAGE", "content-length:100000")
		p.write("NONSENSE\n")
		p.refused("unknown-command")
	}
}

func TestBadInputCostsOnlyItsConnection(t *testing.T) {
	t.Parallel()
	b, random := newBroker(t), rand.New(rand.NewPCG(5, 6))
	good := b.connect()
	pick := func(from ...string) string { return from[random.IntN(len(from))] }
	const rounds = 300
	for round := range rounds {
		input := encode("CONNECT", "", "client-id:c", "accept-version:"+pick("1.0", "1.1", "1.2")) + encode("BEGIN", "", "transaction:1")
		for range 8 {
			headers := []string{"id:" + pick("1", "2", "a1-1-1"), "destination:" + pick("q", "/topic/t", "/topic/#", "/topic/t::d", "/temp-queue/x")}
			for range random.IntN(4) {
				headers = append(headers, message.Name(1+random.IntN(int(message.NameCount)-1)).String()+":"+pick("1", "1", "true", "false", "client", "/temp-queue/x", "", `\`))
			}
			input += encode(pick("SEND", "SEND", "SUBSCRIBE", "SUBSCRIBE", "UNSUBSCRIBE", "ACK", "NACK", "COMMIT"), "body", headers...)
		}
		damaged := []byte(input)
		damaged[random.IntN(len(damaged))] = byte(random.Uint32())
		bad := b.dial()
		bad.write(string(damaged))
		check(t, bad.conn.(*net.TCPConn).CloseWrite())
		if _, err := io.ReadAll(bad.in); err != nil {
			t.Fatalf("after %q: %v", damaged, err)
		}
		bad.conn.Close()
		good.confirm("SEND", "", "destination:good", fmt.Sprint("n:", round))
	}
	good.confirm("SUBSCRIBE", "", "destination:good")
	for round := range rounds {
		good.expect("MESSAGE", fmt.Sprint("n:", round))
	}
}
