package message

import (
	"encoding/hex"
	"math"
	"reflect"
	"slices"
	"strings"
	"testing"
)

// storedValues pins the stored format. Add rows, but never change one.
var storedValues = []struct {
	value        Value
	stored, text string
}{
	{Value{}, "0000", ""},
	{Value{Type: TypeBoolean, Bool: true}, "010101", "true"},
	{Value{Type: TypeBoolean}, "010100", "false"},
	{Value{Type: TypeInt8, Int: -128}, "0202ff01", "-128"},
	{Value{Type: TypeInt16, Int: 1}, "030102", "1"},
	{Value{Type: TypeInt32, Int: -1}, "040101", "-1"},
	{Value{Type: TypeInt64, Int: math.MinInt64}, "050affffffffffffffffff01", "-9223372036854775808"},
	{Value{Type: TypeUint8, Uint: 255}, "0602ff01", "255"},
	{Value{Type: TypeUint16}, "070100", "0"},
	{Value{Type: TypeUint32, Uint: 1}, "080101", "1"},
	{Value{Type: TypeUint64, Uint: math.MaxUint64}, "090affffffffffffffffff01", "18446744073709551615"},
	{Value{Type: TypeFloat, Float: float64(float32(1.1))}, "0a043f8ccccd", "1.1"},
	{Value{Type: TypeDouble, Float: 2097152}, "0b084140000000000000", "2097152"},
	{Value{Type: TypeDouble, Float: 1e100}, "0b0854b249ad2594c37d", "1e+100"},
	{Value{Type: TypeString, Bytes: []byte("é")}, "0c02c3a9", "é"},
	{Value{Type: TypeBinary, Bytes: []byte{0, 255}}, "0d0200ff", "AP8="},
	{Value{Type: TypeTimestamp, Int: 64}, "0e028001", "64"},
	{Value{Type: TypeUUID, Bytes: []byte("0123456789abcdef")}, "0f1030313233343536373839616263646566", "30313233-3435-3637-3839-616263646566"},
	{Value{Type: TypeSymbol, Bytes: []byte("s")}, "100173", "s"},
	{Value{Type: TypeOther, Bytes: []byte("[]")}, "11025b5d", "[]"},
}

func text(s string) Value { return Value{Type: TypeString, Bytes: []byte(s)} }

func TestTheStoredFormOfEachType(t *testing.T) {
	for _, c := range storedValues {
		p := Properties{}.AppendField(FieldSubject, c.value).Append([]byte("n"), c.value)
		if got, want := hex.EncodeToString(p), "06"+c.stored+"00016e"+c.stored; got != want {
			t.Errorf("%v is stored as %s, want %s", c.value.Type, got, want)
		}
		want := []Property{{FieldSubject, nil, c.value}, {NoField, []byte("n"), c.value}}
		if got := slices.Collect(p.All()); !reflect.DeepEqual(got, want) {
			t.Errorf("%v is read as %+v", c.value.Type, got)
		}
		if got := string(c.value.AppendText(nil)); got != c.text {
			t.Errorf("%v as text is %q, want %q", c.value.Type, got, c.text)
		}
	}
}

func TestTheStoredNumbersOfFieldsAndForms(t *testing.T) {
	fields := []Field{
		NoField, FieldBody, FieldDurable, FieldPriority, FieldMessageID, FieldCorrelationID, FieldSubject, FieldReplyTo,
		FieldContentType, FieldContentEncoding, FieldCreationTime, FieldGroupID, FieldGroupSequence, FieldUserID,
	}
	for number, f := range fields {
		if int(f) != number {
			t.Errorf("field %d is now %d", number, f)
		}
	}
	if got := []BodyForm{BodyNone, BodyText, BodyBytes, BodyEncoded}; !slices.Equal(got, []BodyForm{0, 1, 2, 3}) {
		t.Errorf("the forms are now %v", got)
	}
}

func TestLookUps(t *testing.T) {
	long := strings.Repeat("n", 200)
	p := Properties{99, 99, 1, 7} // a field and a type of a later version
	p = p.Append([]byte("type"), text("own")).AppendField(FieldSubject, text("field"))
	p = p.Append([]byte("type"), text("again")).Append([]byte(long), text(long))
	got := []Value{p.Get("type"), p.Field(FieldSubject), p.Get(long), p.Get(""), p.Field(FieldUserID), p.Field(99)}
	want := []Value{text("own"), text("field"), text(long), {}, {}, {Type: TypeOther}}
	if !reflect.DeepEqual(got, want) {
		t.Errorf("got %+v", got)
	}
	found := 0
	allocations := testing.AllocsPerRun(10, func() {
		found += len(p.Get(long).Bytes)
		for range p.All() {
			found++
		}
	})
	if allocations != 0 {
		t.Errorf("reading allocates %v times", allocations)
	}
}

func TestHeadersOfProperties(t *testing.T) {
	p := Properties{}.AppendBodyLayout(BodyLayout{Form: BodyText}).
		AppendField(FieldMessageID, text("ID:1")).AppendField(FieldCreationTime, Value{Type: TypeTimestamp, Int: 1})
	for _, name := range []string{"a\nb", "", "message-id", "content-length", "ack\x00", BodyHeader} {
		p = p.Append([]byte(name), text("x"))
	}
	p = p.Append([]byte("null"), Value{})
	want := "amqp-message-id:ID\\c1\na\\nb:x\ncontent-type:text/plain;charset=utf-8\n"
	if got := string(p.AppendHeaders(nil)); got != want {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestBodyLayout(t *testing.T) {
	stored := []byte("..ab...cd.")
	layout := BodyLayout{Form: BodyBytes}
	layout.Add(2, 4)
	if one := layout.Join(stored); string(one) != "ab" || &one[0] != &stored[2] {
		t.Errorf("one span gives %q, or a copy", one)
	}
	layout.Add(5, 5)
	layout.Add(7, 9)
	p := Properties{}.AppendBodyLayout(layout)
	if got := hex.EncodeToString(p); got != "010d050202020302" {
		t.Errorf("it is stored as %s", got)
	}
	if got := p.BodyLayout().Join(stored); string(got) != "abcd" || string(stored) != "..ab...cd." {
		t.Errorf("got %q from %q", got, stored)
	}
}

// Damaged bytes are read without a panic, and what is read from them can be stored again.
func FuzzProperties(f *testing.F) {
	for _, c := range storedValues {
		p := Properties{}.AppendField(FieldBody, c.value).Append([]byte("n"), c.value)
		f.Add([]byte(p))
		f.Add([]byte(p[:len(p)-1]))
	}
	f.Fuzz(func(t *testing.T, stored []byte) {
		p := Properties(stored)
		var again Properties
		for property := range p.All() {
			if property.Field == NoField {
				again = again.Append(property.Name, property.Value)
			} else {
				again = again.AppendField(property.Field, property.Value)
			}
		}
		if got, want := string(again.AppendHeaders(nil)), string(p.AppendHeaders(nil)); got != want {
			t.Fatalf("got %q, want %q", got, want)
		}
		if body := p.BodyLayout().Join(stored); len(body) > len(stored) {
			t.Fatalf("a body of %d bytes lies in %d", len(body), len(stored))
		}
	})
}
