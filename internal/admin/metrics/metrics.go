// Package metrics describes one node to Prometheus. All but the latency of syncs is read when it is
// asked for, so it costs nothing between scrapes.
package metrics

import (
	"net/http"
	"strings"
	"sync"
	"time"

	"github.com/cockroachdb/pebble/v2/vfs"
	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"
	"github.com/prometheus/client_golang/prometheus/promhttp"

	"github.com/stompd/stompd/ha"
	"github.com/stompd/stompd/internal/journal"
	"github.com/stompd/stompd/queue"
)

// Sources are where the figures come from.
type Sources struct {
	Version string
	// Status has no members on a node that is not in a cluster.
	Status func() ha.Status
	// Engine returns nil while the node is not live.
	Engine      func() *queue.Engine
	Connections func() int
	// Refusals are by error code, and Certificates says when each file's expires.
	Refusals     func() map[string]uint64
	FailedLogins func() uint64
	Certificates func() map[string]time.Time
	Dir          string
	// MinFreeBytes is min-free-disk, and Destinations is metrics-destinations.
	MinFreeBytes, Destinations int
}

// Metrics is the handler of /metrics.
type Metrics struct {
	http.Handler
	sources Sources
	syncs   prometheus.Histogram

	mu       sync.Mutex // held for a scrape
	labelled map[queue.Address]bool
}

// New returns the metrics of a node.
func New(sources Sources) *Metrics {
	m := &Metrics{sources: sources, syncs: prometheus.NewHistogram(prometheus.HistogramOpts{
		Name:    "stompd_sync_duration_seconds",
		Help:    "How long a batch took to become durable, on the replicas too.",
		Buckets: prometheus.ExponentialBuckets(0.000125, 2, 17),
	})}
	registry := prometheus.NewRegistry()
	registry.MustRegister(m.syncs, unchecked(m.collect),
		collectors.NewGoCollector(), collectors.NewProcessCollector(collectors.ProcessCollectorOpts{}))
	m.Handler = promhttp.HandlerFor(registry, promhttp.HandlerOpts{MaxRequestsInFlight: 8})
	return m
}

// scrape gathers samples.
type scrape struct {
	out   chan<- prometheus.Metric
	descs map[string]*prometheus.Desc
}

// label is a name and a value.
type label [2]string

// put adds a sample, which is a counter's if its name ends as those do.
func (s scrape) put(name, help string, value float64, labels ...label) {
	var names, values []string
	for _, l := range labels {
		names = append(names, l[0])
		values = append(values, strings.ToValidUTF8(l[1], "\uFFFD"))
	}
	if s.descs[name] == nil {
		s.descs[name] = prometheus.NewDesc("stompd_"+name, help, names, nil)
	}
	kind := prometheus.GaugeValue
	if strings.HasSuffix(name, "_total") {
		kind = prometheus.CounterValue
	}
	s.out <- prometheus.MustNewConstMetric(s.descs[name], kind, value, values...)
}

func oneIf(holds bool) float64 {
	if holds {
		return 1
	}
	return 0
}

func (m *Metrics) collect(out chan<- prometheus.Metric) {
	m.mu.Lock()
	defer m.mu.Unlock()
	s := scrape{out, map[string]*prometheus.Desc{}}
	s.put("build_info", "Always 1.", 1, label{"version", m.sources.Version})
	s.put("connections", "Connections that this node serves, relayed ones too.", float64(m.sources.Connections()))
	s.node(m.sources.Status())
	m.collectAccess(s)
	if disk, known := journal.DiskUsage(vfs.Default, m.sources.Dir); known {
		s.put("disk_free_bytes", "Free space on the data directory's disk.", float64(disk.AvailBytes))
		s.put("disk_size_bytes", "The size of that disk.", float64(disk.TotalBytes))
		s.put("disk_min_free_bytes", "With less free space than this, sends are refused.", float64(m.sources.MinFreeBytes))
	}
	if engine := m.sources.Engine(); engine != nil {
		m.collectEngine(s, engine)
	}
}

func (m *Metrics) collectAccess(s scrape) {
	for code, count := range m.sources.Refusals() {
		s.put("refusals_total", "Errors that clients were given.", float64(count), label{"code", code})
	}
	s.put("failed_logins_total", "Wrong passwords and certificates of no user, on every port.", float64(m.sources.FailedLogins()))
	for file, expiry := range m.sources.Certificates() {
		s.put("certificate_expiry_timestamp_seconds", "When a certificate that is in use expires.", float64(expiry.Unix()), label{"file", file})
	}
}

func (s scrape) node(status ha.Status) {
	for _, role := range []string{"live", "backup", "standby", "witness", "remote"} {
		s.put("role", "1 for this node's role, and 0 for the others.", oneIf(role == status.Role), label{"role", role})
	}
	s.put("epoch", "Rises at each start and takeover.", float64(status.Epoch))
	s.put("failover_ready", "1 if losing any one node now would be survived.", oneIf(status.FailoverReady))
	s.put("cluster_members", "Members of the cluster, or 0 without one.", float64(len(status.Members)))
	if len(status.Members) > 0 {
		s.put("cluster_solo", "1 while the next receipt would mean one copy.", oneIf(status.Copies == 1))
		s.put("cluster_receipt_copies", "How many synced copies the next receipt would mean, or 0 if none can be given.", float64(status.Copies))
	}
	for _, member := range status.Members {
		name := label{"member", member.Name}
		reachable := member.State != "unreachable"
		s.put("member_up", "1 if this node hears from a member.", oneIf(reachable), name)
		if member.Role == "remote" {
			s.put("remote_lag_seconds", "The age of the oldest committed entry that a remote member lacks.", member.LagSeconds, name)
		}
		if reachable {
			s.put("member_lag_entries", "Committed journal entries that a member lacks.", float64(member.Lag), name)
		}
	}
}

// unchecked is a collector that does not announce its metrics, since they depend on the node's role.
type unchecked func(chan<- prometheus.Metric)

func (unchecked) Describe(chan<- *prometheus.Desc)       {}
func (f unchecked) Collect(out chan<- prometheus.Metric) { f(out) }
