package wire

import (
	"fmt"
	"math/rand/v2"
	"reflect"
	"strings"
	"testing"
	"time"

	"github.com/Azure/go-amqp"
)

// The oracle is Azure's go-amqp, which keeps values in interfaces. A generator makes each value
// twice: as that library holds it, and as our appenders write it.
type generator struct{ *rand.Rand }

func (g generator) text() string {
	lengths := []int{0, 1, 5, 253, 254, 255, 256, 1000}
	return strings.Repeat(string(rune('a'+g.IntN(26))), lengths[g.IntN(len(lengths))])
}

// number has any magnitude and either sign, so that every width is met.
func (g generator) number() int64 { return int64(g.Uint64()) >> g.IntN(64) }

func (g generator) value(b []byte, depth int) ([]byte, any) {
	n := g.number()
	s := g.text()
	switch g.IntN(20 - 3*(depth/3)) { // the last three nest
	case 0:
		return AppendNull(b), nil
	case 1:
		return AppendBool(b, n < 0), n < 0
	case 2:
		return AppendUbyte(b, uint8(n)), uint8(n)
	case 3:
		return AppendUshort(b, uint16(n)), uint16(n)
	case 4:
		return AppendUint(b, uint32(n)), uint32(n)
	case 5:
		return AppendUlong(b, uint64(n)), uint64(n)
	case 6:
		return AppendByte(b, int8(n)), int8(n)
	case 7:
		return AppendShort(b, int16(n)), int16(n)
	case 8:
		return AppendInt(b, int32(n)), int32(n)
	case 9:
		return AppendLong(b, n), n
	case 10:
		return AppendFloat(b, float32(n)/3), float32(n) / 3
	case 11:
		return AppendDouble(b, float64(n)/3), float64(n) / 3
	case 12:
		return AppendTimestamp(b, n>>22), time.UnixMilli(n >> 22)
	case 13:
		return AppendUUID(b, [16]byte{byte(n), 15: 1}), amqp.UUID{byte(n), 15: 1}
	case 14:
		return AppendBinary(b, []byte(s)), []byte(s)
	case 15:
		return AppendString(b, s+"é"), s + "é"
	case 16:
		return AppendSymbol(b, s), amqp.Symbol(s)
	case 17:
		return AppendSymbols(b, []string{s, "x"}), []amqp.Symbol{amqp.Symbol(s), "x"}
	case 18:
		return g.list(b, depth+1)
	}
	return g.entries(b, depth+1, AppendString[string])
}

func (g generator) list(b []byte, depth int) ([]byte, []any) {
	start := len(b)
	list := make([]any, g.IntN(5))
	for i := range list {
		b, list[i] = g.value(b, depth)
	}
	return WrapList(b, start, len(list)), list
}

func (g generator) entries(b []byte, depth int, appendKey func([]byte, string) []byte) ([]byte, map[string]any) {
	start := len(b)
	entries := map[string]any{}
	for i := range 1 + g.IntN(4) {
		key := fmt.Sprint("k", i)
		b, entries[key] = g.value(appendKey(b, key), depth)
	}
	return WrapMap(b, start, len(entries)), entries
}

func (g generator) annotations(b []byte, d Descriptor) ([]byte, amqp.Annotations) {
	if g.IntN(2) == 0 {
		return b, nil
	}
	b, entries := g.entries(d.Append(b), 0, AppendSymbol[string])
	all := amqp.Annotations{}
	for key, value := range entries {
		all[key] = value
	}
	return b, all
}

func (g generator) optionalText() []byte {
	if g.IntN(3) == 0 {
		return nil
	}
	return []byte(g.text() + "z")
}

func (g generator) id() Value {
	return ValueOf([][]byte{
		AppendNull(nil), AppendUlong(nil, uint64(g.number())), AppendUUID(nil, [16]byte{1}),
		AppendBinary(nil, []byte(g.text()+"z")), AppendString(nil, g.text()),
	}[g.IntN(5)])
}

