package frontend

import (
	"crypto/rand"
	"sync"

	"github.com/stompd/stompd/internal/address"
	"github.com/stompd/stompd/queue"
)

// TemporaryTopics knows which temporary topics exist. To the engine each is a topic with a reserved
// name. That name cannot be guessed, so whoever knows it may send to it, in any protocol.
type TemporaryTopics struct {
	existing sync.Map // of queue.Address
}

// TemporaryTopics are those of the whole broker. Any goroutine may use them.
func (c *Conn) TemporaryTopics() *TemporaryTopics { return c.topics }

// Make returns a new topic. Its maker must Remove it.
func (t *TemporaryTopics) Make() queue.Address {
	topic := queue.Address{Kind: queue.Topic, Name: address.TemporaryTopic(rand.Text())}
	t.existing.Store(topic, nil)
	return topic
}

// Remove ends a topic.
func (t *TemporaryTopics) Remove(topic queue.Address) { t.existing.Delete(topic) }

// Has reports whether a destination is a temporary topic that exists.
func (t *TemporaryTopics) Has(topic queue.Address) bool {
	_, exists := t.existing.Load(topic)
	return exists
}
