package transfer

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"

	"github.com/stompd/stompd/internal/address"
	"github.com/stompd/stompd/internal/wildcard"
	"github.com/stompd/stompd/protocol"
)

// A message that is sent to where it came from is a duplicate of itself. The target drops the copy,
// the ack removes the original, and none is left. So that is ruled out before anything is taken.

var errSameQueue = errors.New("the source and the target are the same queue, or a topic and its subscription. " +
	"Give another --to, or a second name. If they do differ, spell both with /queue/ or /topic/")

// refuseItself fails if what is sent to the target may come to the source. The target must have
// been dialled first.
func (t Transfer) refuseItself(ctx context.Context, from, to *conn) error {
	if from.product != to.product || !mayFeed(t.To.Queue, t.From.Queue) {
		return nil
	}
	// Behind one socket, the host name of a TLS connection may choose the broker.
	oneSocket := from.RemoteAddr().String() == to.RemoteAddr().String() && (t.From.TLS == nil || t.From.Address == t.To.Address)
	same := oneSocket && t.From.VHost == t.To.VHost
	if !same && to.product == stompd {
		var err error
		same, err = t.shareAJournal(ctx, from, to)
		if err != nil {
			return fmt.Errorf("finding out whether the source and the target are one broker: %w", err)
		}
	}
	if same {
		return errSameQueue
	}
	return nil
}

// mayFeed reports whether, within one broker, a message sent to target may be delivered from source.
// A name with no built-in prefix means what that broker's settings say, so each that could matter is tried.
func mayFeed(target, source string) bool {
	prefixes := slices.Concat([]string{""}, possiblePrefixes(target), possiblePrefixes(source))
	for _, bare := range []address.Kind{address.Queue, address.Topic} {
		for _, prefix := range prefixes {
			if feeds(address.Spelling{Bare: bare, AnycastPrefix: prefix}, target, source) ||
				feeds(address.Spelling{Bare: bare, MulticastPrefix: prefix}, target, source) {
				return true
			}
		}
	}
	return target == source
}

// possiblePrefixes returns every start of a name that has no built-in prefix.
func possiblePrefixes(text string) (starts []string) {
	route, err := address.Spelling{}.Parse(text)
	if err != nil || route.Prefix != "" {
		return nil
	}
	for end := range text {
		starts = append(starts, text[:end])
	}
	return starts
}

func feeds(spelling address.Spelling, target, source string) bool {
	to, toErr := spelling.Parse(target)
	from, fromErr := spelling.Parse(source)
	switch {
	case toErr != nil || fromErr != nil:
		return false
	case to.Kind == address.Topic && from.Kind == address.Topic && to.Durable == "":
		return wildcard.Match(from.Name, to.Name)
	default:
		return to.Target() == from.Target()
	}
}

// shareAJournal reports whether both ends are one stompd or one cluster, whatever the addresses and
// logins. A journal's position never falls, so if they are, the source's lies between the target's
// from before and after. Two idle brokers may pass that by chance, but then only one of them moves
// on when it stores a message. That goes to a reply queue, which ends with its connection.
func (t Transfer) shareAJournal(ctx context.Context, from, to *conn) (bool, error) {
	to.Frame(protocol.Begin, "transaction", "probe")
	to.Frame(protocol.Abort, "transaction", "probe", "receipt", "probe")
	receipt, err := to.exchange(ctx, protocol.Receipt)
	if err != nil {
		return false, err
	}
	if position := number(from.position); position < number(to.position) || position > number(get(receipt, "journal-position")) {
		return false, nil
	}
	to.Frame(protocol.Send, "destination", "/temp-queue/transfer", "receipt", "probe")
	receipt, err = to.exchange(ctx, protocol.Receipt)
	if err != nil {
		return false, err
	}
	again, err := dial(ctx, "source", t.From, t.Timeout)
	if err != nil {
		return false, err
	}
	defer again.Close()
	defer again.disconnect()
	return number(again.position) >= number(get(receipt, "journal-position")), nil
}

func number(position string) uint64 {
	n, _ := strconv.ParseUint(position, 10, 64) // a stompd writes nothing else there
	return n
}
