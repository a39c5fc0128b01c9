package main

import (
	"bytes"
	"os"
	"sync"
	"time"
)

// event is something that only a node's log tells in time.
type event int

const (
	sendsSnapshot event = iota
	installsSnapshot
	endsSnapshot
	handsOver
	raisesFormat
	goesLive
)

var eventsByText = map[string][]event{
	`"sending a snapshot"`:   {sendsSnapshot},
	`"installed a snapshot"`: {installsSnapshot, endsSnapshot},
	`a snapshot failed"`:     {endsSnapshot},
	`"handing over"`:         {handsOver},
	`"raised the format`:     {raisesFormat},
	`"message":"live"`:       {goesLive},
}

// nodeLog takes the output of a node's processes, and notes when each event last showed in it.
type nodeLog struct {
	file *os.File

	mu   sync.Mutex
	seen map[event]time.Time
}

func (l *nodeLog) Write(text []byte) (int, error) {
	now := time.Now() // one for all, so that a snapshot that begins and ends in this text is over
	l.mu.Lock()
	for words, events := range eventsByText {
		if bytes.Contains(text, []byte(words)) {
			for _, e := range events {
				l.seen[e] = now
			}
		}
	}
	l.mu.Unlock()
	return l.file.Write(text)
}

// last returns the zero time if the event has never been logged.
func (l *nodeLog) last(e event) time.Time {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.seen[e]
}

// lastLogged is when any node last logged an event.
func (r *rig) lastLogged(e event) (latest time.Time) {
	for _, n := range r.machines {
		if at := n.log.last(e); at.After(latest) {
			latest = at
		}
	}
	return latest
}
