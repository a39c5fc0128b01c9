//go:build browser

package console_test

import (
	"fmt"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/stompd/stompd/client"
	"github.com/stompd/stompd/internal/testing/process"
)

var pairNames = []string{"a", "b", process.Witness}

const verdict = `(document.querySelector(".verdict")?.innerText ?? "")`

// expectVerdict waits until the page, which is a node's, shows a verdict in a tone that has all the
// texts, and until cluster status on that node prints the very same words.
func (p tab) expectVerdict(n *process.Node, tone string, texts ...string) {
	p.t.Helper()
	where := "#banner"
	if tone == "good" {
		where = "main"
	}
	for _, text := range texts {
		p.see(where+" .verdict."+tone, text)
	}
	process.Eventually(p.t, "cluster status prints the page's words", func() bool {
		printed := process.Run(p.t, "", "cluster", "status", "--http", n.HTTP).Stdout
		opening, _, _ := strings.Cut(printed, "The data is in format")
		return strings.Join(strings.Fields(opening), " ") == strings.Join(strings.Fields(eval[string](p, verdict)), " ")
	})
}

const (
	served    = "Clients are served."
	notServed = "No client is served"
	oneCopy   = "the next receipt means one copy"
	twoCopies = "the next receipt means two copies"
)

func TestPairLosesItsBackupAndThenItsWitness(t *testing.T) {
	t.Parallel()
	pair := process.StartPair(t)
	a, b := pair.Roles()
	c := dial(t, a.Addr)
	c.send("/queue/orders", "confirmed")
	p := open(t, home(a.HTTP))
	p.expectVerdict(a, "good", "A failover would work now", "a is live", twoCopies, served)
	p.see(".figures div:not(.warn)", "Copies2")
	p.see(".figures", "Free disk on a")
	p.see(".figures", "Memory on a")
	p.until(`!/\d,\d+ TiB/.test(main.textContent)`) // a container with no limit gives a huge one
	p.photograph("pair-ready")

	b.Stop()
	p.expectVerdict(a, "warn", "a is live", oneCopy, served, "Losing a or w would stop the service.", "What to do: Start b")
	p.see(".figures .warn", "Copies1")
	p.photograph("pair-one-copy")
	for _, page := range []string{"Destinations", "Connections", "Settings", "Send"} {
		p.click("nav a", page)
		p.see("h1", page)
		p.see("#banner .warn", oneCopy)
	}

	p.click("nav a", "Overview")
	p.see(".figures", "Ready1")
	pair.Node(process.Witness).Stop()
	p.expectVerdict(a, "bad", "The cluster is down", "no node is live", notServed, "What to do: Start b and w")
	p.see(".figures .bad", "Copies0")
	p.see(".age", "Not current")
	p.see("td", "a cannot reach b")
	p.expectNothingLooksWell()
	p.photograph("pair-down")

	b.Launch()
	p.expectVerdict(a, "warn", twoCopies, served, "Losing a or b would stop the service.", "What to do: Start w")
	p.photograph("pair-no-witness")
}

// expectNothingLooksWell wants no green but in past events.
func (p tab) expectNothingLooksWell() {
	p.t.Helper()
	p.until(`!document.querySelector(".notice.good, #header .good, .member.live.ok:not(.idle)")`)
}

func TestPairThatMayNotGoSolo(t *testing.T) {
	t.Parallel()
	pair := process.StartPair(t, "--allow-solo=false")
	a, b := pair.Roles()
	c := dial(t, a.Addr)
	p := open(t, home(a.HTTP))
	p.expectVerdict(a, "good", twoCopies, "Losing a or b would stop the service.")
	b.Kill()
	_, err := c.SendAsync(c.ctx, client.Message{Destination: "/queue/orders"})
	must(t, err)
	p.expectVerdict(a, "bad", "a is live", "can give no receipt", notServed, "What to do: Start b")
	p.see(".figures .bad", "Sent1some may be unconfirmed")
	p.expectNothingLooksWell()
	p.photograph("pair-blocked")
}

