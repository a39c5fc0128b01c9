//go:build browser

package console_test

import (
	"testing"

	"github.com/stompd/stompd/stompdtest"
)

func TestAConfirmationCoversOnlyWhatTheDialogCounted(t *testing.T) {
	t.Parallel()
	node := stompdtest.New(t)
	c := dial(t, node.Addr())
	for range 3 {
		c.send("/queue/work", "counted")
	}
	p := open(t, home(node.HTTPAddr())+destinationPage("/queue/work"))
	p.click("button", "Purge all")
	p.see("dialog", "3 messages")
	c.send("/queue/work", "urgent", "priority", "9")
	p.confirm("3 messages", "Purge")
	p.see("#toast", "Purged 3 messages")
	p.until(`!document.querySelector("tbody").textContent.includes("counted")`)
	p.see("td", "urgent")

	p.click("button", "Delete")
	p.see("dialog", "with 1 message")
	c.send("/queue/work", "late")
	p.click("dialog button", "Delete")
	p.see("dialog [role=alert]", "messages is 2")
	p.see("dialog button[aria-disabled=true]", "Delete")
	p.click("dialog button", "Count again")
	p.confirm("with 2 messages", "Delete")
	p.see("#toast", "Deleted /queue/work with 2 messages")
}

func TestRetryIntoAFullQueueTakesATick(t *testing.T) {
	t.Parallel()
	node := stompdtest.New(t, "max-length=1", "when-full=drop-oldest")
	c := dial(t, node.Addr())
	c.send("/queue/work", "dead")
	worker := dial(t, node.Addr())
	must(t, worker.subscribe("/queue/work", 1)().Reject(c.ctx))
	must(t, worker.Close(c.ctx))
	c.send("/queue/work", "waiting")
	p := open(t, home(node.HTTPAddr())+destinationPage("/queue/DLQ"))
	p.click("button", "Retry all")
	p.see("dialog", "The oldest 1 message there will be dropped for good")
	p.see("dialog button[aria-disabled=true]", "Retry")
	p.click("dialog input[type=checkbox]", "")
	p.confirm("Retry anyway", "Retry")
	expectBody(t, c.subscribe("/queue/work", 1)(), "dead")
}

func TestNamesAreShownAsTheyWereRead(t *testing.T) {
	t.Parallel()
	node := stompdtest.New(t)
	c := dial(t, node.Addr())
	p := open(t, home(node.HTTPAddr())+"#/send")
	p.fill("[name=destination]", "jms.queue.orders ")
	p.fill("[name=body]", "sent")
	p.click("form button", "Send")
	p.see(".notice", "Sent to /queue/orders at")

	c.send("/queue/x::a::b", "rescued") // to a queue that is called a::b
	p.visit("#/destinations")
	p.click("td a", "/queue/a::b")
	p.click("button", "Move all")
	p.fill("dialog input", "/amq/queue/orders")
	p.confirm("1 message in /queue/a::b will move to /queue/orders", "Move")
	next := c.subscribe("/queue/orders", 2)
	expectBody(t, next(), "sent")
	expectBody(t, next(), "rescued")
}
