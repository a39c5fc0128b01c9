package queue

import (
	"math"
	"runtime"
	"sync"
	"time"

	"github.com/stompd/stompd/internal/clock"
	"github.com/stompd/stompd/internal/journal"
	"github.com/stompd/stompd/queue/internal/ledger"
	"github.com/stompd/stompd/queue/internal/record"
)

// State is the applied state of the queues, as a journal.Machine. Every data node keeps one;
// the live node also runs an Engine on it.
type State struct {
	machine
	ledger *ledger.Ledger
}

type machine = journal.Machine

// NewState returns a State for a journal to load.
func NewState() *State {
	l := new(ledger.Ledger)
	return &State{l, l}
}

// Engine serves clients for one epoch. It gives the core a lock, a clock and two goroutines: one
// that commits, and one for alarms and long jobs.
type Engine struct {
	mu         sync.Mutex
	core       *core
	sleepUntil int64 // when the worker will next look, by core.now
	began      time.Time
	beganMs    int64 // core.now at that time

	wantCommit chan struct{}
	wantWork   chan struct{}
	committed  chan struct{} // closed when the last commit is over
	done       chan struct{}
	err        error
}

// Start begins an epoch on state, to which log applies what is appended. Any earlier Engine on
// state must be done.
func Start(state *State, log journal.Log, cfg Config) (*Engine, error) {
	began, beganMs := time.Now(), clock.Wall()
	core, err := startCore(state.ledger, log, cfg, beganMs)
	if err != nil {
		return nil, err
	}
	e := &Engine{
		core:       core,
		began:      began,
		beganMs:    beganMs,
		wantCommit: make(chan struct{}, 1),
		wantWork:   make(chan struct{}, 1),
		committed:  make(chan struct{}),
		done:       make(chan struct{}),
	}
	go e.commitLoop(log)
	go e.workLoop()
	return e, nil
}

// Stop ends the epoch in order: it closes the clients, returns what they hold, and records that
// nothing was in flight. It returns Err.
func (e *Engine) Stop() error {
	e.lock()
	e.core.stop()
	e.unlock()
	<-e.done
	return e.err
}

// Done is closed when the engine has ended, by Stop or by a failure, and reads its state no more.
func (e *Engine) Done() <-chan struct{} { return e.done }

// Err returns the failure that ended the engine, if it is done.
func (e *Engine) Err() error {
	select {
	case <-e.done:
		return e.err
	default:
		return nil
	}
}

// Position returns how far the journal is durable. It only rises, across takeovers too.
func (e *Engine) Position() uint64 {
	e.mu.Lock()
	defer e.mu.Unlock()
	return e.core.released
}

func (e *Engine) lock() {
	e.mu.Lock()
	e.core.now = e.beganMs + time.Since(e.began).Milliseconds()
	e.core.skew = clock.Wall() - e.core.now
}

// unlock lets every change end in a dispatch step, and wakes whoever has work.
func (e *Engine) unlock() {
	c := e.core
	c.step()
	commit := c.commitDue() || c.err != nil
	work := c.nextWork() < e.sleepUntil
	if work {
		e.sleepUntil = 0
	}
	e.mu.Unlock()
	if commit {
		signal(e.wantCommit)
	}
	if work {
		signal(e.wantWork)
	}
}

func (e *Engine) commitLoop(log journal.Log) {
	for over := false; !over && e.err == nil; {
		<-e.wantCommit
		runtime.Gosched() // readers that already have frames join this commit instead of the next
		over, e.err = e.commit(log)
	}
	e.lock()
	e.core.end()
	e.unlock()
	close(e.committed)
}

func (e *Engine) commit(log journal.Log) (over bool, err error) {
	e.mu.Lock()
	readErr := e.core.err
	entries := e.core.takeEntries()
	e.mu.Unlock()
	if readErr != nil {
		// A node that was deposed unawares finds messages gone. The log knows if that is the cause.
		if err := log.Append([][]byte{record.EmptyEntry()}); err != nil {
			return true, err
		}
		return true, readErr
	}
	if len(entries) == 0 {
		return false, nil
	}
	if err := log.Append(entries); err != nil {
		return true, err
	}
	e.lock()
	defer e.unlock()
	e.core.release()
	return e.core.phase == finished && e.core.out.Size() == 0, nil
}

func (e *Engine) workLoop() {
	defer close(e.done)
	timer := time.NewTimer(0)
	defer timer.Stop()
	for {
		select {
		case <-e.committed:
			return
		case <-e.wantWork:
		case <-timer.C:
		}
		e.lock()
		e.core.work()
		e.sleepUntil = e.core.nextWork()
		// Capped so that it cannot overflow, and so that a step of the clock is noticed.
		sleep := time.Duration(min(e.sleepUntil-e.core.now, 1000)) * time.Millisecond
		e.unlock()
		timer.Reset(sleep)
		runtime.Gosched() // let clients have the lock between the steps of a long job
	}
}

const never = math.MaxInt64

func signal(c chan<- struct{}) {
	select {
	case c <- struct{}{}:
	default:
	}
}
