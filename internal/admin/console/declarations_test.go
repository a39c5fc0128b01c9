//go:build browser

package console_test

import (
	"testing"

	"github.com/stompd/stompd/stompdtest"
)

func TestASubscriptionIsCreatedChangedAndExported(t *testing.T) {
	t.Parallel()
	node := stompdtest.New(t)
	c := dial(t, node.Addr())
	p := open(t, home(node.HTTPAddr())+"#/destinations")
	p.click(".heading a", "Create")
	p.fill("[name=destination]", "/topic/payments::billing")
	p.fill("[name=selector]", "amount > 9")
	p.click("button", "Create")
	p.see(".notice.good", "Created /subscription/address/payments/billing")
	p.fill("[name=selector]", "region = 'EU'")
	p.click("button", "Create")
	p.see("[role=alert]", "amount > 9")
	p.click("[name=replace]", "")
	p.click("button", "Create")
	p.see(".notice.good", "was there already")

	c.send("/topic/payments", "taken", "region", "EU")
	c.send("/topic/payments", "unrouted", "region", "US")
	p.click("button", "Export declared")
	p.see("pre", "[declare.\"/topic/payments::billing\"]\nselector = \"region = 'EU'\"")
	p.see(".pager", "1 destination")
	p.photograph("declarations")
	p.click("button", "Export all")
	p.see("pre", `[declare."/topic/payments"]`)

	p.click(".notice a", "")
	p.see("h1", "declared")
	p.see("td", "taken")
	p.click(".tabs a", "Settings")
	p.click(`[aria-label="Set max-length"]`, "")
	p.fill("dialog input", "9")
	p.confirm("max-length will be 9", "Store")
	p.see("tr", "9stored for /topic/payments::billing")
	p.see("tr", "Set for the whole topic")
	p.until(`!document.querySelector('[aria-label="Set last-value"]')`) // it would change the topic's other subscriptions too
	p.photograph("subscription-settings")
	p.visit(destinationPage("/topic/payments"))
	p.see("dl.figures", "Unrouted1")
}
