package amqppeer

import (
	"cmp"
	"crypto/rand"
	"slices"

	"github.com/stompd/stompd/internal/amqp/wire"
)

// Link is a link that the peer has asked for.
type Link struct {
	*Peer
	Handle uint32
	Answer wire.Attach
	Count  wire.Serial // the delivery-count of a receiver
}

// To returns the attach of a sender. An empty address is the anonymous relay.
func To(address string, capabilities ...string) wire.Attach {
	target := &wire.Target{Terminus: wire.Terminus{Address: address}, Capabilities: capabilities}
	return wire.Attach{Role: wire.Sender, Source: &wire.Source{}, Target: target}
}

// From returns the attach of a receiver.
func From(address string, capabilities ...string) wire.Attach {
	source := &wire.Source{Terminus: wire.Terminus{Address: address}, Capabilities: capabilities}
	return wire.Attach{Role: wire.Receiver, Source: source, Target: &wire.Target{}}
}

func (p *Peer) ask(a wire.Attach) (l *Link, refused bool) {
	p.T.Helper()
	a.Name = cmp.Or(a.Name, rand.Text())
	a.Handle = p.nextHandle
	p.nextHandle++
	p.Say(a)
	l = &Link{Peer: p, Handle: a.Handle, Answer: Expect[wire.Attach](p)}
	if a.Role == wire.Receiver {
		return l, l.Answer.Source == nil
	}
	return l, l.Answer.Target == nil && l.Answer.Coordinator == nil
}

// Attach gives an attach a handle, and a name if it has none, and expects the link to be made.
func (p *Peer) Attach(a wire.Attach) *Link {
	p.T.Helper()
	l, refused := p.ask(a)
	if refused {
		p.T.Fatalf("the link was refused: %v", Expect[wire.Detach](p).Error)
	}
	return l
}

// ExpectRefusal is Attach for a link that must be refused.
func (p *Peer) ExpectRefusal(a wire.Attach, condition string) {
	p.T.Helper()
	l, refused := p.ask(a)
	if !refused {
		p.T.Fatalf("the link was made, want %s", condition)
	}
	l.ExpectDetach(condition)
}

// ExpectDetach expects the broker to end the link, and answers.
func (l *Link) ExpectDetach(condition string) {
	l.T.Helper()
	detach := Expect[wire.Detach](l.Peer)
	l.ExpectError(detach.Error, condition)
	if detach.Handle != l.Handle || !detach.Closed {
		l.T.Fatalf("got %+v, want handle %d to be closed", detach, l.Handle)
	}
	l.Say(wire.Detach{Handle: l.Handle, Closed: true})
}

// Detach ends the link, and returns the error in the answer.
func (l *Link) Detach(closed bool) *wire.Error {
	l.T.Helper()
	l.Say(wire.Detach{Handle: l.Handle, Closed: closed})
	answer := Expect[wire.Detach](l.Peer)
	if answer.Closed != closed {
		l.T.Fatalf("got %+v in answer to closed %v", answer, closed)
	}
	return answer.Error
}

// Text returns a message with a string for its body, after any other sections.
func Text(body string, sections ...[]byte) []byte {
	return wire.AppendString(wire.DescValue.Append(slices.Concat(sections...)), body)
}

// Property returns application-properties with one string.
func Property(name, value string) []byte {
	return wire.Map{}.With(wire.NewString(name), wire.NewString(value)).Append(wire.DescApplicationProperties.Append(nil))
}

// Transfer returns the first frame of the next delivery.
func (l *Link) Transfer(payload []byte) wire.Transfer {
	id := l.NextDeliveryID
	l.NextDeliveryID++
	return wire.Transfer{
		Handle: l.Handle, DeliveryID: wire.Some(id), DeliveryTag: []byte("tag"), MessageFormat: wire.Some[uint32](0), Payload: payload,
	}
}

// Send sends a message, in a transaction if it has an id, and returns its outcome.
func (l *Link) Send(txnID, payload []byte) wire.State {
	l.T.Helper()
	t := l.Transfer(payload)
	t.State.TxnID = txnID
	l.Say(t)
	return l.Outcome(t.DeliveryID.Value)
}

// Outcome expects the settlement of one delivery.
func (p *Peer) Outcome(id wire.Serial) wire.State {
	p.T.Helper()
	d := Expect[wire.Disposition](p)
	if d.First != id || d.Last.Or(id) != id || !d.Settled {
		p.T.Fatalf("got %+v, want delivery %d to be settled", d, id)
	}
	return d.State
}

