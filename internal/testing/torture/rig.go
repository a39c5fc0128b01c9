package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"time"

	"github.com/stompd/stompd/internal/testing/process"
)

// setUp is a way to deploy the broker.
type setUp struct {
	name      string
	members   []string
	clustered bool
	spares    []string // the machines that may be added, if the members are to change
	upgrades  bool     // it starts on the first release
}

var setUps = []setUp{
	{name: "lone", members: []string{"a"}},
	{name: "standby", members: []string{"a", "b"}},
	{name: "pair", members: []string{"a", "b", process.Witness}, clustered: true},
	{name: "trio", members: []string{"a", "b", "c"}, clustered: true},
	{
		name: "changing", members: []string{"a", "b", process.Witness, process.Remote}, clustered: true,
		spares: []string{"c", "d", process.Witness + "2"},
	},
	{name: "upgrading", members: []string{"a", "b", process.Witness}, clustered: true, upgrades: true},
}

func setUpNames() (names []string) {
	for _, s := range setUps {
		names = append(names, s.name)
	}
	return names
}

func chooseSetUps(names []string) (chosen []setUp, err error) {
	for _, name := range names {
		i := slices.Index(setUpNames(), name)
		if i < 0 {
			return nil, fmt.Errorf("there is no set-up %q: choose from %s", name, strings.Join(setUpNames(), ", "))
		}
		chosen = append(chosen, setUps[i])
	}
	return chosen, nil
}

// rig is the processes of a set-up, and the network between them.
type rig struct {
	setUp
	machines []*node  // the spares too
	nodes    []*node  // those that are members now
	flags    []string // that all share
	proxies  []*proxy
	disks    []*process.Disk
	held     []io.Closer
}

// build prepares the nodes, and starts none. Call close, also after an error.
func (r *rig) build(ctx context.Context, p plan, flags []string, fail func(error)) error {
	r.flags = flags
	for _, name := range slices.Concat(r.members, r.spares) {
		n := &node{name: name, binary: p.binaries.current, clockFile: filepath.Join(p.dir, name+".clock"), fail: fail}
		if r.upgrades {
			n.binary = p.binaries.released
		}
		if err := errors.Join(r.equip(n, p.dir), r.house(n, p)); err != nil {
			return err
		}
		r.machines = append(r.machines, n)
	}
	r.nodes = slices.Clone(r.machines[:len(r.members)])
	for _, n := range r.machines {
		n.args = r.command(n, r.nodes)
		n.env = []string{"TORTURE_CLOCK=" + n.clockFile}
		if err := r.wire(ctx, n); err != nil {
			return err
		}
	}
	return nil
}

func (r *rig) equip(n *node, dir string) (err error) {
	for _, address := range []*string{&n.listen, &n.http, &n.cluster} {
		var claim io.Closer
		if *address, claim, err = process.Reserve(); err != nil {
			return err
		}
		r.held = append(r.held, claim)
	}
	file, err := os.Create(filepath.Join(dir, n.name+".log"))
	if err != nil {
		return err
	}
	n.log = &nodeLog{file: file, seen: map[event]time.Time{}}
	r.held = append(r.held, file)
	return nil
}

// house gives a node its data directory, on a disk of its own if the plan has those. A standby shares both.
func (r *rig) house(n *node, p plan) (err error) {
	n.data = filepath.Join(p.dir, n.name)
	switch {
	case !r.clustered && len(r.machines) > 0:
		n.data = r.machines[0].data
		n.disk = r.machines[0].disk
	case p.disks:
		if n.disk, err = process.NewDisk(n.data); err != nil {
			return err
		}
		r.disks = append(r.disks, n.disk)
		n.data = filepath.Join(n.disk.Dir, "data")
	}
	return nil
}

func (r *rig) hasDisks() bool { return len(r.disks) > 0 }

// command returns the arguments of a node that is one of those listed.
func (r *rig) command(n *node, list []*node) []string {
	args := append([]string{"serve", "--listen", n.listen, "--http", n.http}, r.flags...)
	switch {
	case len(list) == 1:
		return append(args, "--data", n.data)
	case !r.clustered:
		return append(args, "--data", n.data, "--standby")
	}
	var members []string
	for _, m := range list {
		members = append(members, m.name+"="+m.cluster)
		if m.isWitness() {
			args = append(args, "--witness", m.name)
		} else if m.isRemote() {
			args = append(args, "--remote", m.name)
		}
	}
	return append(args, "--data", n.data, "--node", n.name, "--cluster", strings.Join(members, ","), "--cluster-secret", process.Secret)
}

// wire puts a proxy on the way from a member to each other.
func (r *rig) wire(ctx context.Context, from *node) error {
	for _, to := range r.machines {
		if to == from || !r.clustered {
			continue
		}
		p, err := newProxy(ctx, from, to)
		if err != nil {
			return err
		}
		r.proxies = append(r.proxies, p)
		_, port, _ := strings.Cut(to.cluster, ":")
		from.env = append(from.env, fmt.Sprintf("TORTURE_DETOUR_%s=%s", port, p.listener.Addr()))
	}
	return nil
}

func (r *rig) close() (err error) {
	for _, n := range r.machines {
		n.kill()
	}
	for _, c := range r.held {
		c.Close()
	}
	for _, d := range r.disks {
		err = errors.Join(err, d.Unmount())
	}
	return err
}

// heal undoes every fault but the clocks'.
func (r *rig) heal() {
	for _, p := range r.proxies {
		p.heal()
	}
	for _, n := range r.nodes {
		n.signal(syscall.SIGCONT)
		n.launch()
	}
}

// whole returns the live node, or why the set-up is not at full strength.
func (r *rig) whole() (live *node, err error) {
	for _, n := range r.nodes {
		switch s := n.status(); {
		case s.Role == "":
			return nil, fmt.Errorf("%s does not answer", n.name)
		case r.clustered && !s.FailoverReady:
			return nil, fmt.Errorf("%s is not ready for a failover", n.name)
		case s.Role == "live":
			live = n
		}
	}
	if live == nil {
		return nil, errors.New("no node is live")
	}
	return live, nil
}

// others returns the nodes but one.
func (r *rig) others(but *node) []*node {
	return slices.DeleteFunc(slices.Clone(r.nodes), func(n *node) bool { return n == but })
}

func only(nodes []*node, is func(*node) bool) []*node {
	return slices.DeleteFunc(slices.Clone(nodes), func(n *node) bool { return !is(n) })
}
