package queue

import (
	"maps"
	"slices"
	"strings"
)

// The model is the broker as the manual tells it, in lists. It does not choose deliveries: it
// judges the engine's (see model_checks_test.go). A commit is a copy of what it stores, and a crash
// goes back to the last copy.

type modelMessage struct {
	Message
	name   string // starts its body
	color  string
	sender *modelClient
	epoch  uint64
	id     MessageID // once it has been seen
	// audience is how many subscriptions had been made when it was sent.
	audience int
}

// modelCopy is a message in one queue.
type modelCopy struct {
	*modelMessage
	queue      *modelQueue
	place      int
	batch      int // the commit that stores it
	expires    int64
	reason     string // why it was moved here
	explained  string // its attempts, last consumer and what that said, if it is a dead letter
	replacedIn int    // the commit that stores a newer value, or 0
	// An expired message is moved when the engine gets to it, so it has no known place.
	movedBy int64

	deliveries, failures int
	notBefore            int64
	holder               *modelConsumer
	dispatches           int
}

type modelQueue struct {
	address  Address
	settings Settings
	copies   []*modelCopy
	delayed  []*modelCopy
	ids      []string
	volatile bool
	deleted  bool
	// Those that listen to topics have the subscription and the client that made them.
	sub     *Subscription
	creator *modelClient
	ordinal int // among all subscriptions; 0 after a restart
}

type modelConsumer struct {
	client      *modelClient
	sub         *Subscription
	queue       *modelQueue
	deliveries  []*modelDelivery
	closed      bool
	got, credit uint64 // of a link
	draining    bool
	unbrowsed   map[*modelCopy]int // what a browser has yet to show, and its dispatches then
	browsed     map[*modelCopy]bool
	groups      map[string]bool // those of which it has had a message
}

type modelDelivery struct {
	*modelCopy
	consumer  *modelConsumer
	count     int
	needs     int // the commit that must be durable before it is told
	taken     bool
	token     Token
	tx        uint64
	verdict   verdict
	redeliver bool     // at a rollback
	said      *Failure // at a commit
}

type modelClient struct {
	*connection
	open      bool
	consumers []*modelConsumer
	acks      map[uint64][]*modelDelivery // by transaction
	failed    map[uint64]bool             // the transactions with an ack that failed
	reply     Address
	writing   []*modelDelivery // those of AckAuto that the writer has
	owed      []modelAnswer
	blocked   *Op
	blockedAt int64
}

type modelAnswer struct {
	kind  EventKind
	text  string // as from answer
	needs int
}

type model struct {
	modelChoices
	declaresRed bool // the Config of this epoch declares that subscription
	time        int64
	queues      map[Address]*modelQueue
	listeners   []*modelQueue // the volatile ones
	consumers   []*modelConsumer
	places      int
	ordinals    int

	// Commits are numbered, and changes gather in batch. Each is synced first and released last. It
	// is confirmed and applied in between, in either order.
	batch, changed                       int
	synced, confirmed, applied, released int
	durable                              map[Address]*modelQueue

	crashEpoch    uint64
	workedAt      int64
	groupBackOffs map[groupIn]int64 // when the last one ends
}

type groupIn struct {
	queue Address
	group string
}

func (m *model) allQueues() []*modelQueue {
	stored := slices.SortedFunc(maps.Values(m.queues), func(a, b *modelQueue) int {
		return strings.Compare(a.address.String(), b.address.String())
	})
	return append(stored, m.listeners...)
}

func (m *model) queue(address Address) *modelQueue {
	if m.queues[address] == nil {
		m.queues[address] = &modelQueue{address: address, settings: m.of(address)}
	}
	return m.queues[address]
}

func (m *model) change(q *modelQueue) {
	if !q.volatile && !q.deleted {
		m.changed = m.batch
	}
}

