package queue

import (
	"errors"
	"testing"

	"github.com/stompd/stompd/internal/journal"
	"github.com/stompd/stompd/queue/internal/record"
)

func TestTheFormatIsRaisedOnceAndOnlyIfItMayBe(t *testing.T) {
	behind := errors.New("member b is behind")
	answer := behind
	r := newRig(t, func(cfg *Config, _ *Settings) {
		cfg.MayRaiseFormat = func(int) error { return answer }
	})
	expect := func(wantErr error, wantFormat, wantRaises int) {
		t.Helper()
		err := r.c.needFormat(record.FormatAMQP)
		r.rest()
		raises := 0
		for _, entry := range r.entries {
			if journal.Raises(entry) != 0 {
				raises++
			}
		}
		if format := r.live.store.Format(); !errors.Is(err, wantErr) || format != wantFormat || raises != wantRaises {
			t.Fatalf("got %v, and format %d after %d raises", err, format, raises)
		}
	}
	expect(behind, 1, 0)

	answer = nil
	r.live.must(r.c.needFormat(record.FormatAMQP))
	r.crash() // before the commit
	expect(nil, 2, 1)

	answer = behind // nobody is asked again
	expect(nil, 2, 1)
	r.crash()
	expect(nil, 2, 1)
	r.crash() // the epoch before has synced the ledger, so now the format is read and not replayed
	expect(nil, 2, 1)
}