func TestTakeoverHasTheBrokersOwnTime(t *testing.T) {
	t.Parallel()
	pair := process.StartPair(t)
	a, b := pair.Roles()
	dial(t, a.Addr).send("/queue/orders", "survives")
	p := open(t, home(a.HTTP))
	p.expectVerdict(a, "good", "a is live")
	p.see(".legend", "Ready 1")

	killed := time.Now().Truncate(time.Second)
	a.Kill()
	b.WaitRole("live")
	live := time.Now()
	p.see("#banner .bad", "This node is not answering. It was last heard")
	p.expectNothingLooksWell()
	p.until(`/from ([3-9]|\d\d) s ago/.test(document.querySelector(".age")?.textContent)`) // so that a restart is not mistaken for it
	p.photograph("away")

	a.Launch()
	p.see("#banner", "b took over from a at")
	said := regexp.MustCompile(`took over from a at (.*? UTC)`).FindStringSubmatch(eval[string](p, `banner.textContent`))
	at, err := time.Parse(time.DateTime+" MST", said[1])
	if err != nil || at.Before(killed) || at.After(live) {
		t.Errorf("the page says %q, and b took over between %v and %v", said[0], killed, live)
	}
	p.expectVerdict(a, "good", "b is live", twoCopies, served)
	p.see(".member.live .who", "b")
	p.see(".figures", "Ready1")
	p.see(".figures", "Free disk on b")
	p.see("td", "b took over from a")
	p.see("td", "It had not stopped in order")
	p.until(`!!document.querySelector("line.takeover")`)
	p.photograph("takeover")

	p.click("button", "Hand over to a")
	p.photograph("handover")
	p.confirm("a will become the live node, in place of b", "Hand over")
	p.see("#toast", "a is live")
	p.expectVerdict(a, "good", "a is live", "It took over from b")

	w := pair.Node(process.Witness)
	p.goTo(home(w.HTTP))
	p.see("#banner", "This node is the witness")
	p.expectVerdict(w, "good", "a is live", twoCopies)
	p.photograph("witness")
}

func TestSilentLiveNodeNeverTakesOver(t *testing.T) {
	t.Parallel()
	pair := process.StartPair(t)
	a, b := pair.Roles()
	epoch := a.Status().Epoch
	p := open(t, home(b.HTTP))
	p.expectVerdict(b, "good", "a is live")
	eval[bool](p, `window.shown = new Set();
		new MutationObserver(() => shown.add(banner.textContent + " " + `+verdict+`)).observe(document.body, {subtree: true, childList: true, characterData: true});
		true`)
	a.Pause()
	p.expectVerdict(b, "warn", "b is live", oneCopy, served, "What to do: Start a")
	for _, text := range eval[[]string](p, "[...shown]") {
		named := regexp.MustCompile(`(\w) (?:is|was) live in epoch (\d+)`).FindStringSubmatch(text)
		if strings.Contains(text, "a took over") || named != nil && (named[1] == "a") != (named[2] == fmt.Sprint(epoch)) {
			t.Errorf("a was live in epoch %d, and the page said: %s", epoch, text)
		}
	}
}

func TestBackupThatLacksEntriesSaysThatNoTakeoverWillCome(t *testing.T) {
	t.Parallel()
	pair := process.StartPair(t)
	a, b := pair.Roles()
	b.Stop()
	c := dial(t, a.Addr)
	for range 20 {
		c.send("/queue/orders", "in one copy")
	}
	a.Kill()
	b.Launch()
	b.WaitRole("backup")
	p := open(t, home(b.HTTP))
	p.expectVerdict(b, "bad", "no node is live", "so no takeover will come", notServed, "What to do: Bring a back with its data")
	p.until(`/b lacks 2\d entries/.test(` + verdict + `)`)
	p.see(".member", "blacks 2")
	p.photograph("pair-stale")
}

func TestCutLinks(t *testing.T) {
	t.Parallel()
	pair := process.NewCluster(t, pairNames)
	toWitness := layCable(t, pair, "b", process.Witness)
	toLive := layCable(t, pair, "a", "b")
	a, b := pair.Start().Roles()
	p := open(t, home(a.HTTP))

	toWitness.cut()
	p.expectVerdict(a, "warn", "a is live", twoCopies, served, "Losing a would stop the service.", "What to do: Mend the network between b and w.")
	p.until(`document.querySelectorAll(".link.down").length === 1`)
	p.photograph("cut-from-witness")
	toWitness.mend()
	p.expectVerdict(a, "good", "A failover would work now")

	toLive.cut()
	dial(t, a.Addr).send("/queue/orders", "in one copy")
	p.expectVerdict(a, "warn", "a is live", oneCopy, served, "What to do: Mend the network between a and b.")
	p.goTo(home(b.HTTP))
	p.expectVerdict(b, "bad", "b is cut off", "a is live", oneCopy, "Clients of a are served, and none through b.", "Do not force-promote")
	p.photograph("cut-from-live")
	toLive.mend()
	p.expectVerdict(b, "good", "a is live", twoCopies)
	p.see(".figures", "Ready1")
}

