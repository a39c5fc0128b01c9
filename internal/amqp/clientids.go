package amqp

import (
	"sync"

	"github.com/stompd/stompd/internal/frontend"
	"github.com/stompd/stompd/queue"
)

// clientIDs counts the connections that have each container-id, which is the client id of JMS. An id
// may be shared unless one of them has asked to be its sole connection.
type clientIDs struct {
	mu    sync.Mutex
	inUse map[clientID]idUse
}

// clientID has the engine, so that a connection which lingers from an earlier epoch is in nobody's way.
type clientID struct {
	engine *queue.Engine
	id     string
}

type idUse struct {
	connections int
	sole        bool
}

// claim returns a function that gives the id up again, and may be called more than once.
func (ids *clientIDs) claim(engine *queue.Engine, id string, sole bool) (giveUp func(), refusal *queue.Error) {
	ids.mu.Lock()
	defer ids.mu.Unlock()
	key := clientID{engine, id}
	use := ids.inUse[key]
	if use.connections > 0 && (use.sole || sole) {
		return nil, frontend.Refuse(codeClientIDInUse, "Close the other connection, or use another id.",
			"another connection has the client id %.80q", id)
	}
	if ids.inUse == nil {
		ids.inUse = map[clientID]idUse{}
	}
	ids.inUse[key] = idUse{connections: use.connections + 1, sole: sole}
	return sync.OnceFunc(func() { ids.giveUp(key) }), nil
}

func (ids *clientIDs) giveUp(key clientID) {
	ids.mu.Lock()
	defer ids.mu.Unlock()
	use := ids.inUse[key]
	use.connections--
	ids.inUse[key] = use
	if use.connections == 0 {
		delete(ids.inUse, key)
	}
}
