package main

import (
	"context"
	"net"
	"sync"
	"sync/atomic"
	"time"
)

// proxy carries the connections that one member makes to another.
type proxy struct {
	from, to *node
	listener net.Listener
	out      flow // of bytes from the member that dials
	back     flow
	refusing atomic.Bool

	mu    sync.Mutex
	conns context.Context // ends to reset them
	reset context.CancelFunc
}

// flow is the state of one direction.
type flow struct {
	// held stops bytes without a word, as a cut cable does. They arrive late if TCP is still trying.
	held  atomic.Bool
	delay atomic.Int64 // for each read of up to chunkBytes, which also caps the bandwidth
}

const chunkBytes = 32 << 10

// newProxy returns a proxy that runs until ctx ends.
func newProxy(ctx context.Context, from, to *node) (*proxy, error) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return nil, err
	}
	context.AfterFunc(ctx, func() { listener.Close() })
	p := &proxy{from: from, to: to, listener: listener}
	p.conns, p.reset = context.WithCancel(context.Background())
	context.AfterFunc(ctx, p.refuse)
	go func() {
		for {
			caller, err := listener.Accept()
			if err != nil {
				return
			}
			go p.carry(caller)
		}
	}()
	return p, nil
}

// refuse closes the connections, and new ones too until heal.
func (p *proxy) refuse() {
	p.refusing.Store(true)
	p.mu.Lock()
	defer p.mu.Unlock()
	p.reset()
	p.conns, p.reset = context.WithCancel(context.Background())
}

func (p *proxy) heal() {
	p.refusing.Store(false)
	for _, f := range []*flow{&p.out, &p.back} {
		f.held.Store(false)
		f.delay.Store(0)
	}
}

func (p *proxy) carry(caller net.Conn) {
	defer caller.Close()
	p.mu.Lock()
	ctx, end := context.WithCancel(p.conns)
	p.mu.Unlock()
	defer end()
	if p.refusing.Load() || !p.out.pass(ctx) {
		return
	}
	callee, err := net.Dial("tcp", p.to.cluster)
	if err != nil {
		p.back.pass(ctx)
		return
	}
	context.AfterFunc(ctx, func() {
		caller.Close()
		callee.Close()
	})
	go func() {
		p.back.copy(ctx, caller, callee)
		end()
	}()
	p.out.copy(ctx, callee, caller)
}

// copy returns when either end has closed, and news of that would have got through.
func (f *flow) copy(ctx context.Context, to, from net.Conn) {
	buffer := make([]byte, chunkBytes)
	for {
		n, err := from.Read(buffer)
		if !f.pass(ctx) || err != nil {
			return
		}
		if _, err := to.Write(buffer[:n]); err != nil {
			return
		}
	}
}

// pass waits until bytes may go on, and reports false if the connection was reset instead.
func (f *flow) pass(ctx context.Context) bool {
	if delay := f.delay.Load(); delay > 0 {
		sleep(ctx, time.Duration(delay))
	}
	for f.held.Load() && ctx.Err() == nil {
		sleep(ctx, 20*time.Millisecond)
	}
	return ctx.Err() == nil
}