func (g generator) message() ([]byte, *amqp.Message) {
	var b []byte
	m := new(amqp.Message)
	if g.IntN(4) > 0 {
		h := Header{g.IntN(2) == 0, Some(uint8(g.IntN(10))), Some(uint32(g.number())), g.IntN(2) == 0, uint32(g.number())}
		b, m.Header = h.Append(b), theirHeader(h)
	}
	b, m.DeliveryAnnotations = g.annotations(b, DescDeliveryAnnotations)
	b, m.Annotations = g.annotations(b, DescMessageAnnotations)
	if g.IntN(4) > 0 {
		p := Properties{
			g.id(), g.optionalText(), g.optionalText(), g.optionalText(), g.optionalText(), g.id(), g.optionalText(), g.optionalText(),
			Optional[int64]{g.Int64N(1 << 42), g.IntN(2) == 0}, Optional[int64]{g.Int64N(1 << 42), g.IntN(2) == 0},
			g.optionalText(), Optional[uint32]{uint32(g.number()), g.IntN(2) == 0}, g.optionalText(),
		}
		b, m.Properties = p.Append(b), theirProperties(p)
	}
	if g.IntN(2) == 0 {
		b, m.ApplicationProperties = g.entries(DescApplicationProperties.Append(b), 3, AppendString[string])
	}
	switch g.IntN(3) {
	case 0:
		b, m.Value = g.value(DescValue.Append(b), 0)
	case 1:
		m.Data = make([][]byte, 1+g.IntN(3))
		for i := range m.Data {
			m.Data[i] = []byte(g.text())
			b = AppendBinary(DescData.Append(b), m.Data[i])
		}
	default:
		m.Sequence = make([][]any, 1+g.IntN(3))
		for i := range m.Sequence {
			b, m.Sequence[i] = g.list(DescSequence.Append(b), 1)
		}
	}
	b, m.Footer = g.annotations(b, DescFooter)
	return b, m
}

func theirHeader(h Header) *amqp.MessageHeader {
	return &amqp.MessageHeader{
		Durable: h.Durable, Priority: h.Priority.Or(DefaultPriority), TTL: time.Duration(h.TTLMs.Value) * time.Millisecond,
		FirstAcquirer: h.FirstAcquirer, DeliveryCount: h.DeliveryCount,
	}
}

func pointerIf[T any](present bool, v T) *T {
	if !present {
		return nil
	}
	return &v
}

func theirProperties(p Properties) *amqp.MessageProperties {
	text := func(b []byte) *string { return pointerIf(b != nil, string(b)) }
	instant := func(ms Optional[int64]) *time.Time { return pointerIf(ms.Set, time.UnixMilli(ms.Value)) }
	return &amqp.MessageProperties{
		MessageID: theirValue(p.MessageID), UserID: p.UserID, To: text(p.To), Subject: text(p.Subject), ReplyTo: text(p.ReplyTo),
		CorrelationID: theirValue(p.CorrelationID), ContentType: text(p.ContentType), ContentEncoding: text(p.ContentEncoding),
		AbsoluteExpiryTime: instant(p.AbsoluteExpiryTime), CreationTime: instant(p.CreationTime), GroupID: text(p.GroupID),
		GroupSequence: pointerIf(p.GroupSequence.Set, p.GroupSequence.Value), ReplyToGroupID: text(p.ReplyToGroupID),
	}
}

func theirValue(v Value) any {
	b, _ := v.Bool()
	u, _ := v.Uint()
	i, _ := v.Int()
	x, _ := v.Float()
	switch v.Type() {
	case TypeUUID:
		return amqp.UUID(v.Bytes())
	case TypeMap:
		m, _ := v.Map()
		return theirMap[string](m)
	case TypeList, TypeArray:
		list := []any{}
		for c := v.Elements(); c.More(); {
			list = append(list, theirValue(c.Next()))
		}
		return list
	}
	return map[Type]any{
		TypeBoolean: b, TypeUbyte: uint8(u), TypeUshort: uint16(u), TypeUint: uint32(u), TypeUlong: u,
		TypeByte: int8(i), TypeShort: int16(i), TypeInt: int32(i), TypeLong: i, TypeFloat: float32(x), TypeDouble: x,
		TypeTimestamp: time.UnixMilli(i), TypeBinary: v.Bytes(), TypeString: string(v.Bytes()), TypeSymbol: amqp.Symbol(v.Bytes()),
	}[v.Type()]
}

