//go:build browser

package console_test

import (
	"testing"

	"github.com/chromedp/chromedp"

	"github.com/stompd/stompd/internal/testing/process"
)

func TestTakeoverIsWatchedFromTheBackup(t *testing.T) {
	t.Parallel()
	pair := process.StartPair(t)
	live, backup := pair.Roles()
	dial(t, live.Addr).send("/queue/orders", "survives")
	p := open(t, home(backup.HTTP))
	p.see(".notice", "A failover would work")
	p.see(".member.live .who", pair.Name(live))
	p.see("td", "/queue/orders")
	p.see(".figures", "Ready1")

	live.Kill()
	p.see("#banner", "Node "+pair.Name(backup)+" took over")
	p.see(".member.live .who", pair.Name(backup))
	p.see(".member.unreachable .who", pair.Name(live))
	p.see(".notice", "A failover might NOT work now")
	p.see(".notice", "the next receipt means one copy")
	p.see("#header", "one copy")
	p.see(".figures", "Ready1")
	p.until(`!!document.querySelector(".link.down") && !!document.querySelector("line.takeover")`)
	p.photograph("takeover")

	pair.Node(process.Witness).Kill()
	p.see("#banner", "No node is live")
	p.see(".notice.bad", "The cluster is down")
	p.photograph("no-live-node")
	pair.Start()
	p.see(".notice", "A failover would work")

	p.do(chromedp.Navigate(home(pair.Node(process.Witness).HTTP)))
	p.see("#banner", "This node is the witness")
	p.see(".member.live", "live")
	p.photograph("witness")
}

func TestPageCarriesOnWhenTheBrokerReturns(t *testing.T) {
	t.Parallel()
	node := process.Start(t)
	p := open(t, home(node.HTTP)+"#/destinations")
	p.see(".empty", "No destinations yet")
	p.photograph("empty")
	node.Kill()
	p.see("#banner", "not answering")
	p.see(".stale", "No destinations yet")
	p.photograph("away")
	node.Restart()
	dial(t, node.Addr).send("/queue/new", "")
	p.see(".page:not(.stale) td", "/queue/new")
	p.until(`!document.querySelector("#banner .bad")`)
}
