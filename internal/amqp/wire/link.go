package wire

import "math"

// Role says which end of a link is speaking.
type Role bool

// The roles.
const (
	Sender   Role = false
	Receiver Role = true
)

// SenderSettleMode says whether a link's deliveries are settled when they are sent.
type SenderSettleMode uint8

// The modes of a sender. An attach that gives none is read as SendMixed.
const (
	SendUnsettled SenderSettleMode = 0
	SendSettled   SenderSettleMode = 1
	SendMixed     SenderSettleMode = 2
)

// ReceiverSettleMode says whether a receiver settles at once, or only after the sender has.
type ReceiverSettleMode uint8

// The modes of a receiver.
const (
	SettleFirst  ReceiverSettleMode = 0
	SettleSecond ReceiverSettleMode = 1
)

// Attach starts a link. An answer that refuses the link leaves its own terminus nil.
type Attach struct {
	Name                 string
	Handle               uint32
	Role                 Role
	SenderSettleMode     SenderSettleMode
	ReceiverSettleMode   ReceiverSettleMode
	Source               *Source
	Target               *Target
	Coordinator          *Coordinator  // in place of Target, on a link that controls transactions
	Unsettled            Optional[Map] // set, even if empty, when a link is resumed
	IncompleteUnsettled  bool
	InitialDeliveryCount Serial // written only by a Sender
	MaxMessageSize       uint64 // in bytes; 0 for no limit
	OfferedCapabilities  []string
	DesiredCapabilities  []string
	Properties           Map
}

// Decode sets a from the body of a frame.
func (a *Attach) Decode(b []byte) error {
	f := readFields(b, DescAttach)
	*a = Attach{
		Name:               f.mandatory().string("name"),
		Handle:             f.mandatory().uint("handle"),
		Role:               Role(f.mandatory().bool("role")),
		SenderSettleMode:   unsigned(&f, "snd-settle-mode", SendMixed).Or(SendMixed),
		ReceiverSettleMode: unsigned(&f, "rcv-settle-mode", SettleSecond).Value,
	}
	if source := f.encoded("source"); source != nil {
		a.Source = new(Source)
		f.fail("source", a.Source.Decode(source))
	}
	if target := f.encoded("target"); target != nil {
		f.fail("target", a.decodeTarget(target))
	}
	if unsettled := f.next("unsettled"); !unsettled.IsNull() {
		m, err := unsettled.Map()
		f.fail("unsettled", err)
		a.Unsettled = Some(m)
	}
	a.IncompleteUnsettled = f.bool("incomplete-unsettled")
	a.InitialDeliveryCount = f.serial("initial-delivery-count").Value
	a.MaxMessageSize = unsigned[uint64](&f, "max-message-size", math.MaxUint64).Value
	a.OfferedCapabilities = f.symbols("offered-capabilities")
	a.DesiredCapabilities = f.symbols("desired-capabilities")
	a.Properties = f.mapOf("properties")
	return f.err
}

func (a *Attach) decodeTarget(b []byte) error {
	if d, _ := Peek(b); d == DescCoordinator {
		a.Coordinator = new(Coordinator)
		return a.Coordinator.Decode(b)
	}
	a.Target = new(Target)
	return a.Target.Decode(b)
}

// Append appends the encoding of a.
func (a Attach) Append(b []byte) []byte {
	w := writeFields(b, DescAttach)
	w.add(AppendString(w.b, a.Name))
	w.uint(a.Handle)
	w.add(AppendBool(w.b, bool(a.Role)))
	w.add(AppendUbyte(w.b, uint8(a.SenderSettleMode)))
	w.add(AppendUbyte(w.b, uint8(a.ReceiverSettleMode)))
	if a.Source != nil {
		w.add(a.Source.Append(w.b))
	} else {
		w.null()
	}
	switch {
	case a.Coordinator != nil:
		w.add(a.Coordinator.Append(w.b))
	case a.Target != nil:
		w.add(a.Target.Append(w.b))
	default:
		w.null()
	}
	w.addIf(a.Unsettled.Set, a.Unsettled.Value.Append(w.b))
	w.flag(a.IncompleteUnsettled)
	w.serial(Optional[Serial]{a.InitialDeliveryCount, a.Role == Sender})
	w.addIf(a.MaxMessageSize != 0, AppendUlong(w.b, a.MaxMessageSize))
	w.symbols(a.OfferedCapabilities)
	w.symbols(a.DesiredCapabilities)
	w.mapOf(a.Properties)
	return w.end()
}

// Detach ends a link. Unless Closed is set, a durable terminus is kept.
type Detach struct {
	Handle uint32
	Closed bool
	Error  *Error
}

// Decode sets d from the body of a frame.
func (d *Detach) Decode(b []byte) error {
	f := readFields(b, DescDetach)
	*d = Detach{
		Handle: f.mandatory().uint("handle"),
		Closed: f.bool("closed"),
		Error:  f.error("error"),
	}
	return f.err
}

// Append appends the encoding of d.
func (d Detach) Append(b []byte) []byte {
	w := writeFields(b, DescDetach)
	w.uint(d.Handle)
	w.flag(d.Closed)
	w.error(d.Error)
	return w.end()
}
