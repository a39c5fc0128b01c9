package frontend

import (
	"errors"
	"io"
	"testing"
	"time"
)

func TestAnInterruptFailsOneReadAndIsNoTimeout(t *testing.T) {
	near, far := pipe(t)
	l := &link{Conn: far, silence: patience}
	b := make([]byte, 1)
	for _, interrupt := range []func(){l.interrupt, func() { go l.interrupt() }} {
		interrupt()
		if _, err := l.Read(b); !errors.Is(err, errInterrupted) || IsTimeout(err) {
			t.Fatalf("got %v", err)
		}
		go func() { _, _ = near.Write([]byte("x")) }() // a failure shows in the read
		_, err := l.Read(b)
		check(t, err)
	}
}

func TestAReadEndsAtTheEarlierLimit(t *testing.T) {
	_, far := pipe(t)
	for name, l := range map[string]*link{
		"silence alone": {Conn: far, silence: time.Millisecond},
		"silence first": {Conn: far, silence: time.Millisecond, until: time.Now().Add(patience)},
		"until alone":   {Conn: far, until: time.Now()},
		"until first":   {Conn: far, silence: patience, until: time.Now()},
	} {
		start := time.Now()
		if _, err := l.Read(make([]byte, 1)); !IsTimeout(err) || time.Since(start) > patience/2 {
			t.Errorf("%s: got %v after %v", name, err, time.Since(start))
		}
	}
}

func TestLingeringTakesInputUntilTheWriterHasEnded(t *testing.T) {
	near, far := pipe(t)
	l := &link{Conn: far, until: time.Now()} // a limit of the connection's life no longer counts
	written := make(chan time.Duration, 1)
	lingered := make(chan struct{})
	go func() {
		l.linger(written)
		close(lingered)
	}()
	_, err := near.Write(make([]byte, 100_000)) // a pipe takes only what is read
	check(t, err)
	written <- 0
	l.interrupt()
	select {
	case <-lingered:
	case <-time.After(patience):
		t.Fatal("still lingering")
	}
}

func TestReadingAheadLosesNeitherBytesNorAnInterrupt(t *testing.T) {
	near, far := pipe(t)
	s := stream{link: &link{Conn: far, silence: patience}}
	go func() { _, _ = near.Write([]byte("first")) }() // a failure shows in the read
	s.readAhead()
	s.link.interrupt()
	if s.readAhead() {
		t.Fatal("it read on past the interrupt")
	}
	s.putBack([]byte("very "))
	b := make([]byte, 100)
	if n, err := s.read(b); string(b[:n]) != "very first" || err != nil {
		t.Fatalf("got %q, %v", b[:n], err)
	}
	if _, err := s.read(b); !errors.Is(err, errInterrupted) {
		t.Fatalf("got %v", err)
	}
}

func TestNothingFollowsAFailedWrite(t *testing.T) {
	near, far := pipe(t)
	s := stream{link: &link{Conn: far}}
	check(t, far.SetWriteDeadline(longAgo))
	s.write([][]byte{[]byte("lost")})
	check(t, far.SetWriteDeadline(time.Time{}))
	go func() {
		s.write([][]byte{[]byte("next")})
		s.close()
	}()
	if got, err := io.ReadAll(near); len(got) > 0 || err != nil {
		t.Fatalf("got %q, %v", got, err)
	}
}
