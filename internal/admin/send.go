package admin

import (
	"context"
	"net"
	"slices"
	"strings"

	"github.com/stompd/stompd/internal/admin/api"
	"github.com/stompd/stompd/internal/message"
	"github.com/stompd/stompd/protocol"
	"github.com/stompd/stompd/queue"
)

// send goes through a session of its own, so that headers, limits and rights are those of a SEND.
func (c *call) send(in api.Send) (out api.Sent, err error) {
	to, err := c.target(in.Destination)
	if err != nil {
		return out, err
	}
	if err := c.checkClientsAgree(in.Destination, to, c.clientsBare()); err != nil {
		return out, err
	}
	if in.Body != "" && len(in.BodyBase64) > 0 {
		return out, invalid("give body or body_base64, not both")
	}
	destination, err := c.forSession(in.Destination, to)
	if err != nil {
		return out, err
	}
	frames, err := sendFrames(destination, in)
	if err != nil {
		return out, err
	}
	// A session drops a late reply without a word, since the replier is not at fault. An operator
	// is told. A reply queue's name never comes again, so one that is there afterwards has the message.
	isReply := to.Kind == queue.Temporary
	if isReply && !c.exists(to) {
		return out, failure(api.CodeNotFound, "there is no reply queue %.200q, so nothing was sent: it ends with the connection that made it", to)
	}
	out, err = c.exchange(frames)
	if err == nil && isReply && !c.exists(to) {
		err = failure(api.CodeRefused, "reply queue %q ended just as the message was sent, so it may not have been read: ask its owner", to)
	}
	out.Destination = to.String()
	c.audit("send", false, err).Stringer("destination", to).Msg(AuditMessage)
	return out, err
}

// forSession returns the destination header by which a session reaches to, which is how text was read.
func (c *call) forSession(text string, to queue.Address) (string, error) {
	for _, header := range []string{to.String(), text} {
		route, err := c.spelling().Parse(header)
		if err == nil && route.Prefix != "" && inEngine(route.Target()) == to {
			return header, nil
		}
	}
	return "", invalid("a message cannot be sent straight to %.200q: send it to a queue or a topic, or move it there", to)
}

// framingHeaders say how a SEND is carried out, which is not for a request to choose.
var framingHeaders = []message.Name{message.Destination, message.Receipt, message.ContentLength, message.Transaction}

// sendFrames returns a CONNECT, and a SEND that asks for a receipt.
func sendFrames(destination string, in api.Send) ([]byte, error) {
	b := protocol.AppendCommand(nil, protocol.Connect)
	b = protocol.AppendHeader(b, protocol.V12, message.AcceptVersion.String(), "1.2")
	b = protocol.AppendBody(b, nil)

	body := in.Bytes()
	b = protocol.AppendCommand(b, protocol.Send)
	b = protocol.AppendHeader(b, protocol.V12, message.Destination.String(), destination)
	b = protocol.AppendHeader(b, protocol.V12, message.Receipt.String(), "sent")
	// Text has no length, by which an AMQP consumer would take it for bytes.
	if len(in.BodyBase64) > 0 || strings.ContainsRune(in.Body, 0) {
		b = protocol.AppendNumber(b, message.ContentLength.String(), uint64(len(body)))
	}
	for _, h := range in.Headers {
		name := strings.TrimSpace(h.Name)
		if name == "" || slices.Contains(framingHeaders, message.Find([]byte(name))) {
			return nil, invalid("a header cannot be named %q here: leave it out", h.Name)
		}
		if strings.ContainsRune(h.Name+h.Value, 0) {
			return nil, invalid("header %.80q holds a NUL, which STOMP cannot carry", h.Name)
		}
		b = protocol.AppendHeader(b, protocol.V12, h.Name, h.Value)
	}
	return protocol.AppendBody(b, body), nil
}

// exchange writes frames to a connection of its own, and waits for the RECEIPT or ERROR.
func (c *call) exchange(frames []byte) (api.Sent, error) {
	ours, theirs := net.Pipe()
	defer ours.Close()
	stopWatching := context.AfterFunc(c.ctx, func() { ours.Close() })
	defer stopWatching()
	go c.Frontend.Serve(loggedIn{theirs, c.user.Name()}, c.engine)
	go func() { _, _ = ours.Write(frames) }() // a failure shows in the answer
	answers := protocol.NewReader(ours, protocol.FromServer, protocol.DefaultLimits())
	answers.Version = protocol.V12
	for {
		f, err := answers.Read()
		switch {
		case err != nil:
			return api.Sent{}, queue.ErrStopped
		case f.Command == protocol.Receipt:
			_, duplicate := f.Get(message.Duplicate.String())
			return api.Sent{Duplicate: duplicate}, nil
		case f.Command == protocol.Error:
			causeAndCure := strings.Replace(strings.TrimSpace(string(f.Body)), "\n\n", ". ", 1)
			return api.Sent{}, failure(api.CodeRefused, "%s", causeAndCure)
		}
	}
}

// loggedIn is a connection whose user the HTTP port vouches for.
type loggedIn struct {
	net.Conn
	user string
}

func (c loggedIn) Identity() string { return c.user }
