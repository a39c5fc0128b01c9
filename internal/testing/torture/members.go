package main

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/stompd/stompd/ha"
	"github.com/stompd/stompd/internal/testing/process"
)

// change is a change of members that an operator has asked for. Faults strike while it goes on, and
// the operator asks again once they are undone.
type change struct {
	coming *node   // or nil
	going  []*node // the one that is named comes first
	named  bool    // the command names one that goes

	abandon func() // ends the first command
}

func (c change) command() []string {
	if c.coming == nil {
		return []string{"cluster", "remove", c.going[0].name}
	}
	args := []string{"cluster", "add", c.coming.name + "=" + c.coming.cluster}
	switch {
	case c.coming.isWitness():
		args = append(args, "--witness")
	case c.coming.isRemote():
		args = append(args, "--remote")
	}
	if c.named {
		args = append(args, "--replaces", c.going[0].name)
	}
	return args
}

// staying returns the members that a change leaves.
func (c change) staying(members []*node) []*node {
	return slices.DeleteFunc(slices.Clone(members), func(n *node) bool { return slices.Contains(c.going, n) })
}

// drawChange returns a change that leaves a sound cluster.
func (t *trial) drawChange() change {
	spare := func(is func(*node) bool) *node {
		i := slices.IndexFunc(t.machines, func(n *node) bool { return is(n) && !slices.Contains(t.nodes, n) })
		if i < 0 {
			return nil
		}
		return t.machines[i]
	}
	data := only(t.nodes, (*node).isData)
	witness := only(t.nodes, (*node).isWitness)
	one := []*node{pick(t.rand, append(data, t.live))}
	choices := []change{{coming: spare((*node).isRemote), going: only(t.nodes, (*node).isRemote)}}
	switch len(data) {
	case 2:
		choices = append(choices,
			change{coming: spare((*node).isData), going: witness},
			change{coming: spare((*node).isWitness), going: witness},
			change{coming: spare((*node).isData), going: one, named: true})
	case 3:
		choices = append(choices,
			change{coming: spare((*node).isData)},
			change{coming: spare((*node).isWitness), going: one, named: true},
			change{coming: spare((*node).isData), going: one, named: true})
	default:
		choices = append(choices, change{going: one}, change{going: one})
	}
	if choices[0].coming != nil { // the remote member is missed
		choices = append(choices, choices[0], choices[0])
	}
	return pick(t.rand, choices)
}

// changeMembers asks for a change, and strikes while it goes on. No other member's flags are corrected.
func (t *trial) changeMembers() {
	c := t.drawChange()
	asked := pick(t.rand, t.nodes)
	t.note("change of members")
	t.say("  %s, asking %s", strings.Join(c.command(), " "), asked.name)
	if n := c.coming; n != nil {
		n.args = t.command(n, append(c.staying(t.nodes), n))
		t.nodes = append(t.nodes, n)
		n.launch()
	}
	ctx, cancel := context.WithCancel(t.ctx)
	ended := make(chan struct{})
	go func() {
		defer close(ended)
		_ = askFor(ctx, c, asked) // faults may make it fail
	}()
	c.abandon = func() {
		cancel()
		<-ended
	}
	t.change = &c

	staying := c.staying(t.nodes)[0]
	under := moment{inJoin, func() bool { return staying.clusterStatus().Change != "" }}
	target := c.coming
	if target == nil {
		under.name = inRemoval
		target = c.going[0]
	}
	t.besiege(target, []moment{under}, func() bool {
		select {
		case <-ended:
			return staying.failoverReady()
		default:
			return false
		}
	})
}

func askFor(ctx context.Context, c change, asked *node) error {
	out, err := process.Prepare(ctx, asked.binary, append(c.command(), "--http", asked.http)).CombinedOutput()
	if err != nil && (c.coming != nil || !strings.Contains(string(out), "no member is called")) {
		return fmt.Errorf("stompd %s: %s", strings.Join(c.command(), " "), out)
	}
	return nil
}

// finishChange asks for the round's change until it is made, and scraps the members that have gone.
func (t *trial) finishChange() {
	c := t.change
	if c == nil {
		return
	}
	t.change = nil
	c.abandon()
	staying := c.staying(t.nodes)
	t.eventually(func() error { return askFor(t.ctx, *c, staying[0]) })
	if t.ctx.Err() != nil {
		return
	}
	t.nodes = staying
	t.eventually(func() error { // the last member that had the old list must have the new one
		_, err := t.whole()
		return err
	})
	for _, n := range c.going {
		n.kill()
		if err := n.erase(); err != nil {
			t.fail(err)
		}
	}
}

// promoteRemote lets the remote member catch up, loses the main site, and makes that member the set-up.
// So the drain that follows holds its copy to every promise.
func (t *trial) promoteRemote(remote *node) {
	t.say("the promotion")
	t.eventually(func() error {
		live, err := t.whole()
		if err != nil {
			return err
		}
		s := live.clusterStatus()
		caughtUp := func(m ha.MemberStatus) bool { return m.Name == remote.name && m.State == "ok" && m.Lag == 0 }
		if s.Live != live.name || !slices.ContainsFunc(s.Members, caughtUp) {
			return errors.New("the remote member does not catch up")
		}
		return nil
	})
	eachAtOnce(t.nodes, (*node).kill)
	out, err := process.Prepare(t.ctx, remote.binary, []string{"cluster", "force-promote", "--yes", "--data", remote.data}).CombinedOutput()
	if err != nil {
		t.fail(fmt.Errorf("promoting %s: %w: %s", remote.name, err, out))
	}
	t.nodes = []*node{remote}
	t.clustered = false
	remote.args = t.command(remote, t.nodes)
}
