package admin

import (
	"cmp"
	"context"
	"math"

	"github.com/stompd/stompd/internal/admin/api"
	"github.com/stompd/stompd/queue"
)

func (c *call) messages(in api.ListMessages) (out api.Messages, err error) {
	address, badAddress := c.address(in.Destination)
	limit, badLimit := bounded("limit", in.Limit, defaultPageSize, maxPageSize)
	bodyBytes, badBytes := bounded("body_bytes", in.BodyBytes, 0, maxExcerptBytes)
	if err := cmp.Or(badAddress, badLimit, badBytes); err != nil {
		return out, err
	}
	// One more than is shown tells whether there is another page.
	page := queue.Page{After: in.After, Limit: limit + 1, BodyBytes: bodyBytes, Selector: in.Selector}
	var reports []queue.MessageReport
	switch {
	case !in.InFlight:
		reports, err = c.engine.Browse(c.ctx, address, page)
	case in.Selector == "":
		reports, err = c.engine.InFlight(address, page)
	default:
		err = invalid("a selector picks among the messages that wait: leave it out to list those in flight")
	}
	if len(reports) > limit {
		reports, out.Next = reports[:limit], reports[limit-1].Key
	}
	out.Items = []api.Message{}
	peer := c.peers()
	for i := range reports {
		out.Items = append(out.Items, describeMessage(&reports[i], peer))
	}
	return out, err
}

func (c *call) message(in api.GetMessage) (api.Message, error) {
	address, badAddress := c.address(in.Destination)
	bodyBytes, badBytes := bounded("body_bytes", in.BodyBytes, math.MaxInt32, math.MaxInt32)
	if err := cmp.Or(badAddress, badBytes); err != nil {
		return api.Message{}, err
	}
	report, err := c.engine.Message(address, in.Key, bodyBytes)
	return describeMessage(&report, c.peers()), err
}

func describeMessage(r *queue.MessageReport, peer peers) api.Message {
	m := api.Message{
		Key: r.Key, ID: r.ID, State: "ready", SentAt: moment(r.Timestamp), AgeSeconds: age(r.Timestamp),
		ExpiresAt: moment(r.Expires), NotBefore: moment(r.NotBefore), Priority: int(r.Priority), Topic: topicName(r.Topic),
		Deliveries: int(r.Deliveries), Failures: int(r.Failures), Headers: []api.Header{}, Excerpt: api.NewExcerpt(r.Body, r.BodySize),
	}
	switch h := r.Holder; {
	case h != nil:
		m.State = "in-flight"
		m.Holder = &api.Holder{Peer: peer(h.Client, h.Subscription), HeldSeconds: age(h.Since), InTransaction: h.InTransaction}
	case r.Delayed:
		m.State = "delayed"
	case r.NotBefore != 0:
		m.State = "backing-off"
	}
	for name, value := range r.Headers.All() {
		m.Headers = append(m.Headers, api.Header{Name: string(name), Value: string(value)})
	}
	return m
}

func (c *call) purge(in api.Selection) (api.Outcome, error) {
	return c.edit("purge", in, "", c.engine.Purge)
}

func (c *call) retry(in api.Selection) (api.Outcome, error) {
	return c.edit("retry", in, "", c.engine.Retry)
}

func (c *call) move(in api.Move) (api.Outcome, error) {
	to, err := c.address(in.To)
	if err != nil {
		return api.Outcome{}, err
	}
	return c.edit("move", in.Selection, to.String(), func(ctx context.Context, from queue.Address, sel queue.Selection) (queue.Result, error) {
		return c.engine.Move(ctx, from, to, sel)
	})
}

type job func(context.Context, queue.Address, queue.Selection) (queue.Result, error)

func (c *call) edit(action string, in api.Selection, to string, run job) (api.Outcome, error) {
	from, err := c.address(in.Destination)
	switch {
	case err != nil:
		return api.Outcome{}, err
	case in.Limit < 0:
		return api.Outcome{}, invalid("limit is %d, and must be more than 0, or left out for no limit", in.Limit)
	case in.Keys != nil && len(in.Keys) == 0: // surely not meant as every message
		return api.Outcome{}, invalid("keys is empty: name a message, or leave keys out to take all")
	}
	result, err := run(c.ctx, from, queue.Selection{
		Keys: in.Keys, Selector: in.Selector, Limit: in.Limit, DryRun: in.DryRun, MayGoTo: c.administers,
	})
	line := c.audit(action, in.DryRun, err).Stringer("destination", from)
	if to != "" {
		line.Str("to", to)
	}
	line.Int64("messages", result.Messages).Msg(AuditMessage)
	return api.Outcome{Messages: result.Messages, Skipped: result.Skipped, DryRun: in.DryRun}, err
}
