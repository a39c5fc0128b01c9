package amqp

import (
	"crypto/rand"

	"github.com/stompd/stompd/internal/amqp/mapping"
	"github.com/stompd/stompd/internal/amqp/wire"
	"github.com/stompd/stompd/internal/frontend"
	"github.com/stompd/stompd/queue"
)

// makeTemporary makes the destination of a dynamic terminus, and puts its address there. It lasts as long
// as the link, whatever lifetime-policy asks. The caller must add the OpMakeTemporary of a queue.
func (l *link) makeTemporary(terminus *wire.Terminus, capabilities []string) *queue.Error {
	c := l.c
	if count := len(c.temporaries) + 1; count > c.config.Subscriptions {
		return frontend.OverLimit("temporary destinations on this connection", count, c.config.Subscriptions, "max-subscriptions",
			"Use one for all replies and tell them apart by correlation-id")
	}
	if kind := kindOf(capabilities); kind == mapping.Topic || kind == mapping.TemporaryTopic {
		l.made = c.conn.TemporaryTopics().Make()
	} else {
		l.made = queue.Address{Kind: queue.Temporary, Name: rand.Text()}
	}
	c.temporaries[l.made] = l
	terminus.Address = addressOf(l.made).Text
	terminus.Durable = wire.DurableNone
	deleteOnClose := wire.NewDescribed(wire.DescDeleteOnClose, wire.ValueOf(wire.WrapList(nil, 0, 0)))
	terminus.DynamicNodeProperties = wire.Map{}.With(wire.NewSymbol("lifetime-policy"), deleteOnClose)
	return nil
}

func (l *link) deleteTemporary() {
	c := l.c
	delete(c.temporaries, l.made)
	switch l.made.Kind {
	case queue.Temporary:
		c.add(queue.OpDeleteTemporary, reply{}).Name = l.made.Name
	case queue.Topic:
		c.conn.TemporaryTopics().Remove(l.made)
		for _, k := range c.consumers {
			if k.sub.From == l.made {
				k.fail(frontend.Refuse(codeDeleted, "Make another.", "%q was deleted", l.made))
			}
		}
		c.add(queue.OpDeleteTemporary, reply{}).Name = l.made.Name
	}
}

func temporaryIsGone(a queue.Address) *queue.Error {
	return frontend.Refuse(codeNoDestination, "A temporary destination ends with the link that made it, and only that link's connection can consume from it.",
		"%q is gone, or is not this connection's", a)
}
