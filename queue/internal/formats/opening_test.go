package formats

import (
	"cmp"
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"testing"
	"time"

	"github.com/stompd/stompd/internal/admin/api"
	"github.com/stompd/stompd/internal/journal"
	"github.com/stompd/stompd/internal/testing/peer"
	"github.com/stompd/stompd/internal/testing/process"
	"github.com/stompd/stompd/queue"
	"github.com/stompd/stompd/queue/internal/record"
)

var (
	members = []string{"a", "b", process.Witness}
	farOff  = time.Date(2200, 1, 1, 0, 0, 0, 0, time.UTC)
)

// newestSample is the newest format that a client can make the broker use.
const newestSample = 2

// survivors is how many messages of each format's sample have been copied out of their entries.
var survivors = map[int]uint64{1: 1, 2: 2}

const subscription = "/subscription/client/shop/dear"

// contents is what every sample holds, in the order of delivery.
var contents = map[string][]string{
	"/queue/survivor":    {"copied out of its entry"},
	"/queue/plain":       {"first", "bin\x00\xffary"},
	"/queue/priorities":  {"p9", "p4", "p0"},
	"/queue/delayed":     {"later"},
	"/queue/overdue":     {"due while stopped"},
	"/queue/expiring":    {"lasting"},
	"/queue/groups":      {"a1", "b1", "a2"},
	"/queue/last-value":  {"b1", "a2"},
	"/queue/DLQ":         {"dead"},
	"/queue/backing-off": {"failed once"},
	"/queue/returned":    {"seen once"},
	"/queue/ids":         {"waiting"},
	"/queue/paused":      {"held back"},
	"/queue/requests":    {"asked"},
	"/queue/unapplied":   {"applied", "only in the log"},
	subscription:         {"dear"},
}

func TestEveryFormatOpensWhole(t *testing.T) {
	for format := 1; format <= newestSample; format++ {
		samples := filepath.Join(process.Root(t), "testdata", fmt.Sprint("format-", format))
		if *update && format == newestSample {
			makeSamples(t, samples)
		}
		t.Run(fmt.Sprint("directory ", format), func(t *testing.T) {
			n := process.New(t)
			copyDirectory(t, filepath.Join(samples, "data"), n.Dir)
			if r, err := journal.Check(t.Context(), n.Dir, queue.NewAuditor()); err != nil || r.Survivors != survivors[format] || r.Unapplied != 1 {
				t.Fatalf("the check gives %+v, %v", r, err)
			}
			n.Restart()
			verify(t, n, format, nil)
		})
		t.Run(fmt.Sprint("backup ", format), func(t *testing.T) {
			n := process.New(t)
			if r := process.Run(t, "", "restore", filepath.Join(samples, "backup"), "--data", n.Dir); r.Code != 0 {
				t.Fatal(r.Stderr)
			}
			n.Restart()
			verify(t, n, format, map[string][]string{"/queue/unapplied": {"applied"}})
		})
		t.Run(fmt.Sprint("cluster ", format), func(t *testing.T) {
			c := process.NewCluster(t, members)
			for _, n := range c.Nodes {
				copyDirectory(t, filepath.Join(samples, "cluster", c.Name(n)), n.Dir)
				if r, err := journal.Check(t.Context(), n.Dir, queue.NewAuditor()); err != nil || !r.Member {
					t.Fatalf("the check of %s gives %+v, %v", c.Name(n), r, err)
				}
			}
			verify(t, c.Start().Live(), format, map[string][]string{"/queue/replicated": {"in the log of each member"}})
		})
	}
}

func list(t *testing.T, n *process.Node, destination string) []api.Message {
	return call(t, n, api.MessagesRoute, api.ListMessages{Named: api.Named{Destination: destination}, BodyBytes: 100}).Items
}

func bodies(messages []api.Message) (all []string) {
	for _, m := range messages {
		all = append(all, cmp.Or(m.BodyJSON, string(m.Bytes())))
	}
	return all
}

