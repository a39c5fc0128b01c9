package amqp_test

import (
	"slices"
	"testing"

	"github.com/stompd/stompd/internal/amqp/wire"
	peer "github.com/stompd/stompd/internal/testing/amqppeer"
	"github.com/stompd/stompd/stompdtest"
)

var (
	accepted = wire.State{Kind: wire.Accepted}
	released = wire.State{Kind: wire.Released}
	failed   = wire.State{Kind: wire.Modified, DeliveryFailed: true}
)

// broker is one in this process.
type broker struct {
	t       *testing.T
	address string
	http    string
}

func start(t *testing.T, settings ...string) broker {
	t.Helper()
	t.Parallel()
	b := stompdtest.New(t, settings...)
	return broker{t, b.Addr(), b.HTTPAddr()}
}

func (b broker) connect() *peer.Peer {
	b.t.Helper()
	return peer.Connect(b.t, b.address)
}

func (b broker) connectAs(clientID string) *peer.Peer {
	b.t.Helper()
	return peer.Dial(b.t, b.address).Start(wire.Open{ContainerID: clientID})
}

func (b broker) put(address string, bodies ...string) {
	b.t.Helper()
	p := b.connect()
	p.Attach(peer.To(address)).Put(bodies...)
	p.Close()
}

// expectQueue checks all that is ready in a queue, and leaves it there.
func (b broker) expectQueue(address string, bodies ...string) []peer.Delivery {
	b.t.Helper()
	p := b.connect()
	defer p.Close()
	return p.Attach(peer.From(address)).Drain(uint32(len(bodies))+5, bodies...)
}

func expectCounts(t *testing.T, deliveries []peer.Delivery, want ...uint32) {
	t.Helper()
	var got []uint32
	for _, d := range deliveries {
		got = append(got, d.Header.DeliveryCount)
	}
	if !slices.Equal(got, want) {
		t.Errorf("the delivery counts are %v, want %v", got, want)
	}
}

func inTransaction(id []byte) wire.State { return wire.State{Kind: wire.Accepted, TxnID: id} }

func withFilter(a wire.Attach, key string, kind wire.Descriptor, value string) wire.Attach {
	a.Source.Filter = a.Source.Filter.With(wire.NewSymbol(key), wire.NewDescribed(kind, wire.NewString(value)))
	return a
}

// sendInFrames sends a message in frames of some size, and only the first has the id and the tag.
func sendInFrames(l *peer.Link, payload []byte, size int) wire.Serial {
	l.T.Helper()
	t := l.Transfer(nil)
	id := t.DeliveryID.Value
	for len(payload) > 0 {
		n := min(size, len(payload))
		t.Payload = payload[:n]
		payload = payload[n:]
		t.More = len(payload) > 0
		l.Say(t)
		t = wire.Transfer{Handle: l.Handle}
	}
	return id
}
