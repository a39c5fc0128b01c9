package manage

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/stompd/stompd/internal/admin/api"
	"github.com/stompd/stompd/internal/display"
)

// selection picks messages. Its flags are pointers so that an empty one, such as a script's unset
// variable, is refused and not taken for every message.
type selection struct {
	named
	Key      []string `placeholder:"KEY" sep:"none" help:"Only the message with this key or id. May be repeated."`
	Selector *string  `help:"Only those that match, as in \"region = 'EU'\"."`
	Limit    *int64   `placeholder:"N" help:"At most this many."`
	tied
	careful
}

func (s *selection) Validate() error {
	if s.Selector != nil && strings.TrimSpace(*s.Selector) == "" {
		return errors.New("--selector is empty: leave it out to take every message")
	}
	if s.Limit != nil && *s.Limit < 1 {
		return errors.New("--limit must be 1 or more: leave it out to take every message")
	}
	return s.check()
}

func (s *selection) request(dryRun bool) api.Selection {
	return api.Selection{
		Named: api.Named(s.named), Keys: s.Key, DryRun: dryRun, Seen: s.token(),
		Selector: *cmp.Or(s.Selector, new("")), Limit: *cmp.Or(s.Limit, new(int64)),
	}
}

// edit runs a job on the messages that were agreed to. A broker of the first release answers with
// no names and no token, which is why the names as typed and a limit stand behind those.
func edit[In any](ctx context.Context, s *selection, to string, d deed[In, api.Outcome]) error {
	d.what = func(o api.Outcome) string {
		text := display.Count(o.Messages, "message") + " from " + visible(cmp.Or(o.Destination, s.Destination))
		if to != "" {
			text += " to " + cmp.Or(o.To, to)
		}
		if o.Skipped > 0 {
			text += fmt.Sprintf(" (and not %d with nowhere to go)", o.Skipped)
		}
		if cost(o) != "" {
			text += ", " + cost(o)
		}
		return text
	}
	d.empty = func(o api.Outcome) bool { return o.Messages == 0 }
	d.agreed = func(o api.Outcome) { s.Limit, s.Seen = &o.Messages, &o.Seen }
	return d.run(ctx, &s.careful)
}

// cost says what a move or a retry does to queues that have no room, and is empty if they all have.
func cost(o api.Outcome) string {
	var costs []string
	if o.Unfit > 0 {
		costs = append(costs, fmt.Sprintf("going %s past max-length or max-size", display.Count(o.Unfit, "message")))
	}
	if o.Dropped > 0 {
		costs = append(costs, fmt.Sprintf("dropping the oldest %s there", display.Count(o.Dropped, "message")))
	}
	if o.DroppedBytes > 0 {
		costs = append(costs, fmt.Sprintf("dropping at least %s of the oldest messages there", size(o.DroppedBytes)))
	}
	return strings.Join(costs, " and ")
}

type purge struct{ selection }

func (c *purge) Run(ctx context.Context) error {
	return edit(ctx, &c.selection, "", deed[api.Selection, api.Outcome]{
		route: api.PurgeRoute, verb: "purge", past: "Purged", request: c.request,
	})
}

// relocation is the flags of a command that puts messages into queues.
type relocation struct {
	selection
	Force bool `help:"Go on although a queue has no room: past its limit, or with drop-oldest dropping its oldest messages."`
}

func (r *relocation) request(dryRun bool) api.Selection {
	in := r.selection.request(dryRun)
	in.Force = r.Force
	return in
}

func (r *relocation) obstacle(o api.Outcome) error {
	if r.Force || cost(o) == "" {
		return nil
	}
	return fmt.Errorf("there is no room: it would mean %s. Nothing has changed: take fewer with --limit, or pass --force", cost(o))
}

type retry struct{ relocation }

func (c *retry) Run(ctx context.Context) error {
	return edit(ctx, &c.selection, "", deed[api.Selection, api.Outcome]{
		route: api.RetryRoute, verb: "send back", past: "Sent back", request: c.request, obstacle: c.obstacle,
	})
}

type move struct {
	relocation
	To string `arg:"" help:"A queue, made if need be, or a durable subscription."`
}

func (c *move) Run(ctx context.Context) error {
	return edit(ctx, &c.selection, c.To, deed[api.Move, api.Outcome]{
		route: api.MoveRoute, verb: "move", past: "Moved", obstacle: c.obstacle,
		request: func(dryRun bool) api.Move { return api.Move{Selection: c.request(dryRun), To: c.To} },
	})
}
