package selector

import (
	"math"
	"slices"
	"strings"
	"testing"

	"github.com/stompd/stompd/internal/message"
)

func str(s string) message.Value { return message.Value{Type: message.TypeString, Bytes: []byte(s)} }

func typedSample() message.Properties {
	var p message.Properties
	for id, v := range map[message.Field]message.Value{
		message.FieldDurable:       {Type: message.TypeBoolean, Bool: true},
		message.FieldPriority:      {Type: message.TypeUint8, Uint: 200},
		message.FieldMessageID:     str("ID:1"),
		message.FieldCorrelationID: str("7"),
		message.FieldSubject:       str("order"),
		message.FieldReplyTo:       str("/queue/r"),
		message.FieldContentType:   str("text/plain"),
		message.FieldCreationTime:  {Type: message.TypeTimestamp, Int: 1234},
		message.FieldGroupID:       str("g"),
		message.FieldGroupSequence: {Type: message.TypeUint32, Uint: 3},
		message.FieldUserID:        str("ann"),
	} {
		p = p.AppendField(id, v)
	}
	for name, v := range map[string]message.Value{
		"color": str("red"), "digits": str("10"), "word": str("true"), "app-name": str("a"), "JMSXUserID": str("forged"),
		"symbol": {Type: message.TypeSymbol, Bytes: []byte("red")},
		"paid":   {Type: message.TypeBoolean, Bool: true},
		"late":   {Type: message.TypeBoolean},
		"tiny":   {Type: message.TypeInt8, Int: 127},
		"n":      {Type: message.TypeInt32, Int: 10},
		"most":   {Type: message.TypeInt32, Int: math.MaxInt32},
		"big":    {Type: message.TypeInt64, Int: 1<<53 + 1},
		"u":      {Type: message.TypeUint32, Uint: math.MaxUint32},
		"huge":   {Type: message.TypeUint64, Uint: math.MaxUint64},
		"f":      {Type: message.TypeFloat, Float: 1.1},
		"d":      {Type: message.TypeDouble, Float: 1.1},
		"nan":    {Type: message.TypeDouble, Float: math.NaN()},
		"at":     {Type: message.TypeTimestamp, Int: 5},
		"bytes":  {Type: message.TypeBinary, Bytes: []byte("red")},
		"none":   {},
	} {
		p = p.Append([]byte(name), v)
	}
	return p
}

var brokerHeaders = textMessage{"expires": "99", "message-id": "m1", "priority": "9", "timestamp": "1", "dead-letter-reason": "expired"}

