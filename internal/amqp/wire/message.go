package wire

import "iter"

// A Message is an encoded message, cut into its sections. Each slice is a whole section with its
// descriptor, or nil if the message has none. Joined in this order they give the message back, byte
// for byte. Properties, ApplicationProperties and Body are the bare message, which the
// specification lets nobody change on the way.
//
// Read them with Header.Decode, Properties.Decode, SectionMap and BodyValues. To write a message,
// append its sections in this order: a Header or Properties appends its own descriptor, and any
// other section is a descriptor and then a value, as in AppendBinary(DescData.Append(b), body).
type Message struct {
	Header                []byte
	DeliveryAnnotations   []byte
	Annotations           []byte
	Properties            []byte
	ApplicationProperties []byte
	Body                  []byte // one amqp-value, or any number of data or of amqp-sequence sections
	Footer                []byte

	BodyKind Descriptor // DescData, DescSequence or DescValue; DescUnknown without a body
}

// Split sets m from the payload of a delivery. It checks the order and the type of each section,
// but steps over what is in them. For a message from a peer, call Check too.
func (m *Message) Split(payload []byte) error {
	*m = Message{}
	last := DescUnknown
	start := 0 // of the run of sections that have the descriptor last
	for c := NewCursor(payload); c.More(); {
		offset := len(payload) - len(c.rest)
		d, content := c.Next().Descriptor()
		if c.err != nil {
			return within("message", c.err)
		}
		if err := checkSection(d, last, content); err != nil {
			return err
		}
		if d != last {
			start = offset
		}
		end := len(payload) - len(c.rest)
		*m.section(d) = payload[start:end:end]
		if isBody(d) {
			m.BodyKind = d
		}
		last = d
	}
	return nil
}

func isBody(d Descriptor) bool { return d >= DescData && d <= DescValue }

func checkSection(d, last Descriptor, content Value) error {
	repeats := d == last && (d == DescData || d == DescSequence)
	switch {
	case d < DescHeader || d > DescFooter:
		return malformed("message: found %v where a section should start", d)
	case repeats:
	case isBody(d) && isBody(last):
		return malformed("message: %v follows %v, but a body is one amqp-value, or else all data or all amqp-sequence", d, last)
	case d <= last: // descriptors are numbered in the order of their sections
		return malformed("message: %v follows %v, but sections must come once each and in the order of the specification", d, last)
	}
	wanted := TypeMap
	switch d {
	case DescValue:
		return nil
	case DescHeader, DescProperties, DescSequence:
		wanted = TypeList
	case DescData:
		wanted = TypeBinary
	}
	// Some clients write null for an empty map or for no data.
	if content.Type() != wanted && (wanted == TypeList || !content.IsNull()) {
		return within(d.String(), wrongType(content, wanted.String()))
	}
	return nil
}

func (m *Message) section(d Descriptor) *[]byte {
	switch d {
	case DescHeader:
		return &m.Header
	case DescDeliveryAnnotations:
		return &m.DeliveryAnnotations
	case DescMessageAnnotations:
		return &m.Annotations
	case DescProperties:
		return &m.Properties
	case DescApplicationProperties:
		return &m.ApplicationProperties
	case DescFooter:
		return &m.Footer
	}
	return &m.Body
}

// Check applies Value.Check to what each section holds, the body too.
func (m *Message) Check() error {
	body := m.Body
	if m.BodyKind == DescData { // Split has seen all that there is to see
		body = nil
	}
	for _, sections := range [...][]byte{m.Header, m.DeliveryAnnotations, m.Annotations, m.Properties, m.ApplicationProperties, body, m.Footer} {
		if sections == nil {
			continue
		}
		for c := NewCursor(sections); c.More(); {
			d, content := c.Next().Descriptor()
			if err := content.Check(); err != nil {
				return within(d.String(), err)
			}
		}
	}
	return nil
}

// BodyValues yields what each section of the body holds, and the offset in m.Body at which that
// section ends.
func (m *Message) BodyValues() iter.Seq2[Value, int] {
	return func(yield func(content Value, end int) bool) {
		for c := NewCursor(m.Body); c.More(); {
			_, content := c.Next().Described()
			if !yield(content, len(m.Body)-len(c.rest)) {
				return
			}
		}
	}
}

// SectionMap reads annotations, application-properties or a footer. A nil section is an empty map.
func SectionMap(section []byte) (Map, error) {
	if section == nil {
		return Map{}, nil
	}
	c := NewCursor(section)
	d, content := c.Next().Descriptor()
	if c.err != nil {
		return Map{}, c.err
	}
	m, err := content.Map()
	if err != nil {
		return Map{}, within(d.String(), err)
	}
	return m, nil
}
