package record

import "slices"

// What applying a record costs a node, in about nanoseconds. Bytes alone say little: a subscription
// that keeps a message adds two bytes to its record, and a key to the ledger.
const (
	costPerByte   = 2
	costRecord    = 150
	costCopy      = 60   // of a message, in one queue
	costKey       = 4000 // written, with the counts of its queue
	costLastValue = 6000 // a key that is read and then written
)

// Cost is the work of applying records, in about nanoseconds.
type Cost struct {
	Total int
	// Widest is the most that one message has spent on starting runs. Those that follow it to the
	// same queues are cheap, so a commit that has paid this does well to take more of them.
	Widest int
}

// costs adds up the Cost of a Builder's records, but for their bytes.
type costs struct {
	Cost
	lanes      map[lane]struct{} // those in which the open entry has a run
	starts     int               // how many of its messages started any of those
	lastQueues []uint64
	lastRank   uint64
	lastRun    RunKey
}

type lane struct{ queue, rank uint64 }

func (c *costs) store(s *Stored) {
	c.Total += len(s.Queues) * costCopy
	if s.LastValue != (Digest{}) {
		c.Total += len(s.Queues) * costLastValue
	}
	if s.Rank == c.lastRank && slices.Equal(s.Queues, c.lastQueues) {
		return
	}
	c.lastRank = s.Rank
	c.lastQueues = append(c.lastQueues[:0], s.Queues...)
	if c.lanes == nil {
		c.lanes = map[lane]struct{}{}
	}
	before := len(c.lanes)
	for _, queue := range s.Queues {
		c.lanes[lane{queue, s.Rank}] = struct{}{}
	}
	started := (len(c.lanes) - before) * costKey
	if started > 0 {
		c.starts++
	}
	c.Total += started
	c.Widest = max(c.Widest, started)
}

func (c *costs) change(run RunKey) {
	if run != c.lastRun {
		c.lastRun = run
		c.Total += costKey / 4
	}
}

func (c *costs) endEntry() {
	if len(c.lanes) > 1024 {
		c.lanes = nil // clearing takes as long as the map was ever large
	}
	clear(c.lanes)
	c.starts = 0
	c.lastQueues = c.lastQueues[:0]
}
