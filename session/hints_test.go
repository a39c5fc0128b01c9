package session

import (
	"bytes"
	"fmt"
	"testing"
)

func TestHintsAreFewAndOnlyForMistakes(t *testing.T) {
	b := newBroker(t)
	warnings := func() int {
		b.log.mu.Lock()
		defer b.log.mu.Unlock()
		return bytes.Count(b.log.text, []byte(`"level":"warn"`))
	}
	p := b.connect()
	p.confirm("SUBSCRIBE", "", "destination:/topic/a.*", "id:pattern")
	p.confirm("SUBSCRIBE", "", "destination:/topic/t", "id:kept", "durable:true", "auto-delete:false")
	p.confirm("SUBSCRIBE", "", "destination:/queue/a*b", "id:queue", "durable:true")
	if n := warnings(); n != 0 {
		t.Fatalf("%d warnings about sound frames", n)
	}
	for i := range 20 {
		p.confirm("SEND", "", fmt.Sprintf("destination:/topic/a,/topic/%d", i))
	}
	p.confirm("SUBSCRIBE", "", "destination:/queue/a.#", "id:other")
	if n := warnings(); n != 3+1 {
		t.Fatalf("%d warnings, want 3 of the first kind and 1 of the second", n)
	}
}
