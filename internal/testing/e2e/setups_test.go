package e2e

import (
	"strings"
	"testing"

	"github.com/stompd/stompd/internal/testing/process"
)

// setUps are the ways to run stompd. The examples must pass on each.
var setUps = map[string]func(t *testing.T, flags ...string) deployment{
	"alone":        startAlone,
	"shared store": startSharedStore,
	"pair":         replicated(process.StartPair),
	"three nodes":  replicated(process.StartTrio),
}

// deployment is a running set-up.
type deployment struct {
	nodes []*process.Node // those that serve clients
	// waitWhole returns once the live node could be lost, after a node has been launched again.
	waitWhole func(relaunched *process.Node)
}

func startAlone(t *testing.T, flags ...string) deployment {
	return deployment{[]*process.Node{process.Start(t, flags...)}, (*process.Node).WaitReady}
}

func startSharedStore(t *testing.T, flags ...string) deployment {
	live := process.Start(t, append([]string{"--standby"}, flags...)...)
	return deployment{[]*process.Node{live, live.StartStandby()}, func(n *process.Node) { n.WaitRole("standby") }}
}

func replicated(start func(testing.TB, ...string) *process.Cluster) func(*testing.T, ...string) deployment {
	return func(t *testing.T, flags ...string) deployment {
		c := start(t, flags...)
		return deployment{c.Data, func(*process.Node) { c.WaitFailoverReady() }}
	}
}

// killLive kills the live node, lets another take over if there is one, and starts it again.
func (d deployment) killLive(t *testing.T) {
	victim := process.WaitLive(t, d.nodes...)
	victim.Kill()
	if len(d.nodes) > 1 {
		process.WaitLive(t, d.nodes...)
	}
	victim.Launch()
	d.waitWhole(victim)
}

func (d deployment) addresses() string {
	var addresses []string
	for _, n := range d.nodes {
		addresses = append(addresses, n.Addr)
	}
	return strings.Join(addresses, ",")
}

func (d deployment) logs() (text string) {
	for _, n := range d.nodes {
		text += n.Log()
	}
	return text
}
