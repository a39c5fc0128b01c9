package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"

	"github.com/stompd/stompd/internal/admin/api"
	"github.com/stompd/stompd/internal/display"
)

// Messages is `stompd messages`.
type Messages struct {
	List    listMessages   `cmd:"" help:"List messages without consuming them, or see who holds those in flight."`
	Inspect inspectMessage `cmd:"" help:"Print one message without consuming it."`
	Purge   purge          `cmd:"" help:"Remove messages that wait."`
	Move    move           `cmd:"" help:"Move messages that wait to another queue."`
	Retry   retry          `cmd:"" help:"Send dead letters back to where they came from."`
}

type listMessages struct {
	named
	InFlight  bool   `help:"List those that consumers hold, instead of those that wait."`
	Selector  string `help:"Only those that match, as in \"region = 'EU'\"."`
	After     string `placeholder:"KEY" help:"Start after this message."`
	Limit     int    `placeholder:"N" default:"100" help:"How many to show, up to 1000 (default: ${default})."`
	BodyBytes int    `placeholder:"N" default:"48" help:"How much of each body to show, up to 4096 (default: ${default})."`
	common
}

func (c *listMessages) Run(ctx context.Context) error {
	in := api.ListMessages{Named: api.Named(c.named), InFlight: c.InFlight, Selector: c.Selector, After: c.After, Limit: c.Limit, BodyBytes: c.BodyBytes}
	return show(ctx, &c.common, api.MessagesRoute, in, func(p *page, list api.Messages) {
		switch {
		case len(list.Items) == 0 && c.InFlight:
			p.say("No messages in flight.")
		case len(list.Items) == 0:
			p.say("No messages wait. For those that consumers hold: --in-flight")
		case c.InFlight:
			listHeld(p, list.Items)
		default:
			listWaiting(p, list.Items)
		}
		if list.Next != "" {
			p.row()
			p.say("For more: --after %s", list.Next)
		}
	})
}

func listHeld(p *page, messages []api.Message) {
	p.row("KEY", "HELD FOR", "CONNECTION", "REMOTE", "USER", "SUBSCRIPTION", "BODY")
	for _, m := range messages {
		h := cmp.Or(m.Holder, &api.Holder{})
		p.row(m.Key, heldFor(h), h.Connection, h.Remote, cmp.Or(h.User, "-"), h.Subscription, excerpt(m.Excerpt))
	}
}

func heldFor(h *api.Holder) string {
	if h.InTransaction {
		return span(h.HeldSeconds) + " (acked in an open transaction)"
	}
	return span(h.HeldSeconds)
}

func listWaiting(p *page, messages []api.Message) {
	deadLetters := slices.ContainsFunc(messages, func(m api.Message) bool { return origin(m) != "" })
	row := func(key, state, age, deliveries, size, from, body string) {
		if deadLetters {
			p.row(key, state, age, deliveries, size, from, body)
		} else {
			p.row(key, state, age, deliveries, size, body)
		}
	}
	row("KEY", "STATE", "AGE", "DELIVERIES", "SIZE", "FROM", "BODY")
	for _, m := range messages {
		row(m.Key, m.State, span(m.AgeSeconds), number(m.Deliveries), size(m.BodySize), cmp.Or(origin(m), "-"), excerpt(m.Excerpt))
	}
}

// origin says where a dead letter came from, and why.
func origin(m api.Message) string {
	if from := m.Header("original-destination"); from != "" {
		return from + " (" + m.Header("dead-letter-reason") + ")"
	}
	return ""
}

type inspectMessage struct {
	named
	Key  string `arg:"" help:"The message's key, from stompd messages list."`
	Body bool   `help:"Print only the body. A pipe or a file gets it as it is."`
	common
}

func (c *inspectMessage) Run(ctx context.Context) error {
	if c.Body && c.JSON {
		return errors.New("give --body or --json, not both")
	}
	m, err := ask(ctx, &c.common, api.MessageRoute, api.GetMessage{Named: api.Named(c.named), Key: c.Key})
	if err == nil && !c.Body {
		err = emit(&c.common, m, describeMessage)
	}
	switch {
	case err != nil || c.JSON:
	case c.Body && !display.IsTerminal(os.Stdout):
		_, err = os.Stdout.Write(m.Bytes())
	default:
		_, err = fmt.Println(display.Harmless(string(m.Bytes())))
	}
	return err
}

