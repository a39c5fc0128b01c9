package wire

import (
	"bytes"
	"slices"
	"strings"
	"testing"
)

const (
	header      = "005370 45 "
	delivery    = "005371 c10100 "
	annotations = "005372 c10502 a30178 41 "
	properties  = "005373 45 "
	application = "005374 c10502 a10178 42 "
	data        = "005375 a00161 "
	sequence    = "005376 c0020141 "
	value       = "005377 a10162 "
	footer      = "005378 c10100 "
)

func sectionsOf(m *Message) [][]byte {
	return [][]byte{m.Header, m.DeliveryAnnotations, m.Annotations, m.Properties, m.ApplicationProperties, m.Body, m.Footer}
}

func TestAnyChoiceOfSectionsIsSplit(t *testing.T) {
	for body, kind := range map[string]Descriptor{data + data: DescData, sequence + sequence: DescSequence, value: DescValue} {
		all := []string{header, delivery, annotations, properties, application, body, footer}
		for choice := range 1 << len(all) {
			want := make([][]byte, len(all))
			for i, section := range all {
				if choice>>i&1 == 1 {
					want[i] = unhex(section)
				}
			}
			var m Message
			err := m.Split(slices.Concat(want...))
			if err != nil || !slices.EqualFunc(sectionsOf(&m), want, bytes.Equal) || (m.BodyKind == kind) != (m.Body != nil) {
				t.Fatalf("%x is split as %x, %v", want, sectionsOf(&m), err)
			}
		}
	}
}

var badMessages = map[string]string{
	properties + header:           "header follows properties",
	header + header:               "header follows header",
	data + application:            "application-properties follows data",
	footer + data:                 "data follows footer",
	value + value:                 "a body is one amqp-value",
	data + sequence:               "a body is one amqp-value",
	sequence + data:               "a body is one amqp-value",
	"a10161":                      "found a value with no known descriptor where a section should start",
	"005310 45":                   "found open where",
	"005375 a10161":               "data: the type is string, but must be binary",
	"005374 45":                   "application-properties: the type is list, but must be map",
	"005370 40":                   "header: the type is null, but must be list",
	"005375 b0 7fffffff 61":       "message: a value of type binary needs 2147483651 bytes",
	"005377 d0 00000004 7fffffff": "amqp-value: a value of type list claims",
	data + "005378 c1020140":      "footer: a map has 1 elements",
	"005377" + strings.Repeat("0044", 32) + "40": "more than 32 levels",
}

func splitAndCheck(m *Message, payload []byte) error {
	if err := m.Split(payload); err != nil {
		return err
	}
	return m.Check()
}

func TestBadMessagesAreRefused(t *testing.T) {
	for form, want := range badMessages {
		wantError(t, splitAndCheck(new(Message), unhex(form)), want)
	}
}

func FuzzMessage(f *testing.F) {
	f.Add(unhex(header + delivery + annotations + properties + application + data + data + footer))
	for form := range badMessages {
		f.Add(unhex(form))
	}
	for _, forms := range encodings {
		f.Add(unhex("005377" + forms[0]))
	}
	for _, sample := range samples {
		f.Add(sample.Append(nil))
	}
	f.Fuzz(func(t *testing.T, payload []byte) {
		var m Message
		if err := splitAndCheck(&m, payload); err != nil {
			wantError(t, err, DecodeError)
			return
		}
		if !bytes.Equal(slices.Concat(sectionsOf(&m)...), payload) {
			t.Fatal("the sections do not add up to the message")
		}
		checkRewriting(t, new(Header), m.Header)
		checkRewriting(t, new(Properties), m.Properties)
		for _, section := range [][]byte{m.DeliveryAnnotations, m.Annotations, m.ApplicationProperties, m.Footer} {
			if _, err := SectionMap(section); err != nil {
				t.Fatalf("a map that passed the check cannot be read: %v", err)
			}
		}
		for content := range m.BodyValues() {
			walk(t, content)
		}
		_, _, _ = m.Command()
	})
}

// walk fails if any cursor within a checked value does.
func walk(t *testing.T, v Value) {
	for v.Type() == TypeDescribed {
		_, v = v.Described()
	}
	if _, _, repeated := v.Repeated(); repeated || v.Type() < TypeList {
		show(v)
		return
	}
	c := v.Elements()
	for c.More() {
		walk(t, c.Next())
	}
	if c.Err() != nil {
		t.Fatalf("a value that passed the check cannot be read: %v", c.Err())
	}
}
