package wire

// Durability says what of a terminus outlasts its link.
type Durability uint32

// The levels of durability.
const (
	DurableNone           Durability = 0
	DurableConfiguration  Durability = 1
	DurableUnsettledState Durability = 2
)

// ExpireNever is the expiry policy of a terminus that outlasts its connection.
const ExpireNever = "never"

// DistributeCopy is the distribution mode of a source that leaves its messages for other links.
const DistributeCopy = "copy"

// Terminus holds the fields with which both a source and a target start.
type Terminus struct {
	Address               string // empty for null
	Durable               Durability
	ExpiryPolicy          string
	TimeoutSeconds        uint32
	Dynamic               bool
	DynamicNodeProperties Map
}

func (f *fieldReader) terminus() Terminus {
	return Terminus{
		Address:               f.string("address"),
		Durable:               unsigned(f, "durable", DurableUnsettledState).Value,
		ExpiryPolicy:          f.string("expiry-policy"),
		TimeoutSeconds:        f.uint("timeout"),
		Dynamic:               f.bool("dynamic"),
		DynamicNodeProperties: f.mapOf("dynamic-node-properties"),
	}
}

func (w *fieldWriter) terminus(t Terminus) {
	w.string(t.Address)
	w.nonZero(uint32(t.Durable))
	w.symbol(t.ExpiryPolicy)
	w.nonZero(t.TimeoutSeconds)
	w.flag(t.Dynamic)
	w.mapOf(t.DynamicNodeProperties)
}

// Source is where a link's messages come from.
type Source struct {
	Terminus
	DistributionMode string
	Filter           Map // tell its filters apart by Value.Descriptor, since their keys vary
	DefaultOutcome   State
	Outcomes         []string // each is a Descriptor.Symbol
	Capabilities     []string
}

// Decode sets s from its encoding.
func (s *Source) Decode(b []byte) error {
	f := readFields(b, DescSource)
	*s = Source{
		Terminus:         f.terminus(),
		DistributionMode: f.string("distribution-mode"),
		Filter:           f.mapOf("filter"),
		DefaultOutcome:   f.state("default-outcome"),
		Outcomes:         f.symbols("outcomes"),
		Capabilities:     f.symbols("capabilities"),
	}
	return f.err
}

// Append appends the encoding of s.
func (s Source) Append(b []byte) []byte {
	w := writeFields(b, DescSource)
	w.terminus(s.Terminus)
	w.symbol(s.DistributionMode)
	w.mapOf(s.Filter)
	w.add(s.DefaultOutcome.Append(w.b))
	w.symbols(s.Outcomes)
	w.symbols(s.Capabilities)
	return w.end()
}

// Target is where a link's messages go.
type Target struct {
	Terminus
	Capabilities []string
}

// Decode sets t from its encoding.
func (t *Target) Decode(b []byte) error {
	f := readFields(b, DescTarget)
	*t = Target{
		Terminus:     f.terminus(),
		Capabilities: f.symbols("capabilities"),
	}
	return f.err
}

// Append appends the encoding of t.
func (t Target) Append(b []byte) []byte {
	w := writeFields(b, DescTarget)
	w.terminus(t.Terminus)
	w.symbols(t.Capabilities)
	return w.end()
}
