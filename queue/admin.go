package queue

import (
	"errors"
	"fmt"
)

// Why an operator's request fails.
var (
	ErrStopped  = errors.New("this node is no longer live")
	ErrNotFound = errors.New("not found")
	ErrInvalid  = errors.New("invalid request")
)

// inspect runs f under the lock.
func (e *Engine) inspect(f func(*core) error) error {
	e.lock()
	defer e.unlock()
	c := e.core
	if c.phase != running || c.err != nil {
		return ErrStopped
	}
	c.out.Boundary(0)
	if err := f(c); c.err == nil {
		return err
	}
	return c.err
}

// change runs f, and waits until what it and all before it decided is durable.
func (e *Engine) change(f func(*core) error) error {
	durable := make(chan struct{})
	err := e.inspect(func(c *core) error {
		err := f(c)
		c.afterCommit(func() { close(durable) })
		return err
	})
	if err != nil {
		return err
	}
	return e.await(durable)
}

func (e *Engine) await(event <-chan struct{}) error {
	select {
	case <-event:
		return nil
	case <-e.done:
		return ErrStopped
	}
}

// on adapts a function of a destination's queue to inspect and change.
func on(address Address, f func(*core, *queue) error) func(*core) error {
	return func(c *core) error {
		if q := c.queues[address]; q != nil {
			return f(c, q)
		}
		return fmt.Errorf("destination %q: %w", address, ErrNotFound)
	}
}

// SetPaused stops or resumes delivery from a queue, durably. Sends go on meanwhile.
func (e *Engine) SetPaused(address Address, paused bool) error {
	return e.change(on(address, func(c *core, q *queue) error {
		if address.Kind == Topic {
			return fmt.Errorf("%w: a topic keeps no messages to hold back; pause its durable subscriptions", ErrInvalid)
		}
		q.declared.Paused = paused
		c.declare(q)
		c.markDirty(q)
		return nil
	}))
}

// Delete removes a destination with its messages, and closes its consumers' clients. Its
// duplicate ids stay.
func (e *Engine) Delete(address Address) error {
	return e.change(on(address, func(c *core, q *queue) error {
		c.doom(q)
		return nil
	}))
}
