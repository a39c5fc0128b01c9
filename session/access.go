package session

import (
	"bytes"
	"context"
	"errors"
	"time"

	"github.com/stompd/stompd/internal/auth"
	"github.com/stompd/stompd/internal/message"
	"github.com/stompd/stompd/protocol"
	"github.com/stompd/stompd/queue"
)

// Rights are checked where a frame names a destination, after its spelling has been resolved. That
// is enough, because a connection is closed when its user loses a right: see auth.User.

// logIn sets the user, or refuses the CONNECT.
func (s *session) logIn(r *request) {
	c := auth.Credentials{Remote: s.info.Remote, Name: string(r.text(message.Login))}
	if certified, ok := s.link.Conn.(interface{ Identity() string }); ok {
		c.Certificate = certified.Identity()
	}
	if passcode := r.raw(message.Passcode); len(passcode) > 0 {
		c.Passwords = []string{string(passcode)}
		// CONNECT has no escapes, but go-stomp writes them all the same.
		if unescaped, _ := protocol.Unescape(bytes.Clone(passcode)); len(unescaped) < len(passcode) {
			c.Passwords = append(c.Passwords, string(unescaped))
		}
	}
	ctx, cancel := s.untilEngineStops()
	defer cancel()
	var err error
	switch s.user, err = s.config.Users.Login(ctx, c); {
	case err == nil:
	case errors.Is(err, auth.ErrBusy):
		r.fail(refuse(codeLimit, "Connect again in a moment.", "%v", err))
	case len(c.Passwords) == 0 && c.Certificate != "":
		r.fail(refuse(codeLoginFailed, "Use a certificate whose common name is a user, and leave out the login header.",
			"the certificate of %.80q is not that of a user, or not of the one in the login header", c.Certificate))
	default:
		// The name is left out, since people do type their password in its place.
		r.fail(refuse(codeLoginFailed, "Check the login and passcode headers.", "%v", err))
	}
}

func (s *session) untilEngineStops() (context.Context, context.CancelFunc) {
	ctx, cancel := context.WithDeadline(context.Background(), s.info.Since.Add(s.config.ConnectTimeout+time.Second))
	if s.engine == nil { // no node is live
		return ctx, cancel
	}
	go func() {
		select {
		case <-s.engine.Done():
			cancel()
		case <-ctx.Done():
		}
	}()
	return ctx, cancel
}

// watchUser ends the connection, with its subscriptions and transactions, if its user is revoked.
func (s *session) watchUser() (stop func() bool) {
	return context.AfterFunc(s.user.Lifetime(), func() { s.expel(s.revoked()) })
}

func (s *session) revoked() *queue.Error {
	return refuse(codeUserChanged, "Connect again.", "user %.80q has been removed, has lost a right or has a new password", s.user.Name())
}

// permit refuses the frame unless the user has a right on a route. A reply queue needs none: its
// name is known only to those who were asked to answer, and only its maker can subscribe.
func (s *session) permit(r *request, right auth.Right, to *route) {
	if to == nil || to.permitted[right] {
		return
	}
	if to.permitted[right] = to.address.Kind == queue.Temporary || s.user.May(right, to.address); !to.permitted[right] {
		r.fail(s.forbidden(right, to.address))
	}
}

func (s *session) forbidden(right auth.Right, a queue.Address) *queue.Error {
	if s.user.Lifetime().Err() != nil {
		return s.revoked()
	}
	return refuse(codeForbidden, "Use another destination, or ask whoever runs the broker for that right. With wildcards, one right must cover all that they match.",
		"user %.80q lacks the %v right on %.200q", s.user.Name(), right, a)
}

// guardDurable is a queue.DurableGuard. A durable subscription's name need not tell its topic, so
// the right on the topic in the frame says nothing of the messages that it holds.
func (s *session) guardDurable(d queue.DurableUse) *queue.Error {
	has, wants := queue.Address{Kind: queue.Topic, Name: d.Topic}, queue.Address{Kind: queue.Topic, Name: d.NewTopic}
	switch {
	case s.user.Lifetime().Err() != nil:
		return s.revoked()
	case !s.user.May(auth.Consume, has):
		return refuse(codeForbidden, "Give your subscription another name.",
			"user %.80q lacks the consume right on the topic of durable subscription %.200q", s.user.Name(), d.Name)
	case d.HasMessages && d.NewTopic != "" && d.NewTopic != d.Topic && s.config.Users.Exposes(has, wants):
		return refuse(codeForbidden, "Consume its messages first, or use another name.",
			"durable subscription %.200q holds messages of %.200q, which not all consumers of %.200q may read", d.Name, has, wants)
	}
	return nil
}
