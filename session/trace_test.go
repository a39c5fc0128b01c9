package session

import (
	"fmt"
	"strings"
	"testing"
)

func TestATraceShowsHeadersAsTheClientReadsThem(t *testing.T) {
	t.Parallel()
	for version, onTheWire := range map[string]string{"1.0": `a\nb:c`, "1.2": `a\\nb\cc`} {
		b := newBroker(t)
		p := b.dial()
		p.write(encode("CONNECT", "", "accept-version:"+version))
		id, _ := p.expect("CONNECTED").get("session")
		frames, stop, err := b.hub.Trace(id, 0)
		check(t, err)
		p.write(encode("DISCONNECT", "", "receipt:"+onTheWire))
		p.expect("RECEIPT")
		p.closed()

		var got strings.Builder
		for f := range frames { // which end with the connection
			fmt.Fprintf(&got, "%t %s %s; ", f.FromClient, f.Command, f.Headers)
		}
		stop()
		if want := `true DISCONNECT [{receipt a\nb:c}]; false RECEIPT [{receipt-id a\nb:c}]; `; got.String() != want {
			t.Errorf("on %s got %s, want %s", version, got.String(), want)
		}
	}
}

// The check is TestMain's, which finds any goroutine that is left.
func TestATraceThatIsNeverReadEndsAtItsStop(t *testing.T) {
	t.Parallel()
	b := newBroker(t)
	p := b.connect()
	frames, stop, err := b.hub.Trace(b.hub.Connections()[0].ID, 0)
	check(t, err)
	for len(frames) < cap(frames) {
		p.quiet()
	}
	p.quiet()
	stop()
}
