package session

import (
	"fmt"
	"strings"
	"testing"
)

func TestTheDefaultWindowIsAThousand(t *testing.T) {
	t.Parallel()
	p := newBroker(t).connect()
	p.write(strings.Repeat(encode("SEND", "", "destination:q"), 1001))
	p.confirm("SUBSCRIBE", "", "destination:q", "ack:client")
	var token string
	for range 1000 {
		token, _ = p.expect("MESSAGE").get("ack")
	}
	p.quiet()
	p.confirm("ACK", "", "id:"+token)
	p.expect("MESSAGE", "delivery-count:1")
}

// The engine drops what is sent to a reply queue that is gone, so the allocations are the reader's.
func TestSendsAllocateByTheBatchAndNotByTheFrame(t *testing.T) {
	const frames = 5000
	p := newBroker(t).connect()
	input := ""
	for i := range 10 {
		input += encode("SEND", "body", fmt.Sprint("destination:/reply-queue/", i%4), "priority:5", "expiration:1000", "k:v")
	}
	input = strings.Repeat(input, frames/10)
	allocations := testing.AllocsPerRun(3, func() {
		p.write(input)
		p.quiet()
	})
	if allocations > frames/5 {
		t.Errorf("%v allocations for %d frames", allocations, frames)
	}
}
