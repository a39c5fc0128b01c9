package amqp

import (
	"cmp"
	"slices"
	"strings"

	"github.com/stompd/stompd/internal/address"
	"github.com/stompd/stompd/internal/amqp/mapping"
	"github.com/stompd/stompd/internal/amqp/wire"
	"github.com/stompd/stompd/internal/auth"
	"github.com/stompd/stompd/internal/frontend"
	"github.com/stompd/stompd/queue"
)

// The capabilities with which Qpid JMS asks for a subscription that is shared, and that no client id owns.
const (
	capabilityShared = "shared"
	capabilityGlobal = "global"
)

// consumer is a link on which the client receives.
type consumer struct {
	*link
	sub            queue.Subscription
	subscribed     bool // an OpSubscribe has been added
	preSettled     bool
	defaultOutcome outcome
	// named is the durable subscription that the link's name stands for, and that closing the link deletes.
	named string
	// lookedUp says that the client gave only that name, as JMS does to unsubscribe. Such a link consumes
	// only if it gets credit.
	lookedUp bool

	credit
	outgoing
}

func (l *link) attachConsumer(theirs, ours *wire.Attach, answer *attachAnswer) *queue.Error {
	c := l.c
	k := &consumer{link: l, preSettled: theirs.SenderSettleMode == wire.SendSettled, defaultOutcome: released}
	k.sub = queue.Subscription{ID: theirs.Name, Mode: queue.AckIndividual, Link: true, Guard: c.conn.GuardDurable}
	k.maxMessageBytes = theirs.MaxMessageSize
	l.consumer = k
	if count := len(c.consumers) + 1; count > c.config.Subscriptions {
		return frontend.OverLimit("subscriptions on this connection", count, c.config.Subscriptions, "max-subscriptions", "Close some")
	}
	if refusal := c.config.checkName("the name of a link", len(theirs.Name)); refusal != nil {
		return refusal
	}
	if slices.Contains(theirs.DesiredCapabilities, "SHARED-SUBS") {
		ours.OfferedCapabilities = []string{"SHARED-SUBS"}
	}
	c.consumers[&k.sub] = k
	if theirs.Source == nil {
		return k.lookUp(theirs, ours, answer)
	}
	ours.Source = theirs.Source
	if refusal := k.readSource(ours.Source); refusal != nil {
		return refusal
	}
	if l.made.Kind == queue.Temporary {
		k.subscribeToNew(answer)
	} else {
		k.subscribe(answer.reply())
	}
	return nil
}

func (k *consumer) subscribe(r reply) {
	k.subscribed = true
	k.c.add(queue.OpSubscribe, r).Subscription = &k.sub
}

// subscribeToNew makes the link's reply queue first. If that fails, it is the error that the client gets.
func (k *consumer) subscribeToNew(answer *attachAnswer) {
	var notMade *queue.Error
	k.c.add(queue.OpMakeTemporary, reply{then: func(failure *queue.Error) { notMade = failure }}).Name = k.made.Name
	k.subscribe(reply{then: func(failure *queue.Error) { answer.say(cmp.Or(notMade, failure)) }})
}

// readSource fills in the subscription, and leaves in the source only what is applied.
func (k *consumer) readSource(source *wire.Source) *queue.Error {
	from, refusal := k.routeOf(source)
	if refusal != nil {
		return refusal
	}
	k.sub.From = from.address
	k.sub.Durable = from.durable
	k.sub.AsQueue = from.virtual
	isPlainTopic := from.address.Kind == queue.Topic && from.durable == ""
	k.sub.Browse = source.DistributionMode == wire.DistributeCopy && !isPlainTopic
	if isPlainTopic {
		refusal = k.nameSubscription(source, &from)
	}
	k.sub.QueueFirst = from.guessed && k.sub.Durable == ""
	if given := outcomeOf(&source.DefaultOutcome); given != noOutcome {
		k.defaultOutcome = given
	}
	return cmp.Or(refusal, k.readFilters(source))
}

func (k *consumer) routeOf(source *wire.Source) (route, *queue.Error) {
	c := k.c
	if source.Dynamic {
		refusal := k.makeTemporary(&source.Terminus, source.Capabilities)
		return route{address: k.made}, refusal
	}
	from, refusal := c.router.resolve(mapping.Address{Text: source.Address, Kind: kindOf(source.Capabilities)}, auth.Consume)
	switch {
	case refusal != nil:
		return from, refusal
	case !from.isTemporaryTopic():
		return from, c.conn.Permit(auth.Consume, from.address)
	case c.temporaries[from.address] == nil || from.durable != "":
		return from, temporaryIsGone(from.address)
	}
	return from, nil
}

// nameSubscription finds out which subscription to a topic is meant, if it is more than this link's own.
func (k *consumer) nameSubscription(source *wire.Source, from *route) *queue.Error {
	shared := slices.Contains(source.Capabilities, capabilityShared)
	global := slices.Contains(source.Capabilities, capabilityGlobal)
	switch {
	case source.Durable != wire.DurableNone && from.isTemporaryTopic():
		return violation(wire.NotAllowed, "a temporary topic can have no durable subscription")
	case source.Durable != wire.DurableNone:
		k.named = k.durableName(global)
		k.sub.Durable = k.named
	case shared && global:
		k.sub.Durable = address.TransientDurable("", k.subscriptionName())
	case shared:
		k.sub.Durable = address.TransientDurable(k.c.clientID, k.subscriptionName())
	default:
		return nil
	}
	k.sub.Unshared = !shared
	k.sub.Replaces = shared
	return nil
}

