package ha

import "io"

// Backup streams what this node has applied. Nothing waits for the reader.
func (n *Node) Backup() (stream io.ReadCloser, aboutBytes uint64, err error) {
	return n.disk.store.Backup()
}