func verify(t *testing.T, n *process.Node, format int, differences map[string][]string) {
	want := maps.Clone(contents)
	maps.Copy(want, differences)
	if format >= record.FormatAMQP {
		maps.Copy(want, amqpContents)
	}
	process.Eventually(t, "what fell due or expired meanwhile is dealt with", func() bool {
		overdue := list(t, n, "/queue/overdue")
		return len(overdue) == 1 && overdue[0].State == "ready" && len(list(t, n, "/queue/expiring")) == 1
	})
	got := map[string][]string{}
	for _, d := range call(t, n, api.DestinationsRoute, api.ListDestinations{}).Items {
		if d.Paused != (d.Destination == "/queue/paused") || d.Kind == "temp-queue" {
			t.Errorf("found %+v", d)
		}
		if messages := list(t, n, d.Destination); len(messages) > 0 {
			got[d.Destination] = bodies(messages)
		}
	}
	if !maps.EqualFunc(got, want, slices.Equal) {
		t.Fatalf("got  %q\nwant %q", got, want)
	}
	verifyMessages(t, n)
	verifyBehaviour(t, n)
	if format >= record.FormatAMQP {
		verifyAMQP(t, n)
	}
	if got := call(t, n, api.StatusRoute, api.Nothing{}).Format; got != format {
		t.Errorf("the format is now %d", got)
	}
}

func verifyMessages(t *testing.T, n *process.Node) {
	has := func(m api.Message, name, value string) bool {
		return slices.Contains(m.Headers, api.Header{Name: name, Value: value})
	}
	for destination, holds := range map[string]func(api.Message) bool{
		"/queue/plain":       func(m api.Message) bool { return has(m, "note", "a:b\nc") },
		"/queue/priorities":  func(m api.Message) bool { return m.Priority == 9 && m.Deliveries == 0 },
		"/queue/delayed":     func(m api.Message) bool { return m.State == "delayed" && m.NotBefore.Equal(farOff) },
		"/queue/expiring":    func(m api.Message) bool { return m.ExpiresAt.Equal(farOff) },
		"/queue/DLQ":         func(m api.Message) bool { return has(m, "original-destination", "/queue/rejected") },
		"/queue/backing-off": func(m api.Message) bool { return m.NotBefore.After(farOff) && m.Deliveries == 1 && m.Failures == 1 },
		subscription:         func(m api.Message) bool { return m.Topic == "/topic/prices.tea" },
	} {
		if m := list(t, n, destination)[0]; !holds(m) {
			t.Errorf("%s has %+v", destination, m)
		}
	}
}

// verifyBehaviour shows what no listing does: selectors, settings, keys, ids and groups still work.
func verifyBehaviour(t *testing.T, n *process.Node) {
	p := peer.Connect(t, n.Addr)
	p.Do(peer.Send("/topic/prices.rice", "cheap", "amount", "2"))
	p.Do(peer.Send("/topic/prices.rice", "dearer", "amount", "12"))
	if got := bodies(list(t, n, subscription)); !slices.Equal(got, []string{"dear", "dearer"}) {
		t.Errorf("the subscription has %q", got)
	}
	p.Do(peer.Send("/queue/last-value", "b2", "_AMQ_LVQ_NAME", "b"))
	if got := bodies(list(t, n, "/queue/last-value")); !slices.Equal(got, []string{"a2", "b2"}) {
		t.Errorf("the last-value queue has %q", got)
	}
	for id, want := range map[string]string{"one": "true", "two": "true", "three": ""} {
		if got := p.Do(peer.Send("/queue/ids", "", "dedup-id", id)).Header("duplicate"); got != want {
			t.Errorf("the id %q gets duplicate:%s", id, got)
		}
	}
	if h := p.Take("/queue/returned"); h.Header("delivery-count") != "2" || h.Header("after-failover") != "true" {
		t.Errorf("the returned message has %v", h)
	}
	first, other := p.Take("/queue/groups"), peer.Connect(t, n.Addr)
	second := other.Take("/queue/groups")
	other.Do(peer.Ack(second))
	if got := bodies(list(t, n, "/queue/groups")); string(first.Body) != "a1" || !slices.Equal(got, []string{"a2"}) {
		t.Errorf("while one consumer holds %q, another leaves %q", first.Body, got)
	}
}
