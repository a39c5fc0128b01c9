package client

import (
	"context"
	"slices"

	"github.com/go-stomp/stomp/v3/frame"
)

// Tx is a transaction: acks and sends that take effect together or not at all. The broker hears
// nothing of it before [Client.Commit], so there is nothing to abort, and it can ack no more
// deliveries of a subscription than that subscription's Prefetch.
type Tx struct {
	Acks  []*Delivery
	Sends []Message
}

// Commit returns nil once the whole transaction is stored. Any error matches either
// [ErrRolledBack] or [ErrOutcomeUnknown].
//
// A transaction of sends alone is sent again after a failover, and commits once. If any of its
// messages has a duplicate id from the caller, those ids alone guard it, and finding them all
// known gives [ErrDuplicate].
//
// A transaction with acks is never sent again, and fails with [ErrStaleAck] if the connection
// that brought its deliveries is lost. Drop its work and receive again, even if the outcome is
// unknown: either the sends are stored and the inputs are gone, or nothing is stored and the
// inputs come again. Sending the outputs by other means could double them.
func (c *Client) Commit(ctx context.Context, tx Tx) error {
	name := c.newID()
	r := newRequest(kindCommit, frame.New(frame.BEGIN))
	r.settles = slices.Clone(tx.Acks)
	// Ids of our own beside the caller's would turn "already done" into "partly duplicate".
	r.ownIDs = len(tx.Acks) == 0 && !slices.ContainsFunc(tx.Sends, Message.hasID)
	for _, d := range tx.Acks {
		r.frames = append(r.frames, d.frame(frame.ACK))
	}
	for _, m := range tx.Sends {
		if r.ownIDs {
			m.DuplicateID = c.newID()
		}
		f, err := m.frame()
		if err != nil {
			return r.failure(err)
		}
		r.frames = append(r.frames, f)
	}
	r.frames = append(r.frames, frame.New(frame.COMMIT))
	for _, f := range r.frames {
		f.Header.Add(frame.Transaction, name)
	}
	return c.call(ctx, r)
}
