package queue

import (
	"fmt"
	"maps"
	"slices"

	"github.com/stompd/stompd/queue/internal/record"
)

// Notes returns the stored settings, as the caller of SetNotes wrote them. See Config.Resolve.
func (e *Engine) Notes() (notes map[string]string, err error) {
	err = e.inspect(func(c *core) error {
		notes = maps.Clone(c.catalog.storedSettings)
		return nil
	})
	return notes, err
}

const maxStoredSettings = 10_000

// SetNotes stores settings, all or none, and puts them into effect. An empty value removes one.
func (e *Engine) SetNotes(notes map[string]string) error {
	var queues []*queue
	err := e.change(func(c *core) error {
		queues = c.catalog.all()
		return c.catalog.storeSettings(notes)
	})
	if err != nil {
		return err
	}
	return e.eachQueue(queues, refreshSettings)
}

func (cat *catalog) storeSettings(changes map[string]string) error {
	stored := maps.Clone(cat.storedSettings)
	maps.Copy(stored, changes)
	maps.DeleteFunc(stored, func(_, value string) bool { return value == "" })
	if len(stored) > maxStoredSettings {
		return fmt.Errorf("%w: at most %d settings can be stored; remove some, or use wider patterns", ErrInvalid, maxStoredSettings)
	}
	for _, key := range slices.Sorted(maps.Keys(changes)) {
		cat.commits.SetNote(record.Note{Key: key, Value: changes[key]})
	}
	cat.useStoredSettings(stored)
	return nil
}

func refreshSettings(c *core, q *queue) {
	if q.declared.Deleted {
		return
	}
	c.catalog.refresh(q)
	if r := c.ids.Loaded(ringKey(q.address)); r != nil {
		c.ids.Trim(r, q.settings.idPolicy())
	}
	q.wake()
}
