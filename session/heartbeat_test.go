package session

import (
	"testing"
	"time"
)

func TestBeatsWithOneLineFeedAfterSilence(t *testing.T) {
	t.Parallel()
	p := newBroker(t).connect("heart-beat:0,1")
	time.Sleep(heartBeatFloor / 2) // a frame in mid-interval must put the next beat off
	start := time.Now()
	p.confirm("BEGIN", "", "transaction:t")
	for beats := 1; beats <= 2; beats++ {
		c, err := p.in.ReadByte()
		check(t, err)
		if elapsed := time.Since(start); c != '\n' || elapsed < time.Duration(beats)*450*time.Millisecond {
			t.Fatalf("beat %d is %q, after %v", beats, c, elapsed)
		}
	}
}

func TestSilentClientDiesAndItsMessagesReturn(t *testing.T) {
	t.Parallel()
	b := newBroker(t)
	p := b.connect("heart-beat:500,0")
	p.confirm("SUBSCRIBE", "", "destination:q", "ack:client")
	p.confirm("SEND", "", "destination:q")
	p.expect("MESSAGE")
	var lastBeat time.Time
	for range 15 { // longer than it may stay silent
		time.Sleep(100 * time.Millisecond)
		lastBeat = time.Now()
		p.write("\n")
	}
	p.refused("heart-beat-timeout")
	if silence := time.Since(lastBeat); silence < 1250*time.Millisecond {
		t.Errorf("dead after only %v", silence)
	}
	next := b.connect()
	next.confirm("SUBSCRIBE", "", "destination:q")
	next.expect("MESSAGE", "redelivered:true")
}

func TestSilenceIsNotCountedWhileWeDoNotRead(t *testing.T) {
	t.Parallel()
	b := newBroker(t)
	b.settings.MaxLength = 1
	p := b.connect("heart-beat:500,0")
	p.confirm("SEND", "", "destination:q")
	p.write(encode("SEND", "", "destination:q", "receipt:blocked"))
	time.Sleep(1500 * time.Millisecond)
	b.connect().confirm("SUBSCRIBE", "", "destination:q")
	p.expect("RECEIPT", "receipt-id:blocked")
	p.quiet()
}

func TestConnectionTTLSparesThoseWithHeartBeats(t *testing.T) {
	t.Parallel()
	b := newBroker(t)
	b.config.ConnectionTTL = 50 * time.Millisecond
	beating := b.connect("heart-beat:60000,0")
	b.connect().refused("idle-timeout")
	beating.quiet()
}
