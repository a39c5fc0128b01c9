package server

import (
	"io"

	"github.com/stompd/stompd/queue"
)

func (n *lone) backup() (io.ReadCloser, uint64, error) {
	if store := n.store.Load(); store != nil {
		return store.Backup()
	}
	return nil, 0, queue.ErrStopped
}

func (m *member) backup() (io.ReadCloser, uint64, error) { return m.node.Backup() }
