package amqpconn

import (
	"cmp"
	"crypto/rand"
	"fmt"

	"github.com/stompd/stompd/internal/amqp/wire"
)

// Link carries messages one way. It may be used at once: what is sent on it waits for the broker's credit.
type Link struct {
	// Offered are the broker's capabilities, once the link is Attached.
	Offered []string
	// Position is the last journal-position that a stompd has told on this link.
	Position wire.Optional[uint64]

	c          *Conn
	about      string // for errors
	handle     uint32
	role       wire.Role
	presettled bool        // what it sends gets no answer
	count      wire.Serial // its delivery-count
	credit     uint32
	detaching  bool

	// A receiver's.
	attached bool
	prefetch uint32
	held     uint32 // deliveries that have not been accepted
	draining bool
	arriving bool // a delivery has begun, and has more frames
	id       wire.Serial
	parts    []byte
}

// linkName is unique within a connection.
type linkName struct {
	name string
	role wire.Role // ours
}

// Attach asks for a link. It fills in the handle, and a name if there is none.
func (c *Conn) Attach(a wire.Attach) (*Link, error) {
	if uint64(len(c.links)) > uint64(c.handleMax) {
		return nil, fmt.Errorf("the broker allows only %d links in a session; use fewer queues", len(c.links))
	}
	a.Name = cmp.Or(a.Name, rand.Text())
	a.Handle = uint32(len(c.links))
	l := &Link{c: c, handle: a.Handle, role: a.Role, presettled: a.SenderSettleMode == wire.SendSettled}
	switch {
	case a.Coordinator != nil:
		l.about = "the link for transactions"
	case a.Role == wire.Sender:
		l.about = fmt.Sprintf("the link to %q", a.Target.Address)
	default:
		l.about = fmt.Sprintf("the link from %q", a.Source.Address)
	}
	c.links = append(c.links, l)
	c.unanswered[linkName{a.Name, a.Role}] = l
	say(c, a)
	return l, nil
}

func (c *Conn) handleAttach(body []byte) error {
	var a wire.Attach
	if err := a.Decode(body); err != nil {
		return err
	}
	name := linkName{a.Name, !a.Role}
	l := c.unanswered[name]
	if l == nil {
		return fmt.Errorf("the broker attached the link %.100q, which was not asked for", a.Name)
	}
	delete(c.unanswered, name)
	c.byTheirHandle[a.Handle] = l
	if l.role == wire.Receiver && a.Source == nil || l.role == wire.Sender && a.Target == nil && a.Coordinator == nil {
		return nil // it is refused, and a detach will say why
	}
	l.Offered = a.OfferedCapabilities
	l.notePosition(a.Properties)
	l.attached = true
	if l.role == wire.Receiver {
		l.count = a.InitialDeliveryCount
		l.refill()
	}
	c.event = Event{Kind: Attached, Link: l}
	return nil
}

func (l *Link) notePosition(properties wire.Map) {
	if position, told := properties.Get("journal-position").Uint(); told {
		l.Position = wire.Some(position)
	}
}

func (c *Conn) linkOf(theirHandle uint32) (*Link, error) {
	l := c.byTheirHandle[theirHandle]
	if l == nil {
		return nil, fmt.Errorf("the broker used the handle %d, which no link has", theirHandle)
	}
	return l, nil
}

// Detach closes the link, and waits for the broker's answer. It skips the events that come before that.
func (l *Link) Detach() error {
	say(l.c, wire.Detach{Handle: l.handle, Closed: true})
	l.detaching = true
	_, err := l.c.Await(detached)
	return err
}

func (c *Conn) handleDetach(body []byte) error {
	var d wire.Detach
	if err := d.Decode(body); err != nil {
		return err
	}
	l, err := c.linkOf(d.Handle)
	if err != nil || c.closing && d.Error == nil {
		return err
	}
	if l.detaching && d.Error == nil {
		c.event = Event{Kind: detached, Link: l}
		return nil
	}
	return ended(l.about, d.Error)
}

func (c *Conn) handleFlow(body []byte) error {
	var f wire.Flow
	if err := f.Decode(body); err != nil {
		return err
	}
	c.theirWindow = c.nextOutgoingID.Remaining(f.NextIncomingID.Value, f.IncomingWindow)
	if !f.Handle.Set {
		c.sendWaiting()
		return nil
	}
	l, err := c.linkOf(f.Handle.Value)
	if err != nil {
		return err
	}
	if l.role == wire.Sender {
		l.takeCredit(&f)
		l.notePosition(f.Properties)
	} else if l.draining && f.LinkCredit.Value == 0 {
		l.count = f.DeliveryCount.Or(l.count)
		l.credit = 0
		l.draining = false
		c.event = Event{Kind: Drained, Link: l}
	}
	c.sendWaiting()
	if l.role == wire.Sender && f.Drain {
		l.count += wire.Serial(l.credit)
		l.credit = 0
		l.sayFlow(true)
	} else if f.Echo {
		l.sayFlow(l.draining)
	}
	return nil
}

// sayFlow also renews the session's window.
func (l *Link) sayFlow(drain bool) {
	c := l.c
	say(c, wire.Flow{
		NextIncomingID: wire.Some(c.nextIncomingID), IncomingWindow: window,
		NextOutgoingID: c.nextOutgoingID, OutgoingWindow: window,
		Handle: wire.Some(l.handle), DeliveryCount: wire.Some(l.count), LinkCredit: wire.Some(l.credit), Drain: drain,
	})
}
