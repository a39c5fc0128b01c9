package client

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/go-stomp/stomp/v3/frame"
)

// Message is a message to send. The client copies it.
type Message struct {
	Destination string // such as "/queue/orders"
	Body        []byte
	Header      map[string]string
	// DuplicateID makes the broker drop this message if its destination has lately had one with
	// the same id. Set it, to an order's number say, to be safe across restarts of your own
	// program too. If it is empty and Header holds no such id, the client makes one.
	DuplicateID string
}

const headerDuplicateID = "_AMQ_DUPL_ID"

func (m Message) hasID() bool {
	return m.DuplicateID != "" || m.Header[headerDuplicateID] != "" || m.Header["_HQ_DUPL_ID"] != "" || m.Header["dedup-id"] != ""
}

func (c *Client) newID() string { return c.idPrefix + strconv.FormatUint(c.lastID.Add(1), 36) }

func (m Message) frame() (*frame.Frame, error) {
	f := frame.New(frame.SEND, frame.Destination, m.Destination, frame.ContentLength, strconv.Itoa(len(m.Body)))
	if m.DuplicateID != "" {
		f.Header.Add(headerDuplicateID, m.DuplicateID)
	}
	f.Body = bytes.Clone(m.Body)
	return f, addHeaders(f, m.Header)
}

// addHeaders adds the caller's headers to a frame that has a destination, bar those that the
// client has set or may set, and checks the result.
func addHeaders(f *frame.Frame, header map[string]string) error {
	if f.Header.Get(frame.Destination) == "" {
		return errors.New("no destination: give one such as /queue/orders")
	}
	for _, name := range slices.Sorted(maps.Keys(header)) {
		_, set := f.Header.Contains(name)
		if !set && name != frame.Receipt && name != frame.Transaction && name != headerResentSince {
			f.Header.Add(name, header[name])
		}
	}
	for i := range f.Header.Len() {
		if name, value := f.Header.GetAt(i); name == "" || strings.ContainsRune(name, 0) || strings.ContainsRune(value, 0) {
			return fmt.Errorf("STOMP cannot carry the header %q: it needs a name, and can hold no NUL", name)
		}
	}
	return nil
}

func (c *Client) sendRequest(m Message) (*request, error) {
	ownID := !m.hasID()
	if ownID {
		m.DuplicateID = c.newID()
	}
	f, err := m.frame()
	r := newRequest(kindSend, f)
	r.ownIDs = ownID
	return r, err
}

func (r *request) destination() string { return r.frames[0].Header.Get(frame.Destination) }

// Send returns once the broker has stored the message, or already had one with its duplicate id.
// It waits through a failover for as long as ctx allows.
func (c *Client) Send(ctx context.Context, m Message) error {
	r, err := c.sendRequest(m)
	if err != nil {
		return err
	}
	return c.call(ctx, r)
}

// SendAsync is like Send, but waits only for room under [Config.MaxUnconfirmed]. Messages are
// stored in the order of the calls. One that fails does not stop those behind it.
func (c *Client) SendAsync(ctx context.Context, m Message) (*Confirm, error) {
	r, err := c.sendRequest(m)
	if err != nil {
		return nil, err
	}
	return c.start(ctx, r)
}

func (c *Client) start(ctx context.Context, r *request) (*Confirm, error) {
	if err := c.submit(ctx, r); err != nil {
		return nil, err
	}
	return &Confirm{r}, nil
}

// Confirm is the outcome, still to come, of a send or an ack.
type Confirm struct{ request *request }

// Wait returns nil once the broker has confirmed, or else why it never will. If ctx ends first,
// the client keeps trying: the error matches [ErrOutcomeUnknown], and Wait may be called again.
func (c *Confirm) Wait(ctx context.Context) error {
	select {
	case <-c.request.done:
	case <-ctx.Done():
	}
	if !c.request.finished() {
		return unknown(ctx.Err())
	}
	return c.request.err
}

// Duplicate reports, once Wait has returned nil, whether the broker already had the duplicate id
// that the caller gave. After a failover, that may be from the first attempt at this very send.
func (c *Confirm) Duplicate() bool { return c.request.finished() && c.request.duplicate }
