package amqp_test

import (
	"bytes"
	"math"
	"strconv"
	"strings"
	"testing"

	"github.com/stompd/stompd/internal/admin/api"
	"github.com/stompd/stompd/internal/amqp/wire"
	peer "github.com/stompd/stompd/internal/testing/amqppeer"
)

func TestAMessageArrivesByteForByte(t *testing.T) {
	b := start(t)
	p := b.connect()
	bare := peer.Text("hello", wire.Properties{Subject: []byte("s")}.Append(nil), peer.Property("region", "EU"))
	header := wire.Header{Durable: true, DeliveryCount: 7}.Append(nil)
	p.ExpectAccepted(p.Attach(peer.To("q")).Send(nil, append(header, bare...)))
	d := b.expectQueue("q", "hello")[0]
	if !bytes.Equal(d.Payload[len(d.Sections.Header):], bare) || !d.Header.Durable || d.Header.DeliveryCount != 0 {
		t.Errorf("got %q, want a new header and %q", d.Payload, bare)
	}
}

func TestLinksInterleaveTheirFramesAndLaterOnesOmitTheID(t *testing.T) {
	b := start(t)
	p := b.connect()
	one, two := p.Attach(peer.To("q")), p.Attach(peer.To("q"))
	first, second := peer.Text("first"), peer.Text("second")
	startOne, startTwo := one.Transfer(first[:4]), two.Transfer(second[:4])
	startOne.More, startTwo.More = true, true
	endTwo := startTwo // repeats its id
	endTwo.More, endTwo.Payload = false, second[4:]
	p.Say(startOne, startTwo, endTwo, wire.Transfer{Handle: one.Handle, Payload: first[4:], Settled: true})
	p.ExpectAccepted(p.Outcome(1))
	p.Sync() // and none for the one that its last frame settled
	b.expectQueue("q", "second", "first")
}

func TestAnAbortedDeliveryUsesItsCreditAndLeavesNothing(t *testing.T) {
	b := start(t)
	l := b.connect().Attach(peer.To("q"))
	credit := l.ExpectFlow().LinkCredit.Value
	begun := l.Transfer(peer.Text("aborted"))
	begun.More = true
	l.Say(begun, wire.Transfer{Handle: l.Handle, Aborted: true})
	l.Put("whole")
	echo := l.Flow(0, false)
	echo.Echo = true
	l.Say(echo)
	if f := l.ExpectFlow(); f.DeliveryCount.Value != 2 || f.LinkCredit.Value != credit-2 || f.Echo {
		t.Errorf("got %+v after two deliveries", f)
	}
	b.expectQueue("q", "whole")
}

func TestAPeersNumbersWrap(t *testing.T) {
	b := start(t)
	p := peer.Dial(t, b.address)
	p.NextDeliveryID = math.MaxUint32 - 1
	p.Start(wire.Open{})
	attach := peer.To("q")
	attach.InitialDeliveryCount = math.MaxUint32
	l := p.Attach(attach)
	l.Put("0", "1", "2", "3")
	echo := l.Flow(0, false)
	echo.Echo = true
	l.Say(echo)
	if f := l.ExpectFlow(); f.DeliveryCount.Value != 3 || f.NextIncomingID.Value != 2 {
		t.Errorf("got %+v", f)
	}
	b.expectQueue("q", "0", "1", "2", "3")
}

func TestOurWindowIsRenewedWithinOneMessage(t *testing.T) {
	b := start(t)
	l := b.connect().Attach(peer.To("q"))
	window := int(l.ExpectFlow().IncomingWindow)
	body := strings.Repeat("x", window+100)
	payload := peer.Text(body)
	frames := []wire.Appender{}
	next := l.Transfer(nil)
	for i := range payload {
		next.Payload, next.More = payload[i:i+1], i+1 < len(payload)
		frames = append(frames, next)
		next = wire.Transfer{Handle: l.Handle}
	}
	l.Say(frames[:window]...)
	if f := peer.Expect[wire.Flow](l.Peer); f.Handle.Set || int(f.NextIncomingID.Value)+int(f.IncomingWindow) < len(frames) {
		t.Fatalf("got %+v, want the session's window to be renewed", f)
	}
	l.Say(frames[window:]...)
	l.ExpectAccepted(l.Outcome(0))
	b.expectQueue("q", body)
}