func describeMessage(p *page, m api.Message) {
	p.fact("message id", m.ID)
	p.fact("state", m.State)
	if h := m.Holder; h != nil {
		p.fact("held by", fmt.Sprintf("connection %s from %s, subscription %s", h.Connection, h.Remote, h.Subscription))
		p.fact("held as", h.User)
		p.fact("held for", heldFor(h))
	}
	p.fact("topic", m.Topic)
	p.fact("sent", moment(m.SentAt)+", "+span(m.AgeSeconds)+" ago")
	p.fact("not before", moment(m.NotBefore))
	p.fact("expires", moment(m.ExpiresAt))
	p.fact("priority", number(m.Priority))
	p.fact("deliveries", fmt.Sprintf("%d, of which %d failed", m.Deliveries, m.Failures))
	p.fact("size", size(m.BodySize))
	p.row()
	for _, h := range m.Headers {
		p.say("%s:%s", h.Name, h.Value)
	}
	if len(m.Headers) > 0 {
		p.row()
	}
}

// selection picks messages. Its flags are pointers so that an empty one, such as a script's unset
// variable, is refused and not taken for every message.
type selection struct {
	Key      []string `placeholder:"KEY" sep:"none" help:"Only this message. May be repeated."`
	Selector *string  `help:"Only those that match, as in \"region = 'EU'\"."`
	Limit    *int64   `placeholder:"N" help:"At most this many."`
	careful
}

func (s *selection) Validate() error {
	if s.Selector != nil && strings.TrimSpace(*s.Selector) == "" {
		return errors.New("--selector is empty: leave it out to take every message")
	} else if s.Limit != nil && *s.Limit < 1 {
		return errors.New("--limit must be 1 or more: leave it out to take every message")
	}
	return nil
}

func (s *selection) of(from named, dryRun bool) api.Selection {
	return api.Selection{
		Named: api.Named(from), Keys: s.Key, DryRun: dryRun,
		Selector: *cmp.Or(s.Selector, new("")), Limit: *cmp.Or(s.Limit, new(int64)),
	}
}

// edit runs a job on no more messages than were agreed to.
func edit[In any](ctx context.Context, s *selection, d deed[In, api.Outcome], where string) error {
	d.what = func(o api.Outcome) string {
		if o.Skipped > 0 {
			return fmt.Sprintf("%s %s (and not %d with nowhere to go)", display.Count(o.Messages, "message"), where, o.Skipped)
		}
		return display.Count(o.Messages, "message") + " " + where
	}
	d.empty = func(o api.Outcome) bool { return o.Messages == 0 }
	d.agreed = func(o api.Outcome) { s.Limit = &o.Messages }
	return d.run(ctx, &s.careful)
}

type purge struct {
	named
	selection
}

func (c *purge) Run(ctx context.Context) error {
	return edit(ctx, &c.selection, deed[api.Selection, api.Outcome]{
		route: api.PurgeRoute, verb: "purge", past: "Purged",
		request: func(dryRun bool) api.Selection { return c.of(c.named, dryRun) },
	}, "from "+c.Destination)
}

type retry purge

func (c *retry) Run(ctx context.Context) error {
	return edit(ctx, &c.selection, deed[api.Selection, api.Outcome]{
		route: api.RetryRoute, verb: "send back", past: "Sent back",
		request: func(dryRun bool) api.Selection { return c.of(c.named, dryRun) },
	}, "from "+c.Destination)
}

type move struct {
	named
	To string `arg:"" help:"A queue, made if need be, or a durable subscription."`
	selection
}

func (c *move) Run(ctx context.Context) error {
	return edit(ctx, &c.selection, deed[api.Move, api.Outcome]{
		route: api.MoveRoute, verb: "move", past: "Moved",
		request: func(dryRun bool) api.Move { return api.Move{Selection: c.of(c.named, dryRun), To: c.To} },
	}, "from "+c.Destination+" to "+c.To)
}
