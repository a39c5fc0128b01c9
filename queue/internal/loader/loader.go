// Package loader lists the slow reads that are done beside the engine, without its lock, so that
// only those who need what is read wait for it.
//
// It starts no goroutine. The engine takes each job from Next under the lock, runs its Read without,
// and calls Finish under the lock again. A test does the same in a loop.
//
// Invariants:
//   - Read touches nothing but the disk and what its own job has made.
//   - Only a few jobs of a kind run at once, and each kind has its own few, so that loading ten
//     million duplicate ids holds up no read of a body.
package loader

import (
	"sync/atomic"

	"github.com/stompd/stompd/queue/internal/fifo"
)

// Kind is a sort of job.
type Kind uint8

// The kinds.
const (
	Bodies Kind = iota
	IDs
	kinds
)

const runningPerKind = 2

// Job is one read.
type Job struct {
	Kind Kind
	Read func() error // without the lock
	Done func()       // under the lock, if Read worked
}

// Loader is the jobs that wait or run. The zero value is ready.
type Loader struct {
	waiting [kinds]fifo.List[*Job]
	running [kinds]int
	stopped atomic.Bool
}

// Add lists a job.
func (l *Loader) Add(job *Job) { l.waiting[job.Kind].Push(job) }

// Next returns a job to run now, or nil.
func (l *Loader) Next() *Job {
	for kind := range kinds {
		if l.waiting[kind].Len() > 0 && l.running[kind] < runningPerKind && !l.Stopped() {
			l.running[kind]++
			return l.waiting[kind].Pop()
		}
	}
	return nil
}

// Finish ends a job whose Read returned err. It returns that error, unless the loader has stopped.
func (l *Loader) Finish(job *Job, err error) error {
	l.running[job.Kind]--
	if l.Stopped() {
		return nil
	}
	if err == nil {
		job.Done()
	}
	return err
}

// Stop gives up all jobs.
func (l *Loader) Stop() { l.stopped.Store(true) }

// Stopped tells a long Read, which may call it without the lock, that it can give up.
func (l *Loader) Stopped() bool { return l.stopped.Load() }
