package wire

import (
	"bytes"
	"math"
	"reflect"
	"slices"
	"strings"
	"testing"
)

type codec interface {
	Appender
	Decode(b []byte) error
}

var (
	someMap   = Map{}.With(NewSymbol("k"), NewDescribed(DescSelectorFilter, NewString("a = 1")))
	someError = &Error{NotFound, "no such queue", someMap}
	someEnd   = Terminus{"orders", DurableUnsettledState, ExpireNever, 9, true, someMap}
)

// samples has each composite with every field set, and some with none.
var samples = []codec{
	&Open{"c", "h", Some[uint32](512), Some[uint16](0), 30000, []string{"en"}, []string{"de"}, []string{"a", "b"}, []string{"c"}, someMap},
	&Open{},
	&Begin{Some[uint16](0), math.MaxUint32, 2, 3, Some[uint32](0), []string{"a"}, []string{"b"}, someMap},
	&Begin{},
	&Attach{
		"n", 1, Sender, SendSettled, SettleSecond,
		&Source{someEnd, DistributeCopy, someMap, State{Kind: Modified, DeliveryFailed: true}, []string{DescAccepted.Symbol()}, []string{"topic"}},
		&Target{someEnd, []string{"queue"}}, nil, Some(someMap), true, 7, 1 << 40, []string{"a"}, []string{"b"}, someMap,
	},
	&Attach{Source: &Source{}, Coordinator: &Coordinator{[]string{LocalTransactions}}, Unsettled: Some(Map{})},
	&Attach{Role: Receiver, Target: &Target{}},
	&Flow{Some[Serial](1), 2, 3, 4, Some[uint32](5), Some[Serial](6), Some[uint32](0), Some[uint32](8), true, true, someMap},
	&Flow{},
	&Transfer{1, Some[Serial](0), []byte{}, Some[uint32](0), true, true, Some(SettleSecond), State{TxnID: []byte("t")}, true, true, true, []byte("payload")},
	&Transfer{Payload: []byte{}},
	&Disposition{Receiver, 1, Some[Serial](2), true, State{Kind: Accepted, TxnID: []byte("t")}, true},
	&Disposition{State: Reject(someError)},
	&Disposition{},
	&Detach{1, true, someError}, &Detach{},
	&End{someError}, &End{},
	&Close{someError}, &Close{},
	&State{}, &State{Kind: Accepted}, &State{Kind: Released}, &State{Kind: Rejected},
	&State{Kind: Modified, UndeliverableHere: true, MessageAnnotations: someMap},
	&State{Kind: Received, SectionNumber: 1, SectionOffset: 1 << 40},
	&State{Kind: Declared, NewTxnID: []byte("t")},
	&Declare{NewString("xid")}, &Declare{},
	&Discharge{[]byte("t"), true},
	&SASLMechanisms{[]string{"PLAIN", "ANONYMOUS"}},
	&SASLInit{"PLAIN", []byte("\x00u\x00p"), "h"}, &SASLInit{"EXTERNAL", []byte{}, ""}, &SASLInit{Mechanism: "ANONYMOUS"},
	&SASLChallenge{[]byte{}}, &SASLResponse{[]byte("r")},
	&SASLOutcome{SASLSystemTemporary, []byte("d")}, &SASLOutcome{},
	&Header{true, Some[uint8](0), Some[uint32](5), true, 2}, &Header{},
	&Properties{
		NewString("id"), []byte("u"), []byte("to"), []byte{}, []byte("r"), NewString("c"), []byte("t"), []byte("e"),
		Some[int64](1), Some[int64](-2), []byte("g"), Some[uint32](0), []byte("rg"),
	},
	&Properties{},
}

// blank returns a new zero value of the same type.
func blank(like codec) codec { return reflect.New(reflect.TypeOf(like).Elem()).Interface().(codec) }

func TestCompositesComeBackAsTheyWereWritten(t *testing.T) {
	// One struct of each type is used throughout, so a field that Decode fails to reset shows.
	reused := map[reflect.Type]codec{}
	for _, want := range samples {
		got := reused[reflect.TypeOf(want)]
		if got == nil {
			got = blank(want)
			reused[reflect.TypeOf(want)] = got
		}
		encoded := want.Append([]byte("before"))[len("before"):]
		if err := got.Decode(encoded); err != nil || !reflect.DeepEqual(got, want) {
			t.Errorf("%T: %v\n got %+v\nwant %+v", want, err, got, want)
		}
		if err := checkFirst(encoded); err != nil {
			t.Errorf("%T: %v", want, err)
		}
	}
}