// snapshot returns what a restart would find, if all that has happened were durable.
func snapshot(queues map[Address]*modelQueue) map[Address]*modelQueue {
	saved := map[Address]*modelQueue{}
	for address, original := range queues {
		if address.Kind == Temporary {
			continue
		}
		q := *original
		q.ordinal = 0
		q.copies, q.delayed, q.ids = q.adoptAll(q.copies), q.adoptAll(q.delayed), nil
		if q.settings.PersistIDCache {
			q.ids = slices.Clone(original.ids)
		}
		saved[address] = &q
	}
	return saved
}

func (q *modelQueue) adoptAll(originals []*modelCopy) (copies []*modelCopy) {
	for _, original := range originals {
		c := *original
		if c.holder != nil && q.settings.CountBeforeDelivery {
			c.deliveries++
		}
		c.queue, c.holder = q, nil
		copies = append(copies, &c)
	}
	return copies
}

func (m *model) add(q *modelQueue, c modelCopy) {
	m.places++
	c.queue, c.place, c.batch = q, m.places, m.batch
	if q.volatile {
		c.batch = 0
	}
	if c.reason == "" && q.settings.LastValue && c.LastValueKey != nil {
		for _, older := range q.copies {
			if older.replacedIn == 0 && string(older.LastValueKey) == string(c.LastValueKey) {
				older.replacedIn = m.batch
			}
		}
	}
	q.copies = append(q.copies, &c)
}

func (c *modelCopy) remove() {
	same := func(other *modelCopy) bool { return other == c }
	c.queue.copies, c.queue.delayed = slices.DeleteFunc(c.queue.copies, same), slices.DeleteFunc(c.queue.delayed, same)
}

func selected(sub *Subscription, msg *modelMessage) bool {
	return sub.Selector == "" || strings.Contains(sub.Selector, msg.color)
}

func (q *modelQueue) hears(msg *modelMessage) bool {
	if q.sub == nil || !selected(q.sub, msg) {
		return false
	}
	if msg.Properties != nil && q.ordinal > msg.audience {
		return false
	}
	own := msg.sender == q.creator || !q.volatile && msg.sender.id == q.creator.id
	pattern := q.sub.From.Name
	return (!q.sub.NoLocal || !own) && (pattern == msg.To.Name || strings.ContainsAny(pattern, "*#"))
}

func (m *model) takers(msg *modelMessage) []*modelQueue {
	return slices.DeleteFunc(m.allQueues(), func(q *modelQueue) bool {
		return msg.To.Kind == Topic && !q.hears(msg) || msg.To.Kind != Topic && q.address != msg.To
	})
}

func (m *model) route(msg *modelMessage) {
	takers := m.takers(msg)
	for _, q := range takers {
		expires := msg.Expires
		if ttl := q.settings.MessageTTL.Milliseconds(); ttl > 0 && (expires == 0 || m.time+ttl < expires) {
			expires = m.time + ttl
		}
		m.add(q, modelCopy{modelMessage: msg, expires: expires})
		m.change(q)
	}
	if s := m.of(msg.To); len(takers) == 0 && s.WhenUnrouted != UnroutedDrop && s.DeadLetterQueue != "" {
		m.add(m.queue(deadQueue), modelCopy{modelMessage: msg, reason: "unrouted"})
		m.change(m.queue(deadQueue))
	}
}

// declareRed is the start of an epoch whose Config has that subscription.
func (m *model) declareRed() {
	sub := &modelDurables[1]
	address := Address{Durable, sub.Durable}
	if m.queues[address] == nil {
		m.ordinals++
		nobody := &modelClient{connection: new(connection)}
		q := &modelQueue{address: address, settings: m.ofSubscription(sub.Durable, sub.From.Name), sub: sub, creator: nobody, ordinal: m.ordinals}
		m.queues[address] = q
		m.change(q)
	}
}

