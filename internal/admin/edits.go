package admin

import (
	"cmp"
	"context"
	"errors"

	"github.com/stompd/stompd/internal/address"
	"github.com/stompd/stompd/internal/admin/api"
	"github.com/stompd/stompd/queue"
)

// edit is a purge, a move or a retry whose names have been read.
type edit struct {
	action string
	from   queue.Address
	to     string // of a move
	run    func(context.Context, queue.Address, queue.Selection) (queue.Result, error)
}

func (c *call) purge(in api.Selection) (api.Outcome, error) {
	from, err := c.toDestroy(in.Destination)
	if err != nil {
		return api.Outcome{}, err
	}
	return c.carryOut(edit{action: "purge", from: from, run: c.engine.Purge}, in)
}

func (c *call) retry(in api.Selection) (api.Outcome, error) {
	from, err := c.address(in.Destination)
	if err != nil {
		return api.Outcome{}, err
	}
	return c.carryOut(edit{action: "retry", from: from, run: c.engine.Retry}, in)
}

func (c *call) move(in api.Move) (api.Outcome, error) {
	from, badFrom := c.address(in.Destination)
	to, badTo := c.target(in.To)
	if err := cmp.Or(badTo, badFrom); err != nil {
		return api.Outcome{}, err
	}
	if err := c.checkClientsAgree(in.To, to, address.Queue); err != nil {
		return api.Outcome{}, err
	}
	run := func(ctx context.Context, from queue.Address, sel queue.Selection) (queue.Result, error) {
		return c.engine.Move(ctx, from, to, sel)
	}
	return c.carryOut(edit{action: "move", from: from, to: to.String(), run: run}, in.Selection)
}

func (c *call) carryOut(e edit, in api.Selection) (api.Outcome, error) {
	switch {
	case in.Limit < 0:
		return api.Outcome{}, invalid("limit is %d, and must be more than 0, or left out for no limit", in.Limit)
	case in.Keys != nil && len(in.Keys) == 0: // surely not meant as every message
		return api.Outcome{}, invalid("keys is empty: name a message, or leave keys out to take all")
	}
	seen := in.Seen
	result, err := e.run(c.ctx, e.from, queue.Selection{
		Keys: in.Keys, Selector: in.Selector, Limit: in.Limit, DryRun: in.DryRun, Seen: &seen, Force: in.Force,
		MayGoTo: func(to queue.Address, topic string) bool { return !c.tooLong(to) && c.administers(to, topic) },
	})
	out := api.Outcome{
		Destination: e.from.String(), To: e.to, Messages: result.Messages, Skipped: result.Skipped, DryRun: in.DryRun,
		Unfit: result.Unfit, Dropped: result.Dropped, DroppedBytes: result.DroppedBytes,
	}
	if in.DryRun {
		out.Seen = seen
	}
	c.auditEdit(e.action, out, err)
	refusal, refused := errors.AsType[*queue.Error](err)
	if refused && result.Messages > 0 {
		return out, failure(api.CodeRefused, "it stopped with %d done: %s. %s", result.Messages, refusal.Message, refusal.Advice)
	}
	return out, err
}

func (c *call) auditEdit(action string, out api.Outcome, err error) {
	line := c.audit(action, out.DryRun, err).Str("destination", out.Destination)
	if out.To != "" {
		line.Str("to", out.To)
	}
	if out.Unfit+out.Dropped+out.DroppedBytes > 0 {
		line.Int64("unfit", out.Unfit).Int64("dropped", out.Dropped).Int64("dropped_bytes", out.DroppedBytes)
	}
	line.Int64("messages", out.Messages).Msg(AuditMessage)
}
