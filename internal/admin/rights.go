package admin

import (
	"errors"

	"github.com/stompd/stompd/internal/admin/api"
	"github.com/stompd/stompd/internal/auth"
	"github.com/stompd/stompd/queue"
)

// administers decides for any kind of destination. A durable subscription goes with the topics that
// it listens to, and a reply queue, which no pattern names, with everything.
func (c *call) administers(address queue.Address, topic string) bool {
	if address.Kind == queue.Durable && topic != "" {
		address = queue.Address{Kind: queue.Topic, Name: topic}
	}
	return c.user.May(auth.Admin, address)
}

func (c *call) needAdmin(address queue.Address) error {
	topic := ""
	if address.Kind == queue.Durable {
		found, err := c.engine.Inspect(address)
		if err != nil && !errors.Is(err, queue.ErrNotFound) {
			return err
		}
		topic = found.Topic
	}
	if !c.administers(address, topic) {
		return c.forbidden(address.String())
	}
	return nil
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