// subscriptionName takes off what Qpid JMS adds to a name to keep its links apart, as in "name|global2".
func (k *consumer) subscriptionName() string {
	name, _, _ := strings.Cut(k.sub.ID, "|")
	return name
}

func (k *consumer) durableName(global bool) string {
	if global {
		return address.QueueDurable(k.subscriptionName())
	}
	return address.ClientDurable(k.c.clientID, k.subscriptionName())
}

// readFilters tells filters apart by their descriptors, since clients differ in their keys.
func (k *consumer) readFilters(source *wire.Source) *queue.Error {
	var applied wire.Map
	hasSelector := false
	for key, filter := range source.Filter.All() {
		kind, value := filter.Descriptor()
		switch {
		case kind == wire.DescNoLocalFilter && !k.sub.NoLocal:
			k.sub.NoLocal = true
		case kind == wire.DescSelectorFilter && !hasSelector:
			text, isText := value.Text()
			if !isText {
				return violation(wire.InvalidField, "a selector has the type %v, but must be a string", value.Type())
			}
			hasSelector = true
			k.sub.Selector = strings.TrimSpace(string(text))
		default:
			continue
		}
		applied = applied.With(key, filter)
	}
	source.Filter = applied
	return checkLength("a selector", len(k.sub.Selector), k.c.config.SelectorBytes, "max-selector-size")
}

// lookUp answers an attach without a source with that of the durable subscription which the link names.
func (k *consumer) lookUp(theirs, ours *wire.Attach, answer *attachAnswer) *queue.Error {
	c := k.c
	k.lookedUp = true
	k.named = k.durableName(slices.Contains(theirs.DesiredCapabilities, capabilityGlobal))
	k.sub.From = queue.Address{Kind: queue.Durable, Name: k.named}
	found, err := c.conn.Engine().Inspect(k.sub.From)
	if err != nil {
		return frontend.Refuse(codeNoDestination, "Check its name, and the client id.", "there is no durable subscription %.200q", k.named)
	}
	if refusal := c.conn.GuardDurable(queue.DurableUse{Name: k.named, Topic: found.Topic}); refusal != nil {
		return refusal
	}
	ours.Source = &wire.Source{
		Terminus:         wire.Terminus{Address: found.Topic, Durable: wire.DurableUnsettledState, ExpiryPolicy: wire.ExpireNever},
		DistributionMode: wire.DistributeCopy,
		Capabilities:     []string{"topic"},
	}
	if found.Selector != "" {
		selector := wire.NewDescribed(wire.DescSelectorFilter, wire.NewString(found.Selector))
		ours.Source.Filter = wire.Map{}.With(wire.NewSymbol("jms-selector"), selector)
	}
	c.add(queue.OpNothing, answer.reply())
	return nil
}

// resume starts to consume from a subscription that was looked up. The right is checked again, since
// the name may stand for another topic by now.
func (k *consumer) resume() {
	c := k.c
	found, err := c.conn.Engine().Inspect(k.sub.From)
	if err != nil {
		k.fail(frontend.Refuse(codeDeleted, "Subscribe again to make it anew.", "%q was deleted", k.sub.From))
		return
	}
	if refusal := c.conn.GuardDurable(queue.DurableUse{Name: k.named, Topic: found.Topic}); refusal != nil {
		k.fail(refusal)
		return
	}
	k.subscribe(reply{then: func(failure *queue.Error) {
		if failure != nil {
			k.failNow(failure)
		}
	}})
}

func (k *consumer) stop() {
	delete(k.c.consumers, &k.sub)
	k.dropHeld()
	k.session.unsettled.removeAllOf(k)
}

func (k *consumer) release(orderly bool) {
	c := k.c
	if k.preSettled { // the client may have read what the writer does not yet know to be written
		c.noteWritten()
		c.ackWritten()
	}
	if k.subscribed {
		op := c.add(queue.OpUnsubscribe, reply{})
		op.Subscription = &k.sub
		op.Uncounted = orderly
	}
}

// unsubscribe follows a closing detach. It deletes the link's durable subscription, unless that has other
// consumers, or the client cannot know yet whether it has got the link.
func (k *consumer) unsubscribe(answer reply) {
	c := k.c
	if k.named == "" || !k.attached && !k.lookedUp {
		c.add(queue.OpNothing, answer)
		return
	}
	inUse := frontend.Refuse(codeConflict, "Close them first.", "durable subscription %.200q has consumers", k.named)
	op := c.add(queue.OpDeleteDurable, reply{then: func(failure *queue.Error) {
		if failure == inUse && !k.lookedUp {
			failure = nil // one consumer of several has left
		}
		answer.then(failure)
	}})
	op.Name = k.named
	op.Guard = func(use queue.DurableUse) *queue.Error {
		refusal := c.conn.GuardDurable(use)
		if refusal == nil && use.HasConsumers {
			return inUse
		}
		return refusal
	}
}
