package wire

import "math"

// DefaultPriority is the priority of a message whose header gives none.
const DefaultPriority = 4

// Header is the section that tells how a message is to be delivered.
type Header struct {
	Durable       bool
	Priority      Optional[uint8] // DefaultPriority if not set
	TTLMs         Optional[uint32]
	FirstAcquirer bool
	DeliveryCount uint32 // how many earlier deliveries have failed
}

// Decode sets h from its section, which may be nil.
func (h *Header) Decode(section []byte) error {
	if section == nil {
		*h = Header{}
		return nil
	}
	f := readFields(section, DescHeader)
	*h = Header{
		Durable:       f.bool("durable"),
		Priority:      unsigned[uint8](&f, "priority", math.MaxUint8),
		TTLMs:         f.optionalUint("ttl"),
		FirstAcquirer: f.bool("first-acquirer"),
		DeliveryCount: f.uint("delivery-count"),
	}
	return f.err
}

// Append appends the section.
func (h Header) Append(b []byte) []byte {
	w := writeFields(b, DescHeader)
	w.flag(h.Durable)
	w.addIf(h.Priority.Set, AppendUbyte(w.b, h.Priority.Value))
	w.optionalUint(h.TTLMs)
	w.flag(h.FirstAcquirer)
	w.nonZero(h.DeliveryCount)
	return w.end()
}

// Properties is the section of a message's standard properties. Its text is read in place, and is
// not checked for UTF-8. A nil slice is null.
type Properties struct {
	MessageID          Value // null, ulong, uuid, binary or string
	UserID             []byte
	To                 []byte
	Subject            []byte
	ReplyTo            []byte
	CorrelationID      Value // as MessageID
	ContentType        []byte
	ContentEncoding    []byte
	AbsoluteExpiryTime Optional[int64] // epoch ms
	CreationTime       Optional[int64]
	GroupID            []byte
	GroupSequence      Optional[uint32]
	ReplyToGroupID     []byte
}

// Decode sets p from its section, which may be nil. An id of any type is let through.
func (p *Properties) Decode(section []byte) error {
	if section == nil {
		*p = Properties{}
		return nil
	}
	f := readFields(section, DescProperties)
	*p = Properties{
		MessageID:          f.value("message-id"),
		UserID:             f.binary("user-id"),
		To:                 f.text("to"),
		Subject:            f.text("subject"),
		ReplyTo:            f.text("reply-to"),
		CorrelationID:      f.value("correlation-id"),
		ContentType:        f.text("content-type"),
		ContentEncoding:    f.text("content-encoding"),
		AbsoluteExpiryTime: f.timestamp("absolute-expiry-time"),
		CreationTime:       f.timestamp("creation-time"),
		GroupID:            f.text("group-id"),
		GroupSequence:      f.optionalUint("group-sequence"),
		ReplyToGroupID:     f.text("reply-to-group-id"),
	}
	return f.err
}

// Append appends the section.
func (p Properties) Append(b []byte) []byte {
	w := writeFields(b, DescProperties)
	w.add(p.MessageID.Append(w.b))
	w.binary(p.UserID)
	w.addIf(p.To != nil, AppendString(w.b, p.To))
	w.addIf(p.Subject != nil, AppendString(w.b, p.Subject))
	w.addIf(p.ReplyTo != nil, AppendString(w.b, p.ReplyTo))
	w.add(p.CorrelationID.Append(w.b))
	w.addIf(p.ContentType != nil, AppendSymbol(w.b, p.ContentType))
	w.addIf(p.ContentEncoding != nil, AppendSymbol(w.b, p.ContentEncoding))
	w.timestamp(p.AbsoluteExpiryTime)
	w.timestamp(p.CreationTime)
	w.addIf(p.GroupID != nil, AppendString(w.b, p.GroupID))
	w.optionalUint(p.GroupSequence)
	w.addIf(p.ReplyToGroupID != nil, AppendString(w.b, p.ReplyToGroupID))
	return w.end()
}