// These are worked out from the field lists of the specification. They cover what the oracle lacks.
func TestEncodingsOfTransactions(t *testing.T) {
	for want, c := range map[string]Appender{
		"005330 c00701 e00401a3 0178":       Coordinator{[]string{"x"}},
		"005331 45":                         Declare{},
		"005332 c00502 a00107 42":           Discharge{TxnID: []byte{7}},
		"005333 c00401 a00107":              State{Kind: Declared, NewTxnID: []byte{7}},
		"005334 c00401 a00107":              State{TxnID: []byte{7}},
		"005334 c00802 a00107 005324 45":    State{TxnID: []byte{7}, Kind: Accepted},
		"005323 c00502 5201 5302":           State{Kind: Received, SectionNumber: 1, SectionOffset: 2},
		"005325 c00a01 00531d c00401a30178": Reject(&Error{Condition: "x"}),
	} {
		if got := c.Append(nil); !bytes.Equal(got, unhex(want)) {
			t.Errorf("%+v is %x, want %s", c, got, want)
		}
	}
}

func symbolic(d Descriptor, rest string) []byte {
	return append(AppendSymbol([]byte{codeDescribed}, d.Symbol()), unhex(rest)...)
}

func TestOtherSpellingsOfAComposite(t *testing.T) {
	for _, c := range []struct {
		encoded []byte
		want    codec
	}{
		{unhex("00 800000000000000016 d0 0000000b 00000002 7000000001 5601"), &Detach{Handle: 1, Closed: true}},
		{symbolic(DescDetach, "c0 03 01 5201"), &Detach{Handle: 1}},
		{unhex("005316 c0 07 05 5201 40 40 41 41"), &Detach{Handle: 1}}, // fields of a later version
		{unhex("005317 c0 01 00"), &End{}},
		{unhex("005340 c0 04 01 a30158"), &SASLMechanisms{[]string{"X"}}},
		{unhex("005340 c0 10 01 f0 0000000a 00000001 b3 00000001 58"), &SASLMechanisms{[]string{"X"}}},
		{unhex("005312 c0 05 03 a100 43 41"), &Attach{Role: Receiver, SenderSettleMode: SendMixed}},
		{symbolic(DescAccepted, "45"), &State{Kind: Accepted}},
		{unhex("00531d c0 08 02 a30178 a10261c3"), &Error{Condition: "x", Description: "a?"}},
	} {
		got := blank(c.want)
		if err := got.Decode(c.encoded); err != nil || !reflect.DeepEqual(got, c.want) {
			t.Errorf("%x is %+v, %v; want %+v", c.encoded, got, err, c.want)
		}
	}
	for d := range symbols {
		if got, err := Peek(symbolic(d, "45")); got != d || err != nil {
			t.Errorf("%s is read as %v, %v", d.Symbol(), got, err)
		}
	}
}