func TestABadMessageFailsOnlyItsDelivery(t *testing.T) {
	b := start(t, "max-body-size=1000", "max-duplicate-id-size=4")
	l := b.connect().Attach(peer.To("q"))
	deep := wire.AppendNull(nil)
	for range 100 {
		deep = wire.WrapList(deep, 0, 1)
	}
	for _, c := range []struct {
		payload   []byte
		condition string
	}{
		{[]byte("no sections"), wire.DecodeError},
		{append(peer.Text("body"), peer.Property("out of", "order")...), wire.DecodeError},
		{append(wire.DescValue.Append(nil), deep...), wire.DecodeError},
		{append(wire.DescValue.Append(nil), 0xd0, 0, 0, 0, 4, 0xff, 0xff, 0xff, 0xff), wire.DecodeError}, // four billion elements
		{append(wire.DescData.Append(nil), 0xb0, 0xff, 0xff, 0xff, 0xff), wire.DecodeError},              // four GiB
		{append(wire.DescValue.Append(nil), 0xc1, 2, 1, 0x40), wire.DecodeError},                         // a key without a value
		{peer.Text(strings.Repeat("x", 1001)), wire.MessageSizeExceeded},
		{peer.Text(strings.Repeat("x", 200_000)), wire.MessageSizeExceeded},
		{peer.Text("x", peer.Property("_AMQ_DUPL_ID", "12345")), wire.ResourceLimitExceeded},
	} {
		l.ExpectError(l.Outcome(sendInFrames(l, c.payload, 30_000)).Cause(), c.condition)
	}
	batched := l.Transfer(peer.Text("x"))
	batched.MessageFormat.Value = 0x80013700
	l.Say(batched)
	l.ExpectError(l.Outcome(batched.DeliveryID.Value).Cause(), wire.NotImplemented)
	resumed := l.Transfer(nil)
	resumed.Resume = true
	l.Say(resumed)
	l.ExpectError(l.Outcome(resumed.DeliveryID.Value).Cause(), wire.NotImplemented)
	l.Put(strings.Repeat("x", 1000))
	b.expectQueue("q", strings.Repeat("x", 1000))
}

func TestABadTransferFailsOnlyItsLink(t *testing.T) {
	b := start(t, "max-body-size=1000")
	p := b.connect()
	other := p.Attach(peer.To("q"))

	l := p.Attach(peer.To("q"))
	settled := l.Transfer([]byte("no sections"))
	settled.Settled = true
	l.Say(settled)
	l.ExpectDetach(wire.DecodeError)

	l = p.Attach(peer.To("q"))
	l.Say(wire.Transfer{Handle: l.Handle, Payload: peer.Text("no id")}, l.Transfer(peer.Text("after its detach")))
	l.ExpectDetach(wire.InvalidField)

	l = p.Attach(peer.To("q"))
	endless := l.Transfer(nil)
	endless.More = true
	for range 1000 {
		l.Say(endless)
	}
	l.ExpectDetach(wire.MessageSizeExceeded)

	l = p.Attach(peer.From("q"))
	l.Say(l.Transfer(peer.Text("the wrong way")))
	l.ExpectDetach(wire.IllegalState)

	other.Put("good")
	b.expectQueue("q", "good")
}

func TestDuplicatesAreAcceptedAndDropped(t *testing.T) {
	withID := func(body, id string, more ...[]byte) []byte {
		return peer.Text(body, append([][]byte{wire.Properties{MessageID: wire.NewString(id)}.Append(nil)}, more...)...)
	}
	for setting, want := range map[bool][]string{false: {"a", "b", "c"}, true: {"a", "c"}} {
		t.Run(strconv.FormatBool(setting), func(t *testing.T) {
			b := start(t, "amqp-message-id-is-duplicate-id="+strconv.FormatBool(setting))
			l := b.connect().Attach(peer.To("q"))
			l.ExpectAccepted(l.Send(nil, withID("a", "ID:1")))
			l.ExpectAccepted(l.Send(nil, withID("b", "ID:1")))
			l.ExpectAccepted(l.Send(nil, withID("c", "ID:1", peer.Property("_AMQ_DUPL_ID", "own"))))
			l.ExpectAccepted(l.Send(nil, withID("d", "ID:2", peer.Property("_AMQ_DUPL_ID", "own"))))
			b.expectQueue("q", want...)
		})
	}
}

