package wire

// SASLMechanisms is the server's first frame.
type SASLMechanisms struct {
	Mechanisms []string
}

// Decode sets s from the body of a frame.
func (s *SASLMechanisms) Decode(b []byte) error {
	f := readFields(b, DescSASLMechanisms)
	s.Mechanisms = f.mandatory().symbols("sasl-server-mechanisms")
	return f.err
}

// Append appends the encoding of s.
func (s SASLMechanisms) Append(b []byte) []byte {
	w := writeFields(b, DescSASLMechanisms)
	w.add(AppendSymbols(w.b, s.Mechanisms))
	return w.end()
}

// SASLInit is the client's choice of a mechanism.
type SASLInit struct {
	Mechanism       string
	InitialResponse []byte // nil for none, which is not the same as an empty one
	Hostname        string
}

// Decode sets s from the body of a frame.
func (s *SASLInit) Decode(b []byte) error {
	f := readFields(b, DescSASLInit)
	*s = SASLInit{
		Mechanism:       f.mandatory().string("mechanism"),
		InitialResponse: f.binary("initial-response"),
		Hostname:        f.string("hostname"),
	}
	return f.err
}

// Append appends the encoding of s.
func (s SASLInit) Append(b []byte) []byte {
	w := writeFields(b, DescSASLInit)
	w.add(AppendSymbol(w.b, s.Mechanism))
	w.binary(s.InitialResponse)
	w.string(s.Hostname)
	return w.end()
}

// SASLChallenge asks the client for more.
type SASLChallenge struct {
	Challenge []byte
}

// Decode sets s from the body of a frame.
func (s *SASLChallenge) Decode(b []byte) error {
	f := readFields(b, DescSASLChallenge)
	s.Challenge = f.mandatory().binary("challenge")
	return f.err
}

// Append appends the encoding of s.
func (s SASLChallenge) Append(b []byte) []byte {
	w := writeFields(b, DescSASLChallenge)
	w.add(AppendBinary(w.b, s.Challenge))
	return w.end()
}

// SASLResponse answers a challenge.
type SASLResponse struct {
	Response []byte
}

// Decode sets s from the body of a frame.
func (s *SASLResponse) Decode(b []byte) error {
	f := readFields(b, DescSASLResponse)
	s.Response = f.mandatory().binary("response")
	return f.err
}

// Append appends the encoding of s.
func (s SASLResponse) Append(b []byte) []byte {
	w := writeFields(b, DescSASLResponse)
	w.add(AppendBinary(w.b, s.Response))
	return w.end()
}

// SASLCode is the result of a login.
type SASLCode uint8

// The results of a login.
const (
	SASLOK              SASLCode = 0
	SASLAuth            SASLCode = 1 // the credentials are wrong
	SASLSystemTemporary SASLCode = 4
)

// SASLOutcome ends the exchange.
type SASLOutcome struct {
	Code           SASLCode
	AdditionalData []byte
}

// Decode sets s from the body of a frame.
func (s *SASLOutcome) Decode(b []byte) error {
	f := readFields(b, DescSASLOutcome)
	*s = SASLOutcome{
		Code:           unsigned(f.mandatory(), "code", SASLSystemTemporary).Value,
		AdditionalData: f.binary("additional-data"),
	}
	return f.err
}

// Append appends the encoding of s.
func (s SASLOutcome) Append(b []byte) []byte {
	w := writeFields(b, DescSASLOutcome)
	w.add(AppendUbyte(w.b, uint8(s.Code)))
	w.binary(s.AdditionalData)
	return w.end()
}
