package amqp

import (
	"time"

	"github.com/stompd/stompd/internal/address"
	"github.com/stompd/stompd/internal/frontend"
	"github.com/stompd/stompd/queue"
)

// Config holds the settings. Comments give their names.
type Config struct {
	Version string // of the broker

	IdleTimeout            time.Duration // amqp-idle-timeout; 0 is off
	MessageIDIsDuplicateID bool          // amqp-message-id-is-duplicate-id
	BlockTimeout           time.Duration // block-timeout

	ConnectBytes     int // max-connect-size: a frame up to the open
	BodyBytes        int // max-body-size
	DestinationBytes int // max-destination-size, which bounds other names too
	DuplicateIDBytes int // max-duplicate-id-size
	SelectorBytes    int // max-selector-size
	Subscriptions    int // max-subscriptions

	Spelling address.Spelling // default-routing-type, anycast-prefix, multicast-prefix
	// RoutingOverridesDialect says that default-routing-type was given, and so holds in every dialect.
	RoutingOverridesDialect bool
}

// The limits that are no settings.
const (
	maxFrameBytes = 64 << 10
	maxSessions   = 4096
	// maxOtherLinks is how many links a connection may have besides those of max-subscriptions.
	maxOtherLinks = 10_000
	// maxHeadBytes bounds the annotations and properties of a message.
	maxHeadBytes = 64 << 10
	// maxUnreadBytes bounds the answers that wait for a client that does not read.
	maxUnreadBytes = 8 << 20
)

// Protocol holds what the AMQP connections of one broker share.
type Protocol struct {
	config    Config
	clientIDs clientIDs
}

// New returns a Protocol with no connections.
func New(config Config) *Protocol { return &Protocol{config: config} }

// Greetings fits every version of AMQP, so that a client of another is answered with our header.
func (*Protocol) Greetings() []string { return []string{"AMQP"} }

// Subprotocols has the registered name, and that of the draft before it.
func (*Protocol) Subprotocols() []string { return []string{"amqp", "AMQPWSB10"} }

// Serve serves one client.
func (p *Protocol) Serve(conn *frontend.Conn) error {
	if c := p.newHandshake(conn).run(); c != nil {
		conn.Run(c.read, c.write)
	}
	return nil
}

// TurnAway tells a client to come again later.
func (p *Protocol) TurnAway(conn *frontend.Conn, why *queue.Error) error {
	p.newHandshake(conn).turnAway(why)
	return nil
}

// maxMessageBytes is the max-message-size of a link.
func (c *Config) maxMessageBytes() int {
	const otherSectionsBytes = 4 << 10 // the header, delivery-annotations and footer
	return c.BodyBytes + maxHeadBytes + otherSectionsBytes
}
