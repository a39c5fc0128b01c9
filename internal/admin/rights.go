package admin

import (
	"errors"
	"strings"
	"unicode/utf8"

	"github.com/stompd/stompd/internal/admin/api"
	"github.com/stompd/stompd/internal/auth"
	"github.com/stompd/stompd/queue"
)

// kinds are named as their prefixes are.
var kinds = map[string]queue.Kind{
	"queue": queue.Queue, "topic": queue.Topic, "subscription": queue.Durable, "temp-queue": queue.Temporary,
}

func kindName(kind queue.Kind) string { return strings.Trim(queue.Address{Kind: kind}.String(), "/") }

func (c *call) parseAddress(text string) (queue.Address, error) {
	address := queue.Address{Kind: queue.Queue, Name: text}
	for name, kind := range kinds {
		if rest, ok := strings.CutPrefix(text, "/"+name+"/"); ok {
			address = queue.Address{Kind: kind, Name: rest}
		}
	}
	// A durable subscription's name is made of several that a client gave.
	tooLong := address.Kind != queue.Durable && len(address.Name) > c.Config.Session.DestinationBytes
	if address.Name == "" || tooLong || !utf8.ValidString(text) {
		return address, invalid("%.80q is not a destination: give a whole name within max-destination-size, such as /queue/orders", text)
	}
	return address, nil
}

// administers decides for any kind of destination. A durable subscription goes with the topics that
// it listens to, and a reply queue, which no pattern names, with everything.
func (c *call) administers(address queue.Address, topic string) bool {
	if address.Kind == queue.Durable && topic != "" {
		address = queue.Address{Kind: queue.Topic, Name: topic}
	}
	return c.user.May(auth.Admin, address)
}

// address reads a destination that the user must administer.
func (c *call) address(text string) (queue.Address, error) {
	address, err := c.parseAddress(text)
	if err != nil {
		return address, err
	}
	var found queue.Summary
	if address.Kind == queue.Durable {
		if found, err = c.engine.Inspect(address); err != nil && !errors.Is(err, queue.ErrNotFound) {
			return address, err
		}
	}
	if !c.administers(address, found.Topic) {
		return address, c.forbidden(address.String())
	}
	return address, nil
}

func (c *call) needAll() error {
	if !c.user.IsAdmin() {
		return c.forbidden("#")
	}
	return nil
}

func (c *call) forbidden(what string) error {
	return failure(api.CodeForbidden, "user %q lacks the admin right to %.200q: ask whoever runs the broker for it", c.user.Name(), what)
}
