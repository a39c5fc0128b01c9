package scheduler

import (
	"testing"
	"time"
)

// endless returns a task that uses every turn up, and notes its name for each.
func endless(s *Scheduler, name string, turns *string) *Task {
	task := new(Task)
	task.Init(s, func() {
		*turns += name
		for s.Charge(1); !s.Spent(); {
			s.Charge(1)
		}
		task.Later()
	})
	return task
}

func TestLongTasksTakeTurnsAndAFreshOneWaitsForNone(t *testing.T) {
	s := New(1, nil)
	turns := ""
	for _, name := range []string{"a", "b", "c"} {
		endless(s, name, &turns).Later()
	}
	var fresh Task
	fresh.Init(s, func() { turns += "!" })
	for range 4 {
		s.RunLong()
		fresh.Wake()
		fresh.Wake()
		s.RunFresh()
		s.RunFresh()
	}
	if turns != "a!b!c!a!" || !s.Busy() {
		t.Fatalf("the turns were %s", turns)
	}
}

func TestTasksShareAStep(t *testing.T) {
	s := New(10_000, nil)
	turns := ""
	endless(s, "a", &turns).Later()
	endless(s, "b", &turns).Later()
	s.RunLong()
	if turns != "abab" {
		t.Fatalf("the turns were %s", turns)
	}
}

func TestTheClockEndsAStepWhosePricesAreTooLow(t *testing.T) {
	now := time.Second
	s := New(Step, func() time.Duration { return now })
	charges := 0
	for s.Begin(); !s.Spent(); charges++ {
		now += time.Duration(100 * checkEvery)
		s.Charge(checkEvery)
	}
	if charges != 2 {
		t.Fatalf("the step took %d charges", charges)
	}
}
