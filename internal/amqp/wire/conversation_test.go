package wire

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"net"
	"reflect"
	"testing"
	"time"

	"github.com/Azure/go-amqp"
)

// A script plays the server's side of a connection.
type script struct {
	t    *testing.T
	conn net.Conn
	*Reader
}

func (s script) must(err error) {
	s.t.Helper()
	if err != nil {
		s.t.Fatal(err)
	}
}

func (s script) write(b []byte) {
	s.t.Helper()
	_, err := s.conn.Write(b)
	s.must(err)
}

func (s script) send(p Appender) { s.write(AppendFrame(nil, 0, p)) }

func (s script) exchangeHeaders(want ProtocolHeader) {
	h, err := s.ProtocolHeader()
	s.must(err)
	s.same(h, want)
	s.write(h[:])
}

func (s script) read(into codec) {
	s.t.Helper()
	f, err := s.Next()
	s.must(err)
	s.must(into.Decode(bytes.Clone(f.Body)))
}

func (s script) same(got, want any) {
	s.t.Helper()
	if !reflect.DeepEqual(got, want) {
		s.t.Fatalf("got %+v, want %+v", got, want)
	}
}

var largeBody = bytes.Repeat([]byte("0123456789"), 200)

// converse is the client: it has a large message rejected, receives one, and returns it.
func converse(ctx context.Context, socket net.Conn) error {
	conn, err := amqp.NewConn(ctx, socket, &amqp.ConnOptions{
		ContainerID: "client", HostName: "host", MaxFrameSize: 600, MaxSessions: 9, SASLType: amqp.SASLTypePlain("u", "p"),
	})
	if err != nil {
		return err
	}
	defer conn.Close()
	session, err := conn.NewSession(ctx, nil)
	if err != nil {
		return err
	}
	sender, err := session.NewSender(ctx, "in", &amqp.SenderOptions{TargetCapabilities: []string{"queue"}})
	if err != nil {
		return err
	}
	err = sender.Send(ctx, amqp.NewMessage(largeBody), nil)
	if e, ok := errors.AsType[*amqp.Error](err); !ok || e.Condition != amqp.ErrCondNotFound || e.Description != "gone" {
		return errors.Join(errors.New("the send was not rejected as it should be"), err)
	}
	receiver, err := session.NewReceiver(ctx, "out", &amqp.ReceiverOptions{
		Credit: 5, Filters: []amqp.LinkFilter{amqp.NewSelectorFilter("a = 1")},
		SourceDurability: amqp.DurabilityUnsettledState, SourceExpiryPolicy: amqp.ExpiryPolicyNever, SourceCapabilities: []string{"topic", "shared"},
	})
	if err != nil {
		return err
	}
	m, err := receiver.Receive(ctx, nil)
	if err != nil {
		return err
	}
	got := fmt.Sprintln(conn.Properties()["product"], sender.MaxMessageSize(), receiver.LinkSourceFilterValue("apache.org:selector-filter:string"), bytes.Equal(m.GetData(), largeBody))
	if got != "stompd 5000 a = 1 true\n" {
		return fmt.Errorf("the client sees %s", got)
	}
	err = receiver.ModifyMessage(ctx, m, &amqp.ModifyMessageOptions{UndeliverableHere: true})
	return errors.Join(err, receiver.Close(ctx), session.Close(ctx), conn.Close())
}

// go-amqp keeps its frames to itself, so the way to compare performatives with it is to talk to it.
func TestPerformativesAgreeWithGoAMQP(t *testing.T) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	defer listener.Close()
	s := script{t: t}
	client, err := net.Dial("tcp", listener.Addr().String())
	s.must(err)
	s.conn, err = listener.Accept()
	s.must(err)
	defer s.conn.Close()
	s.must(s.conn.SetDeadline(time.Now().Add(30 * time.Second)))
	s.Reader = NewReader(s.conn, 512)
	done := make(chan error, 1)
	go func() { done <- converse(t.Context(), client) }()

	s.start()
	s.rejectAMessage()
	s.deliverAMessage()
	s.read(new(End))
	s.send(End{})
	s.read(new(Close))
	s.send(Close{})
	s.must(<-done)
}

func (s script) start() {
	s.exchangeHeaders(HeaderSASL)
	s.write(AppendSASLFrame(nil, SASLMechanisms{[]string{"ANONYMOUS", "PLAIN"}}))
	var init SASLInit
	s.read(&init)
	s.same(init, SASLInit{Mechanism: "PLAIN", InitialResponse: []byte("\x00u\x00p")})
	s.write(AppendSASLFrame(nil, SASLOutcome{Code: SASLOK}))

	s.exchangeHeaders(HeaderAMQP)
	var open Open
	s.read(&open)
	s.same(open, Open{ContainerID: "client", Hostname: "host", MaxFrameSize: Some[uint32](600), ChannelMax: Some[uint16](9), IdleTimeoutMs: 30000})
	s.send(Open{ContainerID: "server", MaxFrameSize: Some[uint32](512), Properties: Map{}.With(NewSymbol("product"), NewString("stompd"))})
	s.read(new(Begin))
	s.send(Begin{RemoteChannel: Some[uint16](0), IncomingWindow: 100, OutgoingWindow: 100})
}

func (s script) rejectAMessage() {
	var attach Attach
	s.read(&attach)
	s.same(attach.Role, Sender)
	s.same(attach.Target.Address, "in")
	s.same(attach.Target.Capabilities, []string{"queue"})
	attach.Role = Receiver
	attach.MaxMessageSize = 5000
	s.send(attach)
	s.send(Flow{NextIncomingID: Some[Serial](0), IncomingWindow: 100, Handle: Some(attach.Handle), DeliveryCount: Some[Serial](0), LinkCredit: Some[uint32](1)})

	var first Transfer
	s.read(&first)
	payload := first.Payload
	for next := first; next.More; {
		s.read(&next)
		payload = append(payload, next.Payload...)
	}
	s.same(payload, AppendBinary(DescData.Append(nil), largeBody))
	s.send(Disposition{Role: Receiver, First: first.DeliveryID.Value, Settled: true, State: Reject(Errorf(NotFound, "gone"))})
}

func (s script) deliverAMessage() {
	var attach Attach
	s.read(&attach)
	s.same(attach.Source.Terminus, Terminus{Address: "out", Durable: DurableUnsettledState, ExpiryPolicy: ExpireNever})
	s.same(attach.Source.Capabilities, []string{"topic", "shared"})
	d, selector := attach.Source.Filter.Get(DescSelectorFilter.Symbol()).Descriptor()
	s.same(d, DescSelectorFilter)
	s.same(show(selector), `string "a = 1"`)
	attach.Role = Sender
	s.send(attach)
	var flow Flow
	s.read(&flow)
	s.same(flow.LinkCredit, Some[uint32](5))

	transfer := Transfer{Handle: attach.Handle, DeliveryID: Some[Serial](0), DeliveryTag: []byte("t"), MessageFormat: Some[uint32](0)}
	for unsent := AppendBinary(DescData.Append(nil), largeBody); len(unsent) > 0; {
		b, n := AppendTransfer(nil, 0, &transfer, len(unsent), 512)
		s.write(append(b, unsent[:n]...))
		unsent = unsent[n:]
	}
	var disposition Disposition
	s.read(&disposition)
	s.same(disposition, Disposition{Role: Receiver, Settled: true, State: State{Kind: Modified, UndeliverableHere: true}})

	var detach Detach
	s.read(&detach)
	s.same(detach, Detach{Handle: attach.Handle, Closed: true})
	s.send(detach)
}
