package bench_test

import (
	"slices"
	"testing"
	"time"

	"github.com/stompd/stompd/internal/cli/bench"
	"github.com/stompd/stompd/internal/testing/process"
)

const (
	siteDelay = 50 * time.Millisecond // each way
	siteRun   = 2 * time.Second
	// beyondCatchUp is more messages of "stream" than the default catch-up-size holds.
	beyondCatchUp = 270_000
)

// sites is a pair whose links to a remote member pass through a longLink.
type sites struct {
	*testing.B
	main   []*node
	live   *node
	remote *node
	member string
	link   *longLink
}

func startSites(b *testing.B) *sites {
	binary := divertible(b)
	c := process.NewCluster(b, []string{"a", "b", process.Witness})
	s := &sites{B: b, main: slices.Clone(c.Nodes), link: &longLink{delay: siteDelay}}
	s.remote = c.Enlist(process.Remote, []string{"a", "b", process.Witness, process.Remote})
	s.member = c.Member(process.Remote)
	toRemote := s.link.detour(b, s.member)
	for _, n := range s.main {
		n.Binary = binary
		n.Env = []string{toRemote}
		s.remote.Env = append(s.remote.Env, s.link.detour(b, c.Member(c.Name(n))))
	}
	s.remote.Binary = binary
	c.Forget(process.Remote)
	s.live = c.Start().Live()
	return s
}

// siteFigures is what the main site does under one load.
type siteFigures struct {
	rate float64
	cpu  float64 // of its three processes, for each message
}

func (s *sites) measure(workload string) siteFigures {
	cpu := func() (total time.Duration) {
		for _, n := range s.main {
			total += cpuTime(s.B, n)
		}
		return total
	}
	before := cpu()
	result, err := bench.Run(s.Context(), bench.Config{Address: s.live.Addr, Workload: workload, Queues: 1, Duration: siteRun, Patience: process.Patience})
	if err != nil {
		s.Fatal(err)
	}
	return siteFigures{result.Rate, float64(cpu()-before) / float64(result.Confirmed)}
}

// round measures with no remote member, and returns that with the figures for one: far away, from the
// moment that its link is cut, and later in the cut, once no more journal is kept for it.
func (s *sites) round(workload string) (none siteFigures, with map[string]siteFigures) {
	none = s.measure(workload)
	s.remote.Launch()
	s.remote.WaitLog("listening for the cluster")
	steer(s.B, s.live, "add", s.member, "--remote")
	with = map[string]siteFigures{"far": s.measure(workload)}
	s.link.cut.Store(true)
	with["cut"] = s.measure(workload)
	if workload == "stream" { // the others would take minutes to get there
		load(s.B, bench.Config{Address: s.live.Addr, Count: beyondCatchUp})
		with["later"] = s.measure(workload)
	}
	s.remote.Wipe()
	s.link.cut.Store(false)
	steer(s.B, s.live, "remove", process.Remote)
	return none, with
}

// BenchmarkRemote reports a pair's rate with a remote member 50 ms away, and with the link to it cut, as
// ratios to the rate with none. Each is the median of the iterations.
//
// The remote member and the link run on this machine, and take processor and disk from the pair, which they
// would not at a second site. The rates include that. The ratios of the pair's own processor time for each
// message leave it out, and are what a remote member costs a main site that is short of processor.
func BenchmarkRemote(b *testing.B) {
	for _, workload := range []string{"stream", "sync", "latency"} {
		b.Run(workload, func(b *testing.B) {
			s := startSites(b)
			s.measure(workload) // to warm up
			figures := map[string][]float64{}
			for b.Loop() {
				none, with := s.round(workload)
				figures["msg/s"] = append(figures["msg/s"], none.rate)
				for name, f := range with {
					figures[name+"-rate"] = append(figures[name+"-rate"], f.rate/none.rate)
					figures[name+"-cpu"] = append(figures[name+"-cpu"], f.cpu/none.cpu)
				}
			}
			reportMedians(b, figures)
		})
	}
}

// BenchmarkApart runs a pair whose members are 2 ms apart, each way. Producers that wait for their
// receipts can have no more than their window confirmed in the time that one lone send takes. So it
// reports each workload's rate, and that as a share of this bound.
func BenchmarkApart(b *testing.B) {
	c := process.NewCluster(b, []string{"a", "b", process.Witness})
	link := &longLink{delay: 2 * time.Millisecond}
	var detours []string
	for _, n := range c.Nodes {
		detours = append(detours, link.detour(b, c.Member(c.Name(n))))
	}
	for _, n := range c.Nodes {
		n.Binary = divertible(b)
		n.Env = detours
	}
	s := &sites{B: b, main: c.Nodes, live: c.Start().Live()}
	s.measure("stream") // to warm up
	figures := map[string][]float64{}
	for b.Loop() {
		roundTrips := s.measure("latency").rate
		figures["latency-msg/s"] = append(figures["latency-msg/s"], roundTrips)
		for workload, window := range map[string]float64{"sync": 32, "stream": 4 * 256} {
			rate := s.measure(workload).rate
			figures[workload+"-msg/s"] = append(figures[workload+"-msg/s"], rate)
			figures[workload+"-share"] = append(figures[workload+"-share"], rate/(window*roundTrips))
		}
	}
	reportMedians(b, figures)
}

func reportMedians(b *testing.B, figures map[string][]float64) {
	b.ReportMetric(0, "ns/op")
	for unit, values := range figures {
		slices.Sort(values)
		b.ReportMetric(values[len(values)/2], unit)
	}
}
