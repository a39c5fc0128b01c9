//go:build overload && linux

package overload

import (
	"strings"
	"testing"

	"github.com/stompd/stompd/internal/testing/process"
)

// site is a lone node or a pair, whose data nodes are capped.
type site struct {
	t        *testing.T
	data     []*capped
	pair     *process.Cluster // nil for a lone node
	live     *capped
	boundMiB int // for the peak of each process

	// How the site stood when it was last ready.
	epoch uint64
	solos int
}

// room is the memory of a site's data nodes.
type room struct {
	capMiB   int // they are told of it, and killed beyond it
	boundMiB int // they should stay under it
}

// onEachSite runs a test on a lone node and on a pair, which are started with args.
func onEachSite(t *testing.T, memory room, test func(*testing.T, *site), args ...string) {
	for _, kind := range []string{"lone", "pair"} {
		t.Run(kind, func(t *testing.T) {
			t.Parallel()
			s := &site{t: t, boundMiB: memory.boundMiB}
			var nodes []*process.Node
			if kind == "lone" {
				nodes = append(nodes, process.New(t, args...))
			} else {
				s.pair = process.NewCluster(t, []string{"a", "b", process.Witness}, args...)
				nodes = s.pair.Data
			}
			for _, n := range nodes {
				s.data = append(s.data, confine(t, n))
				n.MemoryCap = memory.capMiB * mib
			}
			s.start()
			test(t, s)
		})
	}
}

func (s *site) start() {
	s.t.Helper()
	if s.pair == nil {
		s.data[0].Restart()
	} else {
		s.pair.Start()
	}
	s.findLive()
}

func (s *site) findLive() {
	s.t.Helper()
	process.Eventually(s.t, "a node is live", func() bool {
		for _, n := range s.data {
			status := n.Status()
			if status.Role == "live" {
				s.live, s.epoch = n, status.Epoch
				return true
			}
		}
		return false
	})
	s.live.WaitReady()
	s.solos = s.countSolos()
}

func (s *site) countSolos() int { return strings.Count(s.live.Log(), "going on solo") }

// stayedCalm fails the test if the load alone has caused a takeover, left the pair with one copy,
// or taken a process past the bound.
func (s *site) stayedCalm(when string) {
	s.t.Helper()
	for _, n := range s.data {
		role, peakMiB := "backup", n.PeakMemory()/mib
		if n == s.live {
			role = "live node"
		}
		s.t.Logf("%s: the %s has peaked at %d MiB", when, role, peakMiB)
		if peakMiB >= s.boundMiB {
			s.t.Errorf("%s: the %s should have stayed under %d MiB", when, role, s.boundMiB)
		}
	}
	if now := s.live.Status(); now.Role != "live" || now.Epoch != s.epoch {
		s.t.Fatalf("%s: the node that was live in epoch %d is %+v", when, s.epoch, now)
	}
	if s.countSolos() > s.solos {
		s.t.Errorf("%s: the live node has gone solo", when)
	}
}

// holds runs a check now, after all data nodes were killed and started again, and on a pair after
// the backup has become live. So each node has applied everything by the end.
func (s *site) holds(check func()) {
	s.t.Helper()
	check()
	s.stayedCalm("after the flood")

	for _, n := range s.data {
		n.Kill()
	}
	s.start()
	check()
	s.stayedCalm("after the restart")

	if s.pair != nil {
		s.handOver()
		check()
		s.stayedCalm("after the handover")
	}
}

func (s *site) handOver() {
	s.t.Helper()
	s.pair.WaitFailoverReady()
	result := process.Run(s.t, "", "cluster", "handover", "--http", s.live.HTTP)
	if result.Code != 0 {
		s.t.Fatalf("the handover failed: %s", result.Stderr)
	}
	s.live.WaitRole("backup")
	s.pair.WaitFailoverReady()
	s.findLive()
}
