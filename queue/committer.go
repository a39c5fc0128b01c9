package queue

import (
	"cmp"
	"runtime"
	"sync"

	"github.com/stompd/stompd/internal/journal"
	"github.com/stompd/stompd/queue/internal/ledger"
	"github.com/stompd/stompd/queue/internal/pipeline"
	"github.com/stompd/stompd/queue/internal/record"
)

// committer carries commits from the core to the log, and tells the core how they went.
//
// With a plain log one goroutine appends each commit and then releases it. The two other kinds of log
// get a second goroutine, the follower. For a lone node's staged log it applies, so that neither the
// disk nor a receipt waits for the ledger:
//
//	committer  | take, write, sync 1 | confirm 1 | take, write, sync 2 | confirm 2 |
//	follower          | apply 1 ...................... | release 1 | apply 2 | release 2 |
//
// For a cluster's overlapping log it waits for the other members, so that the disk does not:
//
//	committer  | take, sync 1 | take, sync 2 | take, sync 3 |
//	follower   | await 1 ........................ | confirm 1, release 1 | confirm 2, release 2 |
//
// Invariants:
//   - A commit is released only after it has been confirmed, and with the news of just its own entries.
//   - The follower has ended before the core does.
type committer struct {
	engine *Engine
	log    journal.Log
	ledger *ledger.Ledger
	news   ledger.News // a copy, so that the engine's lock is never held while waiting for the ledger's

	following chan followed
	confirmed chan struct{} // with a staged log: gets a value for each commit that is, and is closed after the last
	follower  sync.WaitGroup
	followErr error
}

// followed is a commit that the follower is to finish.
type followed struct {
	entries int
	apply   func() error   // from a staged log
	flight  journal.Flight // from an overlapping one
}

func newCommitter(e *Engine, log journal.Log, l *ledger.Ledger) *committer {
	cm := &committer{engine: e, log: log, ledger: l}
	cm.following = make(chan followed, pipeline.MaxTaken)
	cm.confirmed = make(chan struct{}, pipeline.MaxTaken)
	return cm
}

// run commits until the epoch ends, and then ends the core.
func (cm *committer) run() {
	e := cm.engine
	cm.follower.Go(cm.followAll)
	logErr, readErr := cm.commitAll()
	close(cm.following)
	close(cm.confirmed)
	cm.follower.Wait()
	if readErr != nil && cm.followErr == nil {
		// A node that was deposed unawares finds messages gone. The log knows if that is the cause.
		logErr = cm.log.Append([][]byte{record.EmptyEntry()})
	}
	e.err = cmp.Or(logErr, cm.followErr, readErr)
	cm.ledger.Unwatch()
	e.lock()
	e.core.end()
	e.unlock()
	close(e.committed)
}

func (cm *committer) commitAll() (logErr, readErr error) {
	for isLast := false; !isLast && logErr == nil; {
		<-cm.engine.wantCommit
		runtime.Gosched() // readers that already have frames join this commit instead of the next
		var entries [][]byte
		entries, isLast, readErr = cm.take()
		if readErr != nil {
			return nil, readErr
		}
		if len(entries) > 0 {
			logErr = cm.commit(entries)
		}
	}
	return logErr, nil
}

func (cm *committer) take() (entries [][]byte, isLast bool, readErr error) {
	e := cm.engine
	e.lock()
	defer e.mu.Unlock()
	entries = e.core.commits.Take()
	if e.core.budget.Busy() { // with the tasks that waited for room, which the commit need not wait for
		signal(e.wantWork)
	}
	return entries, e.core.hasTakenAll(), e.core.err
}

// commit returns when the disk is free for the next one.
func (cm *committer) commit(entries [][]byte) error {
	switch log := cm.log.(type) {
	case journal.OverlappingLog:
		flight, err := log.Start(entries)
		if err != nil {
			return err
		}
		cm.following <- followed{entries: len(entries), flight: flight}
		return flight.Written()
	case journal.StagedLog:
		err := log.Write(entries, func(apply func() error) {
			cm.following <- followed{entries: len(entries), apply: apply}
		})
		if err != nil {
			return err
		}
		cm.confirm()
		cm.confirmed <- struct{}{}
		return nil
	default:
		if err := log.Append(entries); err != nil {
			return err
		}
		cm.readNews(len(entries))
		cm.release()
		return nil
	}
}

func (cm *committer) confirm() {
	cm.engine.lock()
	defer cm.engine.unlock()
	cm.engine.core.confirm()
}

// followAll is the follower.
func (cm *committer) followAll() {
	for c := range cm.following {
		cm.followErr = cm.awaitApplied(c)
		if cm.followErr != nil {
			cm.engine.lock()
			cm.engine.core.ok(cm.followErr) // which ends the committer
			cm.engine.unlock()
			return
		}
		cm.readNews(c.entries)
		if c.flight == nil {
			if _, isConfirmed := <-cm.confirmed; !isConfirmed {
				return
			}
		}
		runtime.Gosched() // receipts go out before the dispatch that follows takes the lock
		cm.release()
	}
}

func (cm *committer) awaitApplied(c followed) error {
	if c.flight == nil {
		return c.apply()
	}
	if err := c.flight.Durable(); err != nil {
		return err
	}
	cm.confirm()
	return c.flight.Applied()
}

func (cm *committer) readNews(entries int) {
	cm.ledger.Tell(entries, func(news *ledger.News) {
		cm.news.Position = news.Position
		cm.news.Runs = append(cm.news.Runs, news.Runs...)
		cm.news.Superseded = append(cm.news.Superseded, news.Superseded...)
	})
}

// runsInAStep is about how many new runs one step can take in.
const runsInAStep = 1000

func (cm *committer) release() {
	e := cm.engine
	e.lock()
	defer e.unlock()
	if !e.core.commits.Behind() { // the log is a plain one
		e.core.confirm()
	}
	rest := cm.news
	for len(rest.Runs) > runsInAStep {
		rest.Runs = e.core.learnAhead(rest.Runs)
		e.unlock()
		e.lockAgain()
	}
	e.core.release(&rest)
	cm.news.Runs = emptied(cm.news.Runs)
	cm.news.Superseded = cm.news.Superseded[:0]
}
