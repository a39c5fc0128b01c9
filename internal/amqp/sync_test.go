package amqp_test

import (
	"cmp"
	"context"
	"errors"
	"io"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/cockroachdb/pebble/v2/vfs"
	"github.com/cockroachdb/pebble/v2/vfs/errorfs"

	"github.com/stompd/stompd/internal/amqp/wire"
	"github.com/stompd/stompd/internal/config"
	"github.com/stompd/stompd/internal/server"
	peer "github.com/stompd/stompd/internal/testing/amqppeer"
)

// gate holds up the syncs of a store's log while it is shut.
type gate struct {
	mu      sync.Mutex
	opened  chan struct{} // nil unless it is shut
	reached chan struct{}
	broken  atomic.Bool // every sync fails
}

func (g *gate) pass(op errorfs.Op) error {
	g.mu.Lock()
	opened := g.opened
	g.mu.Unlock()
	isSync := op.Kind == errorfs.OpFileSync || op.Kind == errorfs.OpFileSyncData
	if !isSync || !strings.HasSuffix(op.Path, ".log") {
		return nil
	}
	if g.broken.Load() {
		return errorfs.ErrInjected
	}
	if opened != nil {
		select {
		case g.reached <- struct{}{}:
		case <-opened:
		}
		<-opened
	}
	return nil
}

func (g *gate) shut() (open func()) {
	g.mu.Lock()
	defer g.mu.Unlock()
	opened := make(chan struct{})
	g.opened = opened
	return sync.OnceFunc(func() { close(opened) })
}

func startGated(t *testing.T, settings ...string) (b broker, g *gate, stop func()) {
	t.Parallel()
	g = &gate{reached: make(chan struct{})}
	values := map[string]string{"data": "data"}
	for _, setting := range settings {
		name, value, _ := strings.Cut(setting, "=")
		values[name] = value
	}
	cfg, err := config.Embedded(values)
	if err != nil {
		t.Fatal(err)
	}
	s, err := server.New(t.Context(), server.Options{Config: cfg, FS: errorfs.Wrap(vfs.NewMem(), errorfs.InjectorFunc(g.pass))})
	if err != nil {
		t.Fatal(err)
	}
	running, stop := context.WithCancel(t.Context())
	ended := make(chan error, 1)
	go func() { ended <- s.Run(running) }()
	select {
	case addresses := <-s.Listening():
		b = broker{t: t, address: addresses.STOMP}
	case err := <-ended:
		t.Fatal(err)
	}
	t.Cleanup(func() {
		if err := <-ended; err != nil && !g.broken.Load() {
			t.Error(err)
		}
	})
	return b, g, stop
}

func TestNothingIsConfirmedBeforeItsSync(t *testing.T) {
	b, g, _ := startGated(t)
	b.put("in", "settled second", "before a detach")
	w := newWorker(b)
	got := w.in.Drain(2, "settled second", "before a detach")
	// A flow needs no sync, and is written behind any answer that is ready.
	expectSilence := func() {
		t.Helper()
		echo := w.in.Flow(0, false)
		echo.Echo = true
		for range 3 {
			w.Say(echo)
			w.in.ExpectFlow()
		}
	}
	confirm := func(id wire.Serial, request wire.Appender) {
		t.Helper()
		open := g.shut()
		defer open()
		w.Say(request)
		<-g.reached
		expectSilence()
		open()
		w.ExpectAccepted(w.Outcome(id))
	}
	send := w.out.Transfer(peer.Text("m"))
	confirm(send.DeliveryID.Value, send)
	w.send(peer.Text("in a transaction"))
	commit := w.coordinator.Transfer(peer.Discharge(w.tx, false))
	confirm(commit.DeliveryID.Value, commit)
	confirm(got[0].ID, wire.Disposition{Role: wire.Receiver, First: got[0].ID, State: accepted})

	open := g.shut()
	defer open()
	w.Say(got[1].Settle(accepted), wire.Detach{Handle: w.out.Handle, Closed: true})
	<-g.reached
	expectSilence()
	open()
	peer.Expect[wire.Detach](w.Peer)
}

func TestAStoppingBrokerClosesWithoutEndingLinks(t *testing.T) {
	b, _, stop := startGated(t)
	w := newWorker(b)
	stop()
	expectClose(w.Peer, wire.ConnectionForced)
}

func TestACloseIsNoReceiptForAnAckThatTheDiskHasLost(t *testing.T) {
	b, g, _ := startGated(t)
	b.put("q", "m")
	l := b.connect().Attach(peer.From("q"))
	d := l.Drain(1, "m")[0]
	g.broken.Store(true)
	l.Say(d.Settle(accepted), wire.Close{})
	f, err := l.Frames.Next()
	if errors.Is(err, io.EOF) { // a broker without a disk may end before it has said anything
		return
	}
	var answer wire.Close
	l.Check(cmp.Or(err, answer.Decode(f.Body)))
	l.ExpectError(answer.Error, wire.ConnectionForced)
}

func TestACloseIsNoReceiptForASendThatAStoppingBrokerHasDropped(t *testing.T) {
	b, _, stop := startGated(t, "max-length=1")
	b.put("in", "held until the close")
	b.put("out", "fills it")
	w := newWorker(b)
	w.in.Drain(1, "held until the close")
	parked := w.out.Transfer(peer.Text("m"))
	parked.Settled = true
	w.Say(parked, wire.Close{})
	next := b.connect().Attach(peer.From("in"))
	next.Say(next.Flow(1, false))
	next.Receive() // so the broker has read the close
	stop()
	expectClose(w.Peer, wire.ConnectionForced)
}

// holdUp has a send wait for its sync, and with it all later answers, until open is called.
func holdUp(g *gate, l *peer.Link) (open func()) {
	open = g.shut()
	l.T.Cleanup(open)
	l.Say(l.Transfer(peer.Text("m")))
	<-g.reached
	return open
}

func TestCreditIsRefilledOnlyAsMessagesBecomeDurable(t *testing.T) {
	b, g, _ := startGated(t)
	l := b.connect().Attach(peer.To("q"))
	credit := l.ExpectFlow().LinkCredit.Value
	open := holdUp(g, l)
	for range credit / 2 {
		l.Say(l.Transfer(peer.Text("m")))
	}
	echo := l.Flow(0, false)
	echo.Echo = true
	l.Say(echo)
	if left := l.ExpectFlow().LinkCredit.Value; left != credit/2-1 {
		t.Errorf("%d of %d are left", left, credit)
	}
	open()
	l.SkipTo(wire.DescFlow)
}

func TestATransferBeyondOurWindowEndsItsSession(t *testing.T) {
	b, g, _ := startGated(t)
	first := b.connect().Attach(peer.To("q"))
	window := int(first.ExpectFlow().IncomingWindow)
	open := holdUp(g, first) // so that the next session's window cannot be renewed
	first.Channel = 1
	part := first.Transfer(nil)
	part.More = true
	first.Say(wire.Begin{}, peer.To("q"))
	first.Say(slices.Repeat([]wire.Appender{part}, window+1)...)
	first.Channel = 0
	echo := first.Flow(0, false)
	echo.Echo = true
	first.Say(echo)
	first.ExpectFlow()
	open()
	first.ExpectAccepted(first.Outcome(0))
	peer.Expect[wire.Begin](first.Peer)
	peer.Expect[wire.Attach](first.Peer)
	first.ExpectError(peer.Expect[wire.End](first.Peer).Error, wire.WindowViolation)
	first.Put("served")
}
