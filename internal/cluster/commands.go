package cluster

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"strings"
	"text/tabwriter"

	"github.com/stompd/stompd/ha"
	"github.com/stompd/stompd/internal/admin/api"
	"github.com/stompd/stompd/internal/display"
	"github.com/stompd/stompd/queue"
)

// ShowStatus prints the cluster as the member that flags name sees it.
func ShowStatus(ctx context.Context, out io.Writer, flags api.Flags, asJSON bool) error {
	status, err := call(ctx, flags, StatusRoute, api.Nothing{}, statusTimeout)
	if err != nil {
		return err
	}
	if asJSON {
		return display.PrintJSON(out, status)
	}
	_, err = io.WriteString(out, display.Harmless(describe(status)))
	return err
}

func describe(s ha.Status) string {
	var text strings.Builder
	if s.FailoverReady {
		text.WriteString("A failover would work now: any one member can be lost.\n")
	} else {
		fmt.Fprintf(&text, "A failover might NOT work now: %s.\n", s.Reason)
	}
	if s.Live != "" {
		fmt.Fprintf(&text, "%s is live in epoch %d%s.\n", s.Live, s.Epoch, map[string]string{
			"paired":    ", and a receipt means two copies",
			"rejoining": ", and waits for its backup again",
			"solo":      ", solo: a receipt means one copy",
		}[s.Mode])
	}
	for _, warning := range s.Warnings {
		fmt.Fprintf(&text, "Warning: %s.\n", warning)
	}
	table := tabwriter.NewWriter(&text, 0, 0, 2, ' ', 0)
	fmt.Fprint(table, "\nMEMBER\tROLE\tSTATE\tLAST ENTRY\tLAG\n")
	for _, m := range s.Members {
		if m.State == "unreachable" {
			fmt.Fprintf(table, "%s\t%s\t%s\t-\t-\n", m.Name, m.Role, m.State)
		} else {
			fmt.Fprintf(table, "%s\t%s\t%s\t%d\t%d\n", m.Name, m.Role, m.State, m.LastEntry, m.Lag)
		}
	}
	fmt.Fprintf(table, "\nLINK\tSTATE, AS %s SEES IT\n", s.Node)
	for _, l := range s.Links {
		fmt.Fprintf(table, "%s -> %s\t%s\n", l.From, l.To, strings.TrimSuffix(l.State+": "+l.Error, ": "))
	}
	_ = table.Flush() // into memory
	return text.String()
}

// HandOver asks a member to have another node made live, and waits until it is.
func HandOver(ctx context.Context, out io.Writer, flags api.Flags, to string) error {
	answer, err := call(ctx, flags, HandoverRoute, Handover{To: to}, handoverTimeout)
	if err != nil {
		return err
	} else if answer.To == "" {
		return errors.New("the node did not answer as stompd does: check --http")
	}
	_, err = fmt.Fprintf(out, "%s is live.\n", display.Harmless(answer.To))
	return err
}

// Promotion is `stompd cluster force-promote`.
type Promotion struct {
	Dir        string
	Standalone bool
	Confirmed  bool // else In is asked
	In         io.Reader
	Out        io.Writer
}

// Run says what may be lost, and promotes the directory if the operator agrees.
func (p Promotion) Run() error {
	if names, err := os.ReadDir(p.Dir); err != nil || len(names) == 0 { // opening would make it
		return fmt.Errorf("there is no data in %s: give --data the directory of the member to promote", p.Dir)
	}
	if err := ha.ForcePromote(p.Dir, queue.NewAuditor(), p.Standalone, p.confirm); err != nil {
		return err
	}
	next := "Start it as before: it serves alone, with one copy, until all the other members have joined it afresh."
	if p.Standalone {
		next = "Start it without --cluster, or with any member list to found a new cluster. Never start the other members on their old data."
	}
	_, err := fmt.Fprintln(p.Out, "Promoted.", next)
	return err
}

func (p Promotion) confirm(facts ha.Promotion) error {
	others := strings.Join(facts.Others, " and ")
	fmt.Fprintf(p.Out, `%s holds the journal up to entry %d, written in epoch %d.

If it goes on from there:
  - Whatever the cluster confirmed after that entry is LOST: messages sent since are gone,
    messages acked since come back, and their duplicate ids are forgotten.
  - %d of its last entries may never have been confirmed. They take effect all the same.
  - The old cluster ends. Make sure that %s are stopped, or clients could find two live nodes.

`, facts.Node, facts.LastEntry, facts.Epoch, facts.Uncertain, others)
	if p.Confirmed {
		return nil
	}
	fmt.Fprintf(p.Out, "Type %s to promote it: ", facts.Node)
	if line, _ := bufio.NewReader(io.LimitReader(p.In, 256)).ReadString('\n'); strings.TrimSpace(line) != facts.Node {
		return errors.New("not confirmed, so nothing has changed; a script may pass --yes")
	}
	return nil
}