func TestAMessageThatIsSentBackAsItCameIsNoDuplicateOnce(t *testing.T) {
	for name, id := range map[string][]byte{
		"a duplicate id": peer.Property("_AMQ_DUPL_ID", "1"),
		"a message-id":   wire.Properties{MessageID: wire.NewString("1")}.Append(nil),
	} {
		t.Run(name, func(t *testing.T) {
			p := start(t, "amqp-message-id-is-duplicate-id=true").connect()
			producer, consumer := p.Attach(peer.To("q")), p.Attach(peer.From("q"))
			original := peer.Text("job", id)
			p.ExpectAccepted(producer.Send(nil, original))
			d := consumer.Drain(5, "job")[0]
			p.ExpectAccepted(producer.Send(nil, original))
			consumer.Drain(5)
			p.ExpectAccepted(producer.Send(nil, d.Payload))
			p.ExpectAccepted(producer.Send(nil, d.Payload))
			p.Say(d.Settle(accepted))
			consumer.Drain(5, "job")
		})
	}
}

func TestAFullQueueHoldsUpOnlyItsLink(t *testing.T) {
	b := start(t, "max-length=1")
	p := b.connect()
	full, other := p.Attach(peer.To("q")), p.Attach(peer.To("other"))
	consumer := b.connect().Attach(peer.From("q"))
	full.Put("0")
	p.Say(full.Transfer(peer.Text("1")), full.Transfer(peer.Text("2")))
	other.Put("passes")
	for i := range 2 {
		consumer.Drain(1, strconv.Itoa(i))
		p.ExpectAccepted(p.Outcome(wire.Serial(i + 1)))
	}
	consumer.Drain(5, "2")
}

func TestAParkedLinkGetsNoCreditAndMayNotExceedIt(t *testing.T) {
	b := start(t, "max-length=1")
	b.put("q", "fills it")
	l := b.connect().Attach(peer.To("q"))
	var frames []wire.Appender
	for range l.ExpectFlow().LinkCredit.Value {
		frames = append(frames, l.Transfer(peer.Text(strings.Repeat("x", 2000))))
	}
	l.Say(frames...)
	if f := l.ExpectFlow(); f.LinkCredit.Value != 0 {
		t.Errorf("got %+v, want the credit to be taken back", f)
	}
	l.Say(l.Transfer(peer.Text("one too many")))
	l.ExpectDetach(wire.TransferLimitExceeded)
}

func TestACloseWaitsForParkedSendsOrSaysThatTheyAreLost(t *testing.T) {
	b := start(t, "max-length=1", "block-timeout=500ms")
	b.put("q", "0")
	sendAndClose := func(body string) *peer.Peer {
		l := b.connect().Attach(peer.To("q"))
		settled := l.Transfer(peer.Text(body))
		settled.Settled = true
		l.Say(settled)
		l.Sync()
		l.Say(wire.Close{})
		return l.Peer
	}
	p := sendAndClose("lost")
	p.ExpectError(peer.Expect[wire.Close](p).Error, wire.ResourceLimitExceeded)

	consumer := b.connect().Attach(peer.From("q"))
	p = sendAndClose("kept")
	consumer.Drain(1, "0")
	p.ExpectError(peer.Expect[wire.Close](p).Error, "")
	consumer.Drain(5, "kept")
}

func TestACloseTellsOfAParkedSendThatWasRefusedAfterItsDetach(t *testing.T) {
	b := start(t, "max-length=1")
	b.expectQueue("/topic/t::s")
	l := b.connect().Attach(peer.To("/topic/t::s"))
	l.Put("fills it")
	settled := l.Transfer(peer.Text("lost"))
	settled.Settled = true
	l.Say(settled)
	l.ExpectError(l.Detach(true), "")
	b.call(api.DeleteRoute.Path, `{"destination":"/subscription/address/t/s"}`)
	l.Say(wire.Close{})
	expectClose(l.Peer, wire.NotFound)
}

func TestAQueueThatRefusesRejects(t *testing.T) {
	b := start(t, "max-length=1", "when-full=refuse")
	l := b.connect().Attach(peer.To("q"))
	l.Put("0")
	cause := l.Send(nil, peer.Text("1")).Cause()
	l.ExpectError(cause, wire.ResourceLimitExceeded)
	if code := cause.Info.Get("error-code").Bytes(); string(code) != "queue-full" {
		t.Errorf("the error-code is %q", code)
	}
}
