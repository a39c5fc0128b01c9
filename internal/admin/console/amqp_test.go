//go:build browser

package console_test

import (
	"strings"
	"testing"

	"github.com/Azure/go-amqp"

	clients "github.com/stompd/stompd/internal/testing/peer"
	"github.com/stompd/stompd/stompdtest"
)

func TestAnAMQPMessageShowsItsPropertiesAndItsMap(t *testing.T) {
	t.Parallel()
	const markup = "<b id=planted>\u202e</b>"
	node := stompdtest.New(t)
	clients.ConnectAMQP(t, node.Addr()).Send("/queue/orders", amqp.Message{
		Properties:            &amqp.MessageProperties{MessageID: uint64(42), Subject: new("order")},
		ApplicationProperties: map[string]any{"amount": int32(3), "express": true, markup: markup, "trace": strings.Repeat("0af7", 60)},
		Value:                 map[string]any{"lines": []any{"tea", 2.5, markup}},
	})
	p := open(t, home(node.HTTPAddr())+destinationPage("/queue/orders"))
	p.see("td", `{"lines":["tea",2.5,`)
	p.click("td a", "")
	p.see("dd", "ID:AMQP_ULONG:42")
	p.until(`[...document.querySelectorAll("tr")].some((row) => row.textContent === "amountint3")`)
	p.see("td", "<b id=planted>U+202E</b>")
	p.see("pre", "\"lines\": [\n    \"tea\",\n    2.5,")
	p.see("pre", "<b id=planted>U+202E</b>")
	if eval[bool](p, `!!document.getElementById("planted") || /\u202e/.test(document.documentElement.outerHTML)`) {
		t.Fatal("the document has markup or a hidden character that a client sent")
	}
	p.photograph("amqp-message")
	p.click("nav.tabs a", "Hex")
	p.see("pre", "000000  00 53 77")
	p.click("nav a", "Connections")
	p.see("td", "AMQP 1.0, TCP")
}
