package frontend

import (
	"strings"
	"testing"
)

func fields(pairs ...string) func(yield func(name, value []byte) bool) {
	return func(yield func(name, value []byte) bool) {
		for i := 0; i < len(pairs); i += 2 {
			if !yield([]byte(pairs[i]), []byte(pairs[i+1])) {
				return
			}
		}
	}
}

func TestATracedFrameIsBoundedAndHidesPasswords(t *testing.T) {
	var tap tap
	frames, err := tap.start(2)
	check(t, err)
	tap.current.Load().Add(true, "CONNECT", fields(" PassCode", "secret", "long", strings.Repeat("x", 10_000), "last", ""), []byte("body"))
	f := <-frames
	if len(f.Fields) != 2 || string(f.Fields[0].Value) != "(hidden)" || len(f.Fields[1].Value) >= tracedFieldBytes {
		t.Errorf("the fields are %.40q", f.Fields)
	}
	if string(f.Body) != "bo" || f.BodySize != 4 {
		t.Errorf("the body is %q of %d bytes", f.Body, f.BodySize)
	}
}

func TestASlowOperatorMissesFramesAndIsToldHowMany(t *testing.T) {
	var tap tap
	frames, err := tap.start(0)
	check(t, err)
	trace := tap.current.Load()
	for range traceBacklog + 3 {
		trace.Add(true, "SEND", fields(), nil)
	}
	<-frames
	trace.Add(true, "ACK", fields(), nil)
	tap.close()
	trace.Add(true, "late", fields(), nil)
	var last TracedFrame
	for f := range frames {
		last = f
	}
	if last.Command != "ACK" || last.Missed != 3 {
		t.Errorf("the last frame is %+v", last)
	}
	if _, err := tap.start(0); err == nil {
		t.Error("a trace started on a connection that has ended, and would never be closed")
	}
}

func TestTracesAreLimitedAndARefusedOneTakesNoPlace(t *testing.T) {
	f := New(testConfig())
	var ids []string
	for range maxTraces + 1 {
		c := new(Conn)
		f.registry.add(c)
		ids = append(ids, c.id)
	}
	var stop func()
	for _, id := range ids[:maxTraces] {
		var err error
		_, stop, err = f.Trace(id, 0)
		check(t, err)
		if _, _, err := f.Trace(id, 0); err == nil {
			t.Fatal("a connection has two traces")
		}
	}
	if _, _, err := f.Trace(ids[maxTraces], 0); err == nil {
		t.Fatal("there is no limit")
	}
	stop()
	_, _, err := f.Trace(ids[maxTraces], 0)
	check(t, err)
}
