package amqp

import (
	"math"
	"slices"

	"github.com/stompd/stompd/internal/amqp/wire"
	"github.com/stompd/stompd/internal/frontend"
	"github.com/stompd/stompd/queue"
)

const (
	product        = "stompd"
	soleConnection = "sole-connection-for-container"
)

var connectionCapabilities = []string{soleConnection, "ANONYMOUS-RELAY", "DELAYED_DELIVERY", "SHARED-SUBS"}

// open reads the client's open, and makes it a client of the engine.
func (h *handshake) open() (*connection, error) {
	body, err := h.next(wire.FrameAMQP)
	if err != nil {
		return nil, err
	}
	h.conn.EndHandshake()
	traceFrame(h.conn.Trace(), true, wire.Frame{Body: body})
	var theirs wire.Open
	if err := theirs.Decode(body); err != nil {
		return nil, err
	}
	if h.conn.User() == nil { // without SASL there is at most a certificate
		if err := h.logIn("", nil); err != nil {
			return nil, err
		}
	}
	if refusal := h.config.checkName("the container-id", len(theirs.ContainerID)); refusal != nil {
		return nil, refusal
	}
	sole := slices.Contains(theirs.DesiredCapabilities, soleConnection)
	giveUpID, refusal := h.clientIDs.claim(h.conn.Engine(), theirs.ContainerID, sole)
	if refusal != nil {
		return nil, refusal
	}
	h.conn.Connect(frontend.Peer{Protocol: "amqp", Version: "1.0", Login: h.login, ClientID: theirs.ContainerID}, h.config.IdleTimeout)
	h.frames.MaxFrameBytes = maxFrameBytes
	c := newConnection(h, &theirs, giveUpID)
	c.out = wire.AppendFrame(c.out, 0, h.ourOpen())
	return c, nil
}

// ourOpen has no failover-server-list, since a backup relays and our names may be wrong behind NAT.
// It has no queue-prefix or topic-prefix, which Qpid JMS would put before names that have another.
func (h *handshake) ourOpen() wire.Open {
	var properties wire.Map
	properties = properties.With(wire.NewSymbol("product"), wire.NewString(product))
	properties = properties.With(wire.NewSymbol("version"), wire.NewString(h.config.Version))
	properties = properties.With(wire.NewSymbol("connection-id"), wire.NewString(h.conn.ID()))
	return wire.Open{
		ContainerID:         product,
		MaxFrameSize:        wire.Some[uint32](maxFrameBytes),
		ChannelMax:          wire.Some[uint16](maxSessions - 1),
		IdleTimeoutMs:       uint32(min(h.config.IdleTimeout.Milliseconds()/2, math.MaxInt32)),
		OfferedCapabilities: connectionCapabilities,
		Properties:          properties,
	}
}

// appendFailedOpen appends the two frames that refuse a connection.
func appendFailedOpen(b []byte, refusal *queue.Error) []byte {
	yes := wire.ValueOf(wire.AppendBool(nil, true))
	failed := wire.Map{}.With(wire.NewSymbol("amqp:connection-establishment-failed"), yes)
	b = wire.AppendFrame(b, 0, wire.Open{ContainerID: product, Properties: failed})
	return wire.AppendFrame(b, 0, wire.Close{Error: toWire(refusal, wire.MinMaxFrameSize)})
}
