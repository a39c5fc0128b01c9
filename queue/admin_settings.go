package queue

import (
	"fmt"
	"maps"
	"slices"

	"github.com/stompd/stompd/queue/internal/record"
)

// Notes returns the stored notes. See Config.Resolve.
func (e *Engine) Notes() (notes map[string]string, err error) {
	err = e.inspect(func(c *core) error {
		notes = maps.Clone(c.notes)
		return nil
	})
	return notes, err
}

const maxNotes = 10_000

// SetNotes stores notes, all or none, and puts the settings that follow into effect. An empty
// value removes a note.
func (e *Engine) SetNotes(notes map[string]string) error {
	return e.change(func(c *core) error { return c.setNotes(notes) })
}

func (c *core) setNotes(changes map[string]string) error {
	notes := maps.Clone(c.notes)
	maps.Copy(notes, changes)
	maps.DeleteFunc(notes, func(_, value string) bool { return value == "" })
	if len(notes) > maxNotes {
		return fmt.Errorf("%w: at most %d settings can be stored; remove some, or use wider patterns", ErrInvalid, maxNotes)
	}
	for _, key := range slices.Sorted(maps.Keys(changes)) {
		c.out.SetNote(record.Note{Key: key, Value: changes[key]})
	}
	c.notes = notes
	c.resolveSettings()
	for _, q := range c.allQueues() {
		c.refreshSettings(q)
	}
	return nil
}

func (c *core) resolveSettings() {
	if c.cfg.Resolve != nil {
		c.cfg.Settings = c.cfg.Resolve(maps.Clone(c.notes))
	}
}

func (c *core) refreshSettings(q *queue) {
	address := q.address
	if q.volatile || address.Kind == Durable {
		address = Address{Topic, q.pattern}
	}
	q.settings = c.cfg.Settings(address)
	q.settings.CountBeforeDelivery = q.settings.CountBeforeDelivery && !q.volatile
	if q.trimmer != nil && !q.trims() {
		q.leaveView(q.trimmer)
		q.trimmer = nil
	}
	if r := c.rings[q.address]; r != nil {
		c.trimRing(r, &q.settings)
	}
	c.markDirty(q)
}

// allQueues returns every queue that is not doomed, plain subscribers' too, in a fixed order.
func (c *core) allQueues() []*queue {
	all := slices.SortedFunc(maps.Values(c.queues), func(a, b *queue) int { return a.address.compare(b.address) })
	for _, cl := range c.allClients() {
		for _, k := range cl.consumers {
			if k.queue.volatile {
				all = append(all, k.queue)
			}
		}
	}
	return all
}
