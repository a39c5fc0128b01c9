//go:build linux

package main

import (
	"net"
	"slices"
	"strings"
	"sync"
)

// subscribers knows who gets a destination's messages.
type subscribers struct {
	mu            sync.Mutex
	byDestination map[string][]net.Conn
	turn          int
}

func isTopic(destination string) bool { return strings.HasPrefix(destination, "/topic/") }

func (s *subscribers) add(destination string, conn net.Conn) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.byDestination == nil {
		s.byDestination = map[string][]net.Conn{}
	}
	s.byDestination[destination] = append(s.byDestination[destination], conn)
}

func (s *subscribers) remove(conn net.Conn) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for destination, conns := range s.byDestination {
		// A copy, since deliver may be going through the list.
		s.byDestination[destination] = slices.DeleteFunc(slices.Clone(conns), func(c net.Conn) bool { return c == conn })
	}
}

// deliver writes frames to a queue's next consumer, or to all of a topic's.
func (s *subscribers) deliver(destination string, frames []byte) {
	if len(frames) == 0 {
		return
	}
	s.mu.Lock()
	to := s.byDestination[destination]
	s.turn++
	if len(to) > 0 && !isTopic(destination) {
		to = to[s.turn%len(to):][:1]
	}
	s.mu.Unlock()
	for _, conn := range to {
		_, _ = conn.Write(frames) // the bench notices a loss
	}
}
