package wire

// The capabilities of the broker's coordinator.
const (
	LocalTransactions   = "amqp:local-transactions"
	MultiTxnsPerSession = "amqp:multi-txns-per-ssn"
	MultiSessionsPerTxn = "amqp:multi-ssns-per-txn"
)

// Coordinator is the target of a link that controls transactions. The body of each message on that
// link is an amqp-value that holds a Declare or a Discharge. Read it with Message.Command, and write
// it as Declare{}.Append(DescValue.Append(b)).
type Coordinator struct {
	Capabilities []string
}

// Decode sets c from its encoding.
func (c *Coordinator) Decode(b []byte) error {
	f := readFields(b, DescCoordinator)
	c.Capabilities = f.symbols("capabilities")
	return f.err
}

// Append appends the encoding of c.
func (c Coordinator) Append(b []byte) []byte {
	w := writeFields(b, DescCoordinator)
	w.symbols(c.Capabilities)
	return w.end()
}

// Command returns which of DescDeclare and DescDischarge a message to a coordinator holds, and the
// bytes to decode it from.
func (m *Message) Command() (Descriptor, []byte, error) {
	if m.BodyKind == DescValue {
		_, encoded, _ := cutValue(m.Body[1:]) // what follows the section's descriptor
		if d, _ := Peek(encoded); d == DescDeclare || d == DescDischarge {
			return d, encoded, nil
		}
	}
	return DescUnknown, nil, malformed("a message to a coordinator must have an amqp-value that holds a declare or a discharge")
}

// Declare asks for a new transaction.
type Declare struct {
	GlobalID Value // null unless the transaction is distributed
}

// Decode sets d from its encoding.
func (d *Declare) Decode(b []byte) error {
	f := readFields(b, DescDeclare)
	d.GlobalID = f.value("global-id")
	return f.err
}

// Append appends the encoding of d.
func (d Declare) Append(b []byte) []byte {
	w := writeFields(b, DescDeclare)
	w.add(d.GlobalID.Append(w.b))
	return w.end()
}

// Discharge commits a transaction, or with Fail rolls it back.
type Discharge struct {
	TxnID []byte
	Fail  bool
}

// Decode sets d from its encoding.
func (d *Discharge) Decode(b []byte) error {
	f := readFields(b, DescDischarge)
	*d = Discharge{
		TxnID: f.mandatory().tag("txn-id", maxTxnIDBytes),
		Fail:  f.bool("fail"),
	}
	return f.err
}

// Append appends the encoding of d.
func (d Discharge) Append(b []byte) []byte {
	w := writeFields(b, DescDischarge)
	w.add(AppendBinary(w.b, d.TxnID))
	w.add(AppendBool(w.b, d.Fail)) // the specification gives it no default
	return w.end()
}