func theirMap[K comparable](m Map) map[K]any {
	all := map[K]any{}
	for key, value := range m.All() {
		all[any(string(key.Bytes())).(K)] = theirValue(value)
	}
	return all
}

// theirMessage reads a message with our codec.
func theirMessage(t *testing.T, payload []byte) *amqp.Message {
	must := func(err error) {
		if err != nil {
			t.Fatalf("%x: %v", payload, err)
		}
	}
	entries := func(section []byte) Map {
		m, err := SectionMap(section)
		must(err)
		return m
	}
	var m Message
	var h Header
	var p Properties
	must(splitAndCheck(&m, payload))
	must(h.Decode(m.Header))
	must(p.Decode(m.Properties))
	got := &amqp.Message{
		DeliveryAnnotations: theirMap[any](entries(m.DeliveryAnnotations)), Annotations: theirMap[any](entries(m.Annotations)),
		ApplicationProperties: theirMap[string](entries(m.ApplicationProperties)), Footer: theirMap[any](entries(m.Footer)),
	}
	if m.Header != nil {
		got.Header = theirHeader(h)
	}
	if m.Properties != nil {
		got.Properties = theirProperties(p)
	}
	for content := range m.BodyValues() {
		switch m.BodyKind {
		case DescData:
			got.Data = append(got.Data, content.Bytes())
		case DescSequence:
			got.Sequence = append(got.Sequence, theirValue(content).([]any))
		default:
			got.Value = theirValue(content)
		}
	}
	return got
}

// describe writes out the values and the types of numbers and text in a message. It is blind to what
// only Go tells apart: time zones, the types of slices and maps, and nil from empty.
func describe(v reflect.Value) string {
	if v.Kind() == reflect.Interface || v.Kind() == reflect.Pointer {
		if v.IsNil() {
			return "null"
		}
		return describe(v.Elem())
	}
	parts := map[string]string{} // fmt sorts it
	switch x := v.Interface().(type) {
	case time.Time:
		return fmt.Sprint("time ", x.UnixMilli())
	case []byte:
		return fmt.Sprintf("binary %q", x)
	}
	switch v.Kind() {
	case reflect.Struct:
		for field, value := range v.Fields() {
			if field.IsExported() {
				parts[field.Name] = describe(value)
			}
		}
	case reflect.Map:
		for key, value := range v.Seq2() {
			parts[fmt.Sprint(key)] = describe(value)
		}
	case reflect.Slice:
		for i := range v.Len() {
			parts[fmt.Sprint(i)] = describe(v.Index(i))
		}
	default:
		return fmt.Sprintf("%v %v", v.Type(), v)
	}
	return fmt.Sprint(parts)
}

func TestMessagesAgreeWithGoAMQP(t *testing.T) {
	for seed := range uint64(500) {
		ours, model := generator{rand.New(rand.NewPCG(seed, 0))}.message()
		want := describe(reflect.ValueOf(model))

		var read amqp.Message
		if err := read.UnmarshalBinary(ours); err != nil {
			t.Fatalf("seed %d: go-amqp cannot read ours: %v", seed, err)
		}
		asStrings := strings.NewReplacer("encoding.Symbol", "string").Replace // go-amqp reads a lone symbol as a string
		if got := describe(reflect.ValueOf(read)); asStrings(got) != asStrings(want) {
			t.Fatalf("seed %d: go-amqp reads ours as\n%s\nwant\n%s", seed, got, want)
		}

		theirs, err := model.MarshalBinary()
		if err != nil {
			t.Fatalf("seed %d: %v", seed, err)
		}
		if got := describe(reflect.ValueOf(theirMessage(t, theirs))); got != want {
			t.Fatalf("seed %d: we read go-amqp's as\n%s\nwant\n%s", seed, got, want)
		}
	}
}
