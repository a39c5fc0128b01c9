package admin

import (
	"context"
	"net"
	"strings"

	"github.com/stompd/stompd/internal/admin/api"
	"github.com/stompd/stompd/protocol"
	"github.com/stompd/stompd/queue"
)

// send goes through a session of its own, so that headers, limits and rights are those of a SEND.
func (c *call) send(in api.Send) (out api.Sent, err error) {
	to, err := c.address(in.Destination)
	switch {
	case err != nil:
		return out, err
	case to.Kind != queue.Queue && to.Kind != queue.Topic || strings.Contains(to.Name, "::"):
		return out, invalid("send to /queue/NAME or /topic/NAME, with no :: in it, and not to %.80q", to)
	case in.Body != "" && len(in.BodyBase64) > 0:
		return out, invalid("give body or body_base64, not both")
	}
	frames, err := sendFrames(to, in)
	if err != nil {
		return out, err
	}
	out, err = c.exchange(frames)
	c.audit("send", false, err).Stringer("destination", to).Msg(AuditMessage)
	return out, err
}

func sendFrames(to queue.Address, in api.Send) ([]byte, error) {
	b := protocol.AppendHeader(protocol.AppendCommand(nil, protocol.Connect), protocol.V12, "accept-version", "1.2")
	b = protocol.AppendCommand(protocol.AppendBody(b, nil), protocol.Send)
	b = protocol.AppendHeader(b, protocol.V12, "destination", to.String())
	b = protocol.AppendHeader(b, protocol.V12, "receipt", "sent")
	body := in.Bytes()
	b = protocol.AppendNumber(b, "content-length", uint64(len(body)))
	for _, h := range in.Headers {
		switch strings.TrimSpace(h.Name) {
		case "", "destination", "receipt", "content-length", "transaction":
			return nil, invalid("a header cannot be named %q here: leave it out", h.Name)
		}
		if strings.ContainsRune(h.Name+h.Value, 0) {
			return nil, invalid("header %.80q holds a NUL, which STOMP cannot carry", h.Name)
		}
		b = protocol.AppendHeader(b, protocol.V12, h.Name, h.Value)
	}
	return protocol.AppendBody(b, body), nil
}

func (c *call) exchange(frames []byte) (api.Sent, error) {
	ours, theirs := net.Pipe()
	defer ours.Close()
	defer context.AfterFunc(c.ctx, func() { ours.Close() })()
	go c.Hub.Serve(loggedIn{theirs, c.user.Name()}, c.engine)
	go func() { _, _ = ours.Write(frames) }() // a failure shows in the answer
	answers := protocol.NewReader(ours, protocol.FromServer, protocol.DefaultLimits())
	answers.Version = protocol.V12
	for {
		switch f, err := answers.Read(); {
		case err != nil:
			return api.Sent{}, queue.ErrStopped
		case f.Command == protocol.Receipt:
			_, duplicate := f.Get("duplicate")
			return api.Sent{Duplicate: duplicate}, nil
		case f.Command == protocol.Error:
			return api.Sent{}, failure(api.CodeRefused, "%s", strings.Replace(strings.TrimSpace(string(f.Body)), "\n\n", ". ", 1))
		}
	}
}

// loggedIn is a connection whose user the HTTP port vouches for.
type loggedIn struct {
	net.Conn
	user string
}

func (c loggedIn) Identity() string { return c.user }
