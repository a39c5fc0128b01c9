package session

import (
	"testing"
	"time"
)

func TestAnIdleQueueGoesAndItsIDsStay(t *testing.T) {
	t.Parallel()
	b := newBroker(t)
	b.engineConfig.IdleQueueLimit, b.engineConfig.MaxDestinations = 20*time.Millisecond, 1
	p := b.connect()
	p.confirm("SUBSCRIBE", "", "destination:one")
	p.confirm("SEND", "", "destination:one", "dedup-id:1")
	p.expect("MESSAGE")
	p.confirm("UNSUBSCRIBE", "", "destination:one")

	// There is room for one destination, so each is refused until the other has gone.
	accepted := func(frame string) (answer seen) {
		eventually(t, "the idle queue to go", func() bool {
			p := b.connect()
			defer p.conn.Close()
			p.write(frame)
			answer, _ = readFrame(p.in)
			return answer.command == "RECEIPT"
		})
		return answer
	}
	accepted(encode("SUBSCRIBE", "", "destination:two", "receipt:1"))
	answer := accepted(encode("SEND", "", "destination:one", "dedup-id:1", "receipt:1"))
	if duplicate, _ := answer.get("duplicate"); duplicate != "true" {
		t.Errorf("the id was forgotten: %q", answer.raw)
	}
}
