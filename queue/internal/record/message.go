package record

// Message is a message as it rests in an entry. Its body comes last and runs to the end.
type Message struct {
	// Epoch and Number are its id, which it keeps when it moves to another queue.
	Epoch, Number uint64
	Timestamp     int64
	Sender        uint64 // the sending client's number within Epoch
	Priority      uint8
	DeadLettered  bool
	SenderID      []byte // the sender's client id, kept only while a topic delays the message
	Topic         []byte
	Group         []byte
	Headers       []byte
	Body          []byte

	// AMQP marks a message that came by that protocol. It needs FormatAMQP, since an older build
	// would ignore the flag. Only such a message keeps the next two fields.
	AMQP       bool
	Properties []byte // its typed properties
	Extra      []byte // whatever else the protocol keeps
}

// The flags of a message.
const (
	messageDeadLettered = 1 << iota
	messageAMQP         // Properties and Extra lie between Headers and Body, each behind its length
)

func (m *Message) appendHead(b []byte) []byte {
	b = AppendUints(b, m.Epoch, m.Number, uint64(m.Timestamp), m.Sender, uint64(m.Priority),
		Flag(m.DeadLettered, messageDeadLettered)|Flag(m.AMQP, messageAMQP))
	b = AppendBytes(AppendBytes(AppendBytes(b, m.SenderID), m.Topic), m.Group)
	return AppendUints(b, uint64(len(m.Headers)))
}

// Size returns the length of the encoded message.
func (m *Message) Size() int {
	var head [128]byte
	size := len(m.appendHead(head[:0])) + len(m.Headers) + len(m.Body)
	if m.AMQP {
		lengths := AppendUints(head[:0], uint64(len(m.Properties)), uint64(len(m.Extra)))
		size += len(lengths) + len(m.Properties) + len(m.Extra)
	}
	return size
}

// Append encodes the message.
func (m *Message) Append(b []byte) []byte {
	b = append(m.appendHead(b), m.Headers...)
	if m.AMQP {
		b = AppendBytes(AppendBytes(b, m.Properties), m.Extra)
	}
	return append(b, m.Body...)
}

// Decode sets m from data, with which it then shares memory.
func (m *Message) Decode(data []byte) error {
	d := NewDecoder(data)
	m.Epoch, m.Number, m.Timestamp, m.Sender = d.Uint(), d.Uint(), d.Int(), d.Uint()
	m.Priority = uint8(min(d.Uint(), Priorities-1))
	flags := d.Uint()
	m.DeadLettered = flags&messageDeadLettered != 0
	m.AMQP = flags&messageAMQP != 0
	m.SenderID, m.Topic, m.Group, m.Headers = d.Bytes(), d.Bytes(), d.Bytes(), d.Bytes()
	m.Properties, m.Extra = nil, nil
	if m.AMQP {
		m.Properties, m.Extra = d.Bytes(), d.Bytes()
	}
	m.Body = d.rest[:len(d.rest):len(d.rest)]
	return d.Err()
}

// MessageID returns the Epoch and Number of an encoded message without reading the rest.
func MessageID(data []byte) (epoch, number uint64) {
	d := NewDecoder(data)
	return d.Uint(), d.Uint()
}