// ExpectAccepted checks an outcome.
func (p *Peer) ExpectAccepted(outcome wire.State) {
	p.T.Helper()
	if outcome.Kind != wire.Accepted {
		p.T.Fatalf("got %v (%v), want accepted", outcome.Kind, outcome.Cause())
	}
}

// Put sends texts, which must be accepted.
func (l *Link) Put(bodies ...string) {
	l.T.Helper()
	for _, body := range bodies {
		l.ExpectAccepted(l.Send(nil, Text(body)))
	}
}

// SessionFlow returns a flow that renews the window.
func (p *Peer) SessionFlow() wire.Flow {
	return wire.Flow{NextIncomingID: wire.Some(p.Received), IncomingWindow: p.Window, OutgoingWindow: Window}
}

// Flow returns one that gives credit too.
func (l *Link) Flow(credit uint32, drain bool) wire.Flow {
	f := l.SessionFlow()
	f.Handle = wire.Some(l.Handle)
	f.DeliveryCount = wire.Some(l.Count)
	f.LinkCredit = wire.Some(credit)
	f.Drain = drain
	return f
}

// Delivery is a message that has come.
type Delivery struct {
	ID       wire.Serial
	Settled  bool
	Payload  []byte
	Sections wire.Message
	Header   wire.Header
	Body     string
}

// Receive expects a whole message.
func (l *Link) Receive() Delivery {
	l.T.Helper()
	return l.Finish(Expect[wire.Transfer](l.Peer))
}

// Finish reads the rest of a message.
func (l *Link) Finish(first wire.Transfer) Delivery {
	l.T.Helper()
	if first.Handle != l.Handle {
		l.T.Fatalf("a transfer came on handle %d, want %d", first.Handle, l.Handle)
	}
	l.Count++
	d := Delivery{ID: first.DeliveryID.Value, Settled: first.Settled, Payload: first.Payload}
	for t := first; t.More; {
		t = Expect[wire.Transfer](l.Peer)
		d.Payload = append(d.Payload, t.Payload...)
	}
	l.Check(d.Sections.Split(d.Payload))
	l.Check(d.Header.Decode(d.Sections.Header))
	for content := range d.Sections.BodyValues() {
		d.Body += string(content.Bytes())
	}
	return d
}

// Drain asks for up to credit messages, and expects those with the bodies and then the end of the drain.
func (l *Link) Drain(credit uint32, bodies ...string) (got []Delivery) {
	l.T.Helper()
	end := l.Count + wire.Serial(credit)
	l.Say(l.Flow(credit, true))
	for _, body := range bodies {
		d := l.Receive()
		if d.Body != body {
			l.T.Fatalf("message %d is %.40q, want %.40q", len(got), d.Body, body)
		}
		got = append(got, d)
	}
	l.ExpectDrained(end)
	return got
}

// ExpectDrained expects the end of a drain, at a delivery-count.
func (l *Link) ExpectDrained(count wire.Serial) {
	l.T.Helper()
	f := l.ExpectFlow()
	if !f.Drain || f.LinkCredit != wire.Some[uint32](0) || f.DeliveryCount != wire.Some(count) {
		l.T.Fatalf("got %+v, want a drain to end at %d", f, count)
	}
	l.Count = count
}

// ExpectFlow returns the link's next flow.
func (l *Link) ExpectFlow() wire.Flow {
	l.T.Helper()
	for {
		f := Expect[wire.Flow](l.Peer)
		if f.Handle == wire.Some(l.Handle) {
			return f
		}
	}
}

// Settle returns the disposition that settles a delivery.
func (d Delivery) Settle(state wire.State) wire.Disposition {
	return wire.Disposition{Role: wire.Receiver, First: d.ID, Settled: true, State: state}
}

// Coordinator attaches a link for transactions.
func (p *Peer) Coordinator() *Link {
	p.T.Helper()
	return p.Attach(wire.Attach{Role: wire.Sender, Source: &wire.Source{}, Coordinator: &wire.Coordinator{}})
}

// Declare returns the id of a new transaction.
func (l *Link) Declare() []byte {
	l.T.Helper()
	outcome := l.Send(nil, wire.Declare{}.Append(wire.DescValue.Append(nil)))
	if outcome.Kind != wire.Declared {
		l.T.Fatalf("got %v (%v), want declared", outcome.Kind, outcome.Cause())
	}
	return outcome.NewTxnID
}

// Discharge returns the message that ends a transaction.
func Discharge(txnID []byte, fail bool) []byte {
	return wire.Discharge{TxnID: txnID, Fail: fail}.Append(wire.DescValue.Append(nil))
}