var typedVerdicts = map[truth][]string{
	yes: {
		// Like types.
		"color = 'red'", "symbol = color", "color > 'blue'", "paid", "paid <> late", "n = 10", "n = 10.0", "at = 5", "u = 4294967295",
		"big = 9007199254740993", "big > 9007199254740992", "huge > 9223372036854775807 / 2",
		"n BETWEEN 10 AND 10.5", "n NOT BETWEEN 11 AND 12", "color IN ('red')", "n IN (1, 10)", "color LIKE 'r%'",
		"none IS NULL", "gone IS NULL", "bytes IS NOT NULL", "paid OR gone", "gone OR paid", "paid AND NOT late",
		// Java's arithmetic.
		"n / 4 = 2", "10 / 4 = 2", "-n / 4 = -2", "-n % 4 = -2", "n / 4.0 = 2.5", "n / 4f = 2.5", "n / 4d = 2.5", "n / 0xF = 0", "d % 1 < .11", "n - 3 * 2 = 4",
		"tiny + tiny = 254", "most + 1 < 0", "most + 1L > 0", "most + big > 0", "u + 1 > u", "-(most + 1) < 0",
		"9223372036854775807 + 1 < 0", "-9223372036854775808 / -1 < 0",
		"f = 1.1f", "d = 1.1", "f <> d", "f * 3 = 3.3000002f", "16777217 = 16777216f", "d / 0 > 1e308", "nan <> nan", "nan IS NOT NULL",
		// Names.
		"JMSMessageID = 'ID:1'", "JMSCorrelationID = '7'", "JMSType = 'order'", "JMSTimestamp = 1234", "JMSPriority = 9",
		"JMSDeliveryMode = 'PERSISTENT'", "JMSXGroupID = 'g'", "JMSXGroupSeq = 3", "JMSXUserID = 'ann'", "JMSExpiration = 99",
		"JMSReplyTo = '/queue/r'", "AMQPriority = 9", "AMQDurable = 'DURABLE'", "AMQGroupID = 'g'",
		`"content-type" = 'text/plain'`, `"message-id" = 'm1'`, `"dead-letter-reason" = 'expired'`, `"app-name" = 'a'`,
		"type IS NULL", "priority IS NULL", "timestamp IS NULL", "expires IS NULL", "persistent IS NULL",
	},
	no: {
		"digits = 10", "digits <> 10", "digits > 1", "n = '10'", "n <> '10'", "n = digits", "'10' = 10", "JMSCorrelationID = 7",
		"word = TRUE", "paid = 'true'", "paid = 1", "paid > late", "bytes = 'red'", "bytes = bytes", "bytes LIKE '%'",
		"digits IN (10)", "n IN ('10')", "n + 1 IN ('11')", "paid IN ('')", "n LIKE '%'", "digits BETWEEN 1 AND 20", "digits NOT BETWEEN 1 AND 2",
		"n / 4 = 2.5", "f = 1.1", "nan = nan", "nan < 1", "nan >= 1", "late AND gone", "gone AND late", "late OR late",
	},
	unknown: {
		"word", "n", "none = 1", "gone <> 'x'", "digits + 1 = 11", "-digits = -10", "n / 0 = 1", "n % 0 = 1",
		"gone IN ('a')", "gone LIKE '%'", "gone BETWEEN 1 AND 2", "paid AND gone", "gone AND paid", "word OR late",
	},
}

func mustMatchTyped(t *testing.T, text string, m Message, p message.Properties, want bool) {
	t.Helper()
	s, err := Parse(text)
	if err != nil {
		t.Errorf("%s: %v", text, err)
	} else if s.MatchesTyped(m, p) != want {
		t.Errorf("%s: matches is %v", text, !want)
	}
}

func TestTypedVerdicts(t *testing.T) {
	p := typedSample()
	for want, texts := range typedVerdicts {
		for _, text := range texts {
			mustMatchTyped(t, text, brokerHeaders, p, want == yes)
			mustMatchTyped(t, "NOT ("+text+")", brokerHeaders, p, want == no)
		}
	}
}

func TestDefaultsOfATypedMessage(t *testing.T) {
	mustMatchTyped(t, "JMSPriority = 4 AND JMSTimestamp = 0 AND JMSExpiration = 0 AND JMSDeliveryMode = 'NON_PERSISTENT'"+
		" AND JMSMessageID IS NULL AND JMSCorrelationID IS NULL AND JMSType IS NULL AND JMSXGroupID IS NULL",
		textMessage{"message-id": "m1", "timestamp": "1"}, nil, true)
}

func FuzzTypedSelector(f *testing.F) {
	for _, text := range slices.Concat(typedVerdicts[yes], typedVerdicts[no], typedVerdicts[unknown]) {
		f.Add(text, []byte(message.Properties{}.Append([]byte("n"), str("10"))))
	}
	sample := typedSample()
	f.Fuzz(func(t *testing.T, text string, first []byte) {
		s, err := Parse(text)
		if err != nil {
			return
		}
		p := append(message.Properties(slices.Clip(first)), sample...)
		matches := s.MatchesTyped(brokerHeaders, p)
		for wrapper, want := range map[string]bool{"NOT NOT (?)": matches, "(?) AND NOT (?)": false, "(?) OR (?)": matches} {
			wrapped, err := Parse(strings.ReplaceAll(wrapper, "?", text))
			if err == nil && wrapped.MatchesTyped(brokerHeaders, p) != want {
				t.Fatalf("%s is not %v", wrapper, want)
			}
		}
	})
}
