// Package manage is the commands that use the admin API. Each is a struct of flags with a Run method.
package manage

import (
	"bufio"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"strings"

	"github.com/stompd/stompd/internal/admin/api"
	"github.com/stompd/stompd/internal/display"
)

// common is the flags of every command, and the client that they make.
type common struct {
	api.Flags
	JSON bool `help:"Print the API's answer, as one line of JSON."`

	client *api.Client
}

func ask[In, Out any](ctx context.Context, c *common, route api.Route[In, Out], in In) (out Out, err error) {
	err = c.connect(ctx)
	if err == nil {
		out, err = route.Call(ctx, c.client, in)
	}
	return out, err
}

func (c *common) connect(ctx context.Context) (err error) {
	if c.client == nil {
		c.client, err = c.Client(ctx)
	}
	return err
}

// show makes a request and prints the answer, as JSON or as describe has it.
func show[In, Out any](ctx context.Context, c *common, route api.Route[In, Out], in In, describe func(*page, Out)) error {
	out, err := ask(ctx, c, route, in)
	if err != nil {
		return err
	}
	return emit(c, out, describe)
}

func emit[T any](c *common, value T, describe func(*page, T)) error {
	if c.JSON {
		return display.PrintJSON(os.Stdout, value)
	}
	p := newPage(os.Stdout)
	describe(p, value)
	return p.table.Flush()
}

// careful is the flags of a command that cannot be undone.
type careful struct {
	common
	Yes    bool `short:"y" help:"Do not ask first."`
	DryRun bool `help:"Say what would happen, and change nothing."`
}

// deed is such a command's request.
type deed[In, Out any] struct {
	route   api.Route[In, Out]
	request func(dryRun bool) In
	// verb and past begin a sentence, such as "purge" and "Purged", and what ends it.
	verb, past string
	what       func(Out) string
	// The rest may be nil. empty says that there is nothing to do, and obstacle why the request would
	// be refused. agreed is told what the person said yes to.
	empty    func(Out) bool
	obstacle func(Out) error
	agreed   func(Out)
}

func (d deed[In, Out]) run(ctx context.Context, c *careful) error {
	if !c.Yes && !c.DryRun {
		preview, err := ask(ctx, &c.common, d.route, d.request(true))
		if err != nil {
			return err
		}
		if d.empty != nil && d.empty(preview) {
			return emit(&c.common, preview, func(p *page, out Out) { p.say("%s %s.", d.past, d.what(out)) })
		}
		if d.obstacle != nil && d.obstacle(preview) != nil {
			return d.obstacle(preview)
		}
		if err := confirm(ctx, oneLine("This will "+d.verb+" "+d.what(preview)+".")); err != nil {
			return err
		}
		if d.agreed != nil {
			d.agreed(preview)
		}
	}
	return show(ctx, &c.common, d.route, d.request(c.DryRun), func(p *page, out Out) {
		if c.DryRun {
			p.say("Would %s %s.", d.verb, d.what(out))
		} else {
			p.say("%s %s.", d.past, d.what(out))
		}
	})
}

// confirm asks only on a terminal, where it cannot eat a script's input or wait for ever.
func confirm(ctx context.Context, statement string) error {
	if !display.IsTerminal(os.Stdin) {
		return fmt.Errorf("%s There is no terminal to ask on, so nothing has changed: pass --yes", statement)
	}
	fmt.Fprintf(os.Stderr, "%s Go on? [y/N] ", statement)
	typed := make(chan string, 1)
	go func() {
		line, _ := bufio.NewReader(io.LimitReader(os.Stdin, 256)).ReadString('\n') // no answer is no
		typed <- strings.ToLower(strings.TrimSpace(line))
	}()
	select {
	case answer := <-typed:
		if answer == "y" || answer == "yes" {
			return nil
		}
	case <-ctx.Done():
		fmt.Fprintln(os.Stderr)
	}
	return errors.New("not confirmed, so nothing has changed")
}

// named is a command's destination.
type named struct {
	Destination string `arg:"" help:"/queue/NAME, /topic/NAME, or any other name that is listed or that a client may use. A bare name is a queue."`
}

// tied is the flag by which a script does what a person does by answering the question. It is a
// pointer so that an empty one, such as a script's unset variable, is refused.
type tied struct {
	Seen *string `placeholder:"TOKEN" help:"Keep to what a dry run saw: the value of seen that --dry-run --json printed."`
}

func (t *tied) check() error {
	if t.Seen != nil && *t.Seen == "" {
		return errors.New("--seen is empty: give it the value from --dry-run --json, or leave it out")
	}
	return nil
}

func (t *tied) token() string { return *cmp.Or(t.Seen, new("")) }

type paging struct {
	Offset int `placeholder:"N" help:"How many to skip."`
	Limit  int `placeholder:"N" default:"100" help:"How many to show, up to 1000 (default: ${default})."`
}
