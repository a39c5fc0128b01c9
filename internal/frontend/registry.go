package frontend

import (
	"crypto/rand"
	"maps"
	"slices"
	"sync"
)

// registry knows who is connected.
//
//   - It never has more than its limit, counting all protocols and those who have not logged in.
//   - A connection gets its id here, before another goroutine can find it, and keeps it. An id cannot
//     be guessed, since whoever knows one may replace that connection.
//   - It calls nothing while it holds its lock. So a connection that it returns may be ending.
type registry struct {
	limit int

	mu    sync.Mutex
	conns map[string]*Conn
}

func newRegistry(limit int) *registry {
	return &registry{limit: limit, conns: map[string]*Conn{}}
}

// add reports whether there was room.
func (r *registry) add(c *Conn) bool {
	r.mu.Lock()
	defer r.mu.Unlock()
	if len(r.conns) >= r.limit {
		return false
	}
	c.id = rand.Text()[:16]
	r.conns[c.id] = c
	return true
}

func (r *registry) remove(c *Conn) {
	r.mu.Lock()
	defer r.mu.Unlock()
	delete(r.conns, c.id)
}

// find returns nil if there is no such connection.
func (r *registry) find(id string) *Conn {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.conns[id]
}

func (r *registry) count() int {
	r.mu.Lock()
	defer r.mu.Unlock()
	return len(r.conns)
}

func (r *registry) all() []*Conn {
	r.mu.Lock()
	defer r.mu.Unlock()
	return slices.AppendSeq(make([]*Conn, 0, len(r.conns)), maps.Values(r.conns))
}