// send returns the answer to some sends that stand or fall together, and stores them if it is "ok".
func (m *model) send(messages []*modelMessage, inTransaction bool) string {
	if slices.ContainsFunc(messages, func(msg *modelMessage) bool { return msg.To == strayQueue }) {
		return codeNoDestination
	}
	if refused := m.judgeIDs(messages); refused != "" {
		if !inTransaction {
			return "duplicate"
		}
		return refused
	}
	for _, msg := range messages {
		msg.audience = m.ordinals
		if m.of(msg.To).WhenUnrouted == UnroutedRefuse && msg.DeliverAt <= m.time && len(m.takers(msg)) == 0 {
			return codeUnrouted
		}
	}
	if refused := m.judgeRoom(messages); refused != "" {
		return refused
	}
	for _, msg := range messages {
		if msg.To.Kind == Temporary && m.queues[msg.To] == nil {
			continue
		}
		q := m.queue(msg.To)
		if msg.DeliverAt > m.time {
			q.delayed = append(q.delayed, &modelCopy{modelMessage: msg, queue: q, batch: m.batch, expires: msg.Expires})
			m.change(q)
		} else {
			m.route(msg)
		}
		if msg.DuplicateID != nil {
			q.ids = append(q.ids, string(msg.DuplicateID))
			q.ids = q.ids[max(0, len(q.ids)-q.settings.IDCacheSize):]
			m.change(q)
		}
	}
	return "ok"
}

func (m *model) judgeIDs(messages []*modelMessage) string {
	seen, duplicates := map[string]bool{}, 0
	for _, msg := range messages {
		if msg.DuplicateID == nil {
			continue
		}
		key := msg.To.String() + " " + string(msg.DuplicateID)
		if seen[key] {
			return codeRepeatedID
		}
		seen[key] = true
		if slices.Contains(m.queue(msg.To).ids, string(msg.DuplicateID)) {
			duplicates++
		}
	}
	switch duplicates {
	case 0:
		return ""
	case len(seen):
		return codeDuplicateID
	}
	return codePartialDuplicate
}

func (m *model) judgeRoom(messages []*modelMessage) string {
	claimed := map[Address]int64{}
	for _, msg := range messages {
		claimed[msg.To]++
	}
	for to, n := range claimed { // a run has at most one queue that can be full
		s := m.of(to)
		switch {
		case s.MaxLength == 0 || s.WhenFull == FullDropOldest || int64(len(m.queue(to).waiting()))+n <= s.MaxLength:
		case s.WhenFull == FullRefuse || n > s.MaxLength:
			return codeQueueFull
		default:
			return "wait"
		}
	}
	return ""
}

func (q *modelQueue) waiting() []*modelCopy {
	return slices.DeleteFunc(slices.Clone(q.copies), func(c *modelCopy) bool { return c.holder != nil })
}

// age removes the waiting messages that have expired or been replaced.
func (m *model) age() {
	for _, q := range m.allQueues() {
		for _, c := range append(q.waiting(), q.delayed...) {
			expired := c.expires != 0 && c.expires <= m.time
			if q.settings.ExpiryQueue != "" && c.batch > m.released {
				continue // the time to move it starts once it is durable
			}
			if expired && q.settings.ExpiryQueue != "" {
				m.add(m.queue(Address{Queue, q.settings.ExpiryQueue}),
					modelCopy{modelMessage: c.modelMessage, reason: "expired", movedBy: m.time + 2*minSweepGapMs})
			}
			if expired || c.replacedIn != 0 && c.replacedIn <= m.released {
				c.remove()
			}
		}
	}
}

func (m *model) sendDue() {
	for _, q := range m.allQueues() {
		slices.SortStableFunc(q.delayed, func(a, b *modelCopy) int { return int(a.DeliverAt - b.DeliverAt) })
		for _, c := range slices.Clone(q.delayed) {
			if c.DeliverAt <= m.time && c.batch <= m.released {
				c.remove()
				m.route(c.modelMessage)
			}
		}
	}
}

func (m *model) dropOldest(held func(*modelQueue) bool) {
	for _, q := range m.allQueues() {
		if q.settings.WhenFull == FullDropOldest && !held(q) {
			ready := slices.DeleteFunc(q.waiting(), func(c *modelCopy) bool { return c.batch > m.released })
			for _, c := range ready[:max(0, len(ready)-int(q.settings.MaxLength))] {
				c.remove()
			}
		}
	}
}
