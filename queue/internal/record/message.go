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
}

const messageDeadLettered = 1

func (m *Message) appendHead(b []byte) []byte {
	b = AppendUints(b, m.Epoch, m.Number, uint64(m.Timestamp), m.Sender, uint64(m.Priority),
		Flag(m.DeadLettered, messageDeadLettered))
	b = AppendBytes(AppendBytes(AppendBytes(b, m.SenderID), m.Topic), m.Group)
	return AppendUints(b, uint64(len(m.Headers)))
}

// Size returns the length of the encoded message.
func (m *Message) Size() int {
	var head [128]byte
	return len(m.appendHead(head[:0])) + len(m.Headers) + len(m.Body)
}

// Append encodes the message.
func (m *Message) Append(b []byte) []byte {
	return append(append(m.appendHead(b), m.Headers...), m.Body...)
}

// Decode sets m from data, with which it then shares memory.
func (m *Message) Decode(data []byte) error {
	d := NewDecoder(data)
	m.Epoch, m.Number, m.Timestamp, m.Sender = d.Uint(), d.Uint(), d.Int(), d.Uint()
	m.Priority, m.DeadLettered = uint8(min(d.Uint(), Priorities-1)), d.Uint()&messageDeadLettered != 0
	m.SenderID, m.Topic, m.Group, m.Headers = d.Bytes(), d.Bytes(), d.Bytes(), d.Bytes()
	m.Body = d.rest[:len(d.rest):len(d.rest)]
	return d.Err()
}

// MessageID returns the Epoch and Number of an encoded message without reading the rest.
func MessageID(data []byte) (epoch, number uint64) {
	d := NewDecoder(data)
	return d.Uint(), d.Uint()
}