func TestErrorsNameTheFieldAndTheCause(t *testing.T) {
	for _, c := range []struct {
		into    codec
		encoded []byte
		want    string
	}{
		{&Open{}, nil, "amqp:decode-error: open: the bytes end"},
		{&Open{}, unhex("005310 45"), "amqp:invalid-field: open.container-id: it is mandatory"},
		{&Open{}, unhex("005311 45"), "open: found begin in its place"},
		{&Open{}, unhex("005310 40"), "open: the type is null, but must be list"},
		{&Open{}, unhex("005310 c00401 a101ff"), "open.container-id: it is not UTF-8"},
		{&Open{}, Open{MaxFrameSize: Some[uint32](511)}.Append(nil), "open.max-frame-size: it is 511, but must be at least 512"},
		{&Open{}, Open{DesiredCapabilities: make([]string, 257)}.Append(nil), "open.desired-capabilities: it has 257 symbols"},
		{&Flow{}, unhex("005313 c00402 40 a100"), "flow.incoming-window: the type is string, but must be an unsigned number"},
		{&Flow{}, unhex("005313 c00402 40 7000"), "flow.incoming-window: a value of type uint needs 4 bytes"},
		{&Flow{}, unhex("005313 d0 00000004 ffffffff"), "flow: a value of type list claims 4294967295 elements"},
		{&Detach{}, unhex("005316 c00a01 800000000100000000"), "detach.handle: it is 4294967296, but may be at most 4294967295"},
		{&Attach{}, Attach{SenderSettleMode: 3}.Append(nil), "attach.snd-settle-mode: it is 3, but may be at most 2"},
		{&Attach{}, Attach{Source: &Source{Terminus: Terminus{Durable: 3}}}.Append(nil), "attach.source: source.durable: it is 3"},
		{&Attach{}, Attach{Properties: Map{1, unhex("40 c00201ff")}}.Append(nil), "attach.properties: 0xff is not"},
		{&Transfer{}, Transfer{DeliveryTag: make([]byte, 33)}.Append(nil), "transfer.delivery-tag: it has 33 bytes"},
		{&State{}, unhex("005334 c00702 a000 005334 45"), "transactional-state.outcome: found transactional-state"},
		{&State{}, unhex("005399 45"), "found descriptor 0x99"},
		{&SASLMechanisms{}, unhex("005340 c00b01 f000000005ffffffff40"), "sasl-server-mechanisms: a value of type array claims"},
	} {
		wantError(t, c.into.Decode(c.encoded), c.want)
	}
}

func TestTheCauseOfARejection(t *testing.T) {
	if got := Reject(someError).Cause(); !reflect.DeepEqual(got, someError) {
		t.Errorf("got %+v", got)
	}
	if got := (State{Kind: Rejected}).Cause(); got != nil {
		t.Errorf("got %+v", got)
	}
	var s State
	if err := s.Decode(unhex("005325 c00501 00531d45")); err != nil || s.Kind != Rejected {
		t.Fatal(s, err)
	}
	wantError(t, s.Cause(), "error.condition: it is mandatory")
}

func TestCommandsToACoordinator(t *testing.T) {
	var m Message
	command := symbolic(DescDischarge, "c00401 a00107")
	if err := m.Split(slices.Concat(Header{}.Append(nil), symbolic(DescValue, ""), command)); err != nil {
		t.Fatal(err)
	}
	d, encoded, err := m.Command()
	if d != DescDischarge || !bytes.Equal(encoded, command) || err != nil {
		t.Errorf("got %v, %x, %v", d, encoded, err)
	}
	for _, other := range []string{"", "005377 40", "005377 005324 45", "005375 a000"} {
		if err := m.Split(unhex(other)); err != nil {
			t.Fatal(err)
		}
		_, _, err := m.Command()
		wantError(t, err, "a declare or a discharge")
	}
}

func TestTheBusyPerformativesDoNotAllocate(t *testing.T) {
	buffer := make([]byte, 0, 4096)
	rejection := Reject(&Error{Condition: "x", Description: strings.Repeat("long", 100)})
	var failure error
	keep := func(err error) {
		if err != nil {
			failure = err
		}
	}
	tag := []byte("tag")
	allocations := testing.AllocsPerRun(10, func() {
		transfer := Transfer{DeliveryID: Some[Serial](1000), DeliveryTag: tag, State: State{TxnID: tag}}
		b, _ := AppendTransfer(buffer, 1, &transfer, 1000, 512)
		_, err := Peek(b[frameHeaderBytes:])
		keep(err)
		keep(transfer.Decode(b[frameHeaderBytes:]))
		keep(transfer.Decode(AppendFrame(buffer[1000:1000], 1, transfer)[frameHeaderBytes:]))

		flow := Flow{Handle: Some[uint32](1), LinkCredit: Some[uint32](1000), Drain: true, Properties: someMap}
		keep(flow.Decode(AppendFrame(buffer, 1, flow)[frameHeaderBytes:]))

		for _, state := range []State{{Kind: Accepted, TxnID: tag}, {Kind: Modified, MessageAnnotations: someMap}, rejection} {
			disposition := Disposition{Settled: true, State: state}
			keep(disposition.Decode(AppendFrame(buffer, 1, disposition)[frameHeaderBytes:]))
		}
	})
	if allocations != 0 || failure != nil {
		t.Errorf("%v allocations; error %v", allocations, failure)
	}
}
