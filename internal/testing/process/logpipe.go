package process

import (
	"bytes"
	"errors"
	"io"
	"os"
	"path/filepath"
	"syscall"
)

// LogPipe is a named pipe that takes a node's log, and that nobody reads until Read is called.
type LogPipe struct {
	node *Node
	path string
	fd   int // holds the pipe open at both ends
}

// PipeLog sends the log of the node's later launches to a pipe. It replaces Wrap.
func (n *Node) PipeLog() *LogPipe {
	n.t.Helper()
	path := filepath.Join(n.t.TempDir(), "log")
	err := syscall.Mkfifo(path, 0o600)
	if err != nil {
		n.t.Fatal(err)
	}
	fd, err := syscall.Open(path, syscall.O_RDWR|syscall.O_NONBLOCK|syscall.O_CLOEXEC, 0)
	if err != nil {
		n.t.Fatal(err)
	}
	n.t.Cleanup(func() { syscall.Close(fd) })
	n.Wrap = []string{"sh", "-c", `exec "$@" 2>"$0"`, path}
	return &LogPipe{node: n, path: path, fd: fd}
}

// Fill writes empty lines until the pipe has no room for another byte.
func (p *LogPipe) Fill() {
	p.node.t.Helper()
	for _, size := range []int{4096, 1} {
		lines := bytes.Repeat([]byte{'\n'}, size)
		var err error
		for err == nil {
			_, err = syscall.Write(p.fd, lines)
		}
		if !errors.Is(err, syscall.EAGAIN) {
			p.node.t.Fatal(err)
		}
	}
}

// Read passes what is in the pipe, and all that follows, to the node's Log.
func (p *LogPipe) Read() {
	p.node.t.Helper()
	file, err := os.Open(p.path)
	if err != nil {
		p.node.t.Fatal(err)
	}
	go func() {
		defer file.Close()
		_, _ = io.Copy(&p.node.log, file) // it ends with the test
	}()
}
