package loader

import (
	"errors"
	"io"
	"testing"
)

func TestEachKindRunsAFewJobsOfItsOwn(t *testing.T) {
	var l Loader
	done := 0
	for range runningPerKind + 1 {
		l.Add(&Job{Kind: IDs, Done: func() { done++ }})
	}
	var running []*Job
	for job := l.Next(); job != nil; job = l.Next() {
		running = append(running, job)
	}
	body := &Job{Kind: Bodies}
	l.Add(body)
	if len(running) != runningPerKind || l.Next() != body {
		t.Fatalf("%d jobs run, or the body waits for them", len(running))
	}
	if err := l.Finish(running[0], io.EOF); !errors.Is(err, io.EOF) || done != 0 {
		t.Fatalf("a failed read gave %v, and %d are done", err, done)
	}
	if err := l.Finish(l.Next(), nil); err != nil || done != 1 {
		t.Fatalf("the job that waited gave %v, and %d are done", err, done)
	}
	l.Stop()
	l.Add(&Job{Kind: Bodies})
	if err := l.Finish(running[1], nil); err != nil || done != 1 || l.Next() != nil {
		t.Fatal("jobs go on after Stop")
	}
}