func TestTrioFormsAndLosesItsMembers(t *testing.T) {
	t.Parallel()
	trio := process.NewCluster(t, []string{"a", "b", "c"})
	a := trio.Node("a")
	a.Launch()
	a.WaitRole("backup")
	p := open(t, home(a.HTTP))
	p.expectVerdict(a, "bad", "waiting to meet b and c", notServed, "What to do: Start b and c")
	trio.Start()
	p.expectVerdict(a, "good", "a is live", twoCopies, served)
	trio.Node("c").Kill()
	p.expectVerdict(a, "warn", "a is live", twoCopies, served, "Losing a or b would stop the service.", "What to do: Start c")
	trio.Node("b").Kill()
	p.expectVerdict(a, "bad", "no node is live", notServed, "What to do: Start b and c")
}

func TestFullDiskIsNotGreen(t *testing.T) {
	t.Parallel()
	pair := process.NewCluster(t, pairNames)
	pair.Node("b").Args = append(pair.Node("b").Args, "--min-free-disk=1000000GiB")
	a, _ := pair.Start().Roles()
	p := open(t, home(a.HTTP))
	p.expectVerdict(a, "bad", "a is live", twoCopies, "Sends are refused: the disk of b is full.", "What to do: Free space on the disk of b")
	p.photograph("disk-full")
}

func TestRemoteMemberIsShownWithItsLag(t *testing.T) {
	t.Parallel()
	c := process.NewCluster(t, []string{"a", "b", process.Witness, process.Remote})
	a, _ := c.Start().Roles()
	r := c.Node(process.Remote)
	p := open(t, home(a.HTTP))
	p.see(".remote", "Remote member r: caught up")
	p.until(`document.querySelectorAll(".member").length === 3 && !document.body.textContent.includes("Hand over to r")`)

	r.Kill()
	dial(t, a.Addr).send("/queue/orders", "not yet at the other site")
	p.until(`/unreachable, \d+ s behind/.test(document.querySelector(".remote.warn")?.textContent)`)
	p.see("main .verdict.good", twoCopies)
	p.see("#banner .warn", "The remote member r cannot be reached")
	if _, metrics := a.Get("/metrics"); !strings.Contains(metrics, `stompd_remote_lag_seconds{member="r"}`) {
		t.Error("the lag is not among the metrics")
	}
	p.photograph("remote-away")

	r.Launch()
	p.see(".remote", "caught up")
	p.until(`!document.querySelector("#banner .warn")`)
	p.goTo(home(r.HTTP))
	p.see("#banner", "This node is a remote member")
	p.see(".verdict", "a is live")
	p.photograph("remote")
}

func TestLoneBrokerAndItsStandby(t *testing.T) {
	t.Parallel()
	node := process.Start(t)
	standby := node.StartStandby()
	p := open(t, home(node.HTTP))
	p.see(".figures .warn", "Copies1")
	p.see(".verdict", "a receipt means one copy. Clients are served.")
	p.see(".empty", "No destinations yet")
	p.photograph("empty")

	p.goTo(home(standby.HTTP))
	p.see("#banner", "This node serves no client now. It is a standby")
	p.photograph("standby")
	node.Kill()
	p.see("#header", "live")
	p.see("td", "It had not stopped in order")

	p.click("nav a", "Destinations")
	p.see(".empty", "No destinations yet")
	standby.Kill()
	p.see("#banner", "not answering")
	p.see(".stale", "No destinations yet")
	standby.Restart()
	dial(t, standby.Addr).send("/queue/new", "")
	p.see(".page:not(.stale) td", "/queue/new")
	p.until(`!document.querySelector("#banner .bad")`)
}

func TestFreezeHoldsFiguresButNoVerdict(t *testing.T) {
	t.Parallel()
	pair := process.StartPair(t)
	a, b := pair.Roles()
	c := dial(t, a.Addr)
	c.send("/queue/orders", "first")
	p := open(t, home(a.HTTP))
	p.see(".figures", "Ready1")
	p.click("button", "Freeze")
	p.click("nav a", "Destinations")
	p.see("td", "/queue/orders")
	p.click("nav a", "Overview")
	p.see(".figures", "Ready1")
	c.send("/queue/orders", "second")
	b.Stop()
	p.see("#banner .warn", oneCopy)
	p.until(`/^Frozen.* from ([3-9]|\d\d) s ago/.test(document.querySelector(".age").textContent)`)
	p.see(".figures", "Ready1")
	p.click("button", "Unfreeze")
	p.see(".figures", "Ready2")
	p.until(`!document.querySelector(".age")`)
}
