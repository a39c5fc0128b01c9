package amqp

import (
	"math"
	"sync"
	"time"

	"github.com/stompd/stompd/internal/amqp/wire"
	"github.com/stompd/stompd/internal/frontend"
	"github.com/stompd/stompd/queue"
)

// connection is one client, from its open on.
//
// In AMQP what one side may write depends on what it has read: credit, windows, delivery ids. So
// unlike STOMP's, the reader and the writer share their state. Up to three goroutines work on it:
//
//	the reader    turns frames into operations, and has the engine run them
//	the writer    turns the engine's events into frames, and is alone in writing to the socket
//	the steward   runs operations that no frame has asked for, and exists only while there are any
//
// There are two locks, taken in this order:
//
//   - turn is the right to run operations, and to use what the frontend reserves for a reader. Its
//     holder may wait in the engine, even for the writer to take receipts. So the writer never takes it.
//   - mu guards the state of sessions and links. Nobody holds it while waiting for the socket, or for
//     an operation.
//
// A method is called with mu held, unless its comment says otherwise. One that adds an operation
// needs turn too; the writer leaves such a call to the steward, with later.
//
// The answer to a begin, attach, detach, end, close or send is a reply: it is written when the engine
// gives the receipt of an operation. So answers come in the order of their requests, and only once
// all that the client did before is durable. Flows need neither, and are written as soon as they are due.
type connection struct {
	// These never change.
	config         *Config
	conn           *frontend.Conn
	client         *queue.Client
	clientID       string
	giveUpID       func()
	peerFrameBytes uint32        // the largest frame that the client takes
	peerIdleLimit  time.Duration // 0 for none
	wakeWriter     chan struct{}
	writerEnded    chan struct{}

	frames *wire.Reader // the reader's alone

	turn        sync.Mutex
	batch       *frontend.Batch // nil between batches
	replies     []reply         // one for each operation of batch
	router      router
	bufferBytes int  // what frames borrows
	finished    bool // the last operation has run

	mu           sync.Mutex
	sessions     map[uint16]*session
	links        int
	consumers    map[*queue.Subscription]*consumer // those that are not over
	temporaries  map[queue.Address]*link           // by what each has made
	transactions map[string]*transaction
	declared     uint64 // how many transactions there have been
	peerClosed   bool
	disconnected bool         // and all that it did before is durable, so our close needs no error
	untold       *queue.Error // the refusal of a pre-settled send that was parked beyond its link's orderly end

	expected line[reply] // for the receipts that the engine owes, in their order
	parked   []*producer // those with operations that wait for room
	delayed  line[delayedRelease]
	errands  errands
	flows    flows
	ready    line[*session] // those that may have a transfer to write
	framed   []queue.Token  // pre-settled deliveries that are being written
	out      []byte         // frames that the writer has yet to take
	accepted acceptedRun
	memory
}

func newConnection(h *handshake, theirs *wire.Open, giveUpID func()) *connection {
	c := &connection{
		config:         &h.config,
		conn:           h.conn,
		client:         h.conn.Client(),
		clientID:       theirs.ContainerID,
		giveUpID:       giveUpID,
		peerFrameBytes: theirs.MaxFrameSize.Or(math.MaxUint32),
		peerIdleLimit:  time.Duration(theirs.IdleTimeoutMs) * time.Millisecond,
		wakeWriter:     make(chan struct{}, 1),
		writerEnded:    make(chan struct{}),
		frames:         h.frames,
		router:         newRouter(&h.config, h.conn),
		sessions:       map[uint16]*session{},
		consumers:      map[*queue.Subscription]*consumer{},
		temporaries:    map[queue.Address]*link{},
		transactions:   map[string]*transaction{},
	}
	c.errands.wake = make(chan struct{}, 1)
	return c
}

// signal wakes whoever waits on a channel with room for one, now or next.
func signal(wake chan<- struct{}) {
	select {
	case wake <- struct{}{}:
	default:
	}
}

// say adds a frame to those that wait for the writer.
func say[P wire.Appender](c *connection, channel uint16, performative P) {
	c.endAcceptedRun()
	c.out = wire.AppendFrame(c.out, channel, performative)
}

// report logs and counts the refusal of a delivery, a link or a session, and returns it in a form that fits the
// client's frames. It is nil for nil.
func (c *connection) report(refusal *queue.Error) *wire.Error {
	if refusal != nil {
		c.conn.LogFailure(refusal)
	}
	return toWire(refusal, c.peerFrameBytes)
}
