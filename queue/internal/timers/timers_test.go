package timers

import (
	"cmp"
	"math/rand/v2"
	"slices"
	"testing"
)

func TestAlarmsFireByTimeAndThenInTheOrderOfSetting(t *testing.T) {
	type setting struct {
		alarm int
		at    int64
	}
	random := rand.New(rand.NewPCG(1, 0))
	var clock Clock
	var got, want []setting
	alarms := make([]Alarm, 50)
	for range 500 {
		s := setting{random.IntN(len(alarms)), random.Int64N(10)}
		want = slices.DeleteFunc(want, func(old setting) bool { return old.alarm == s.alarm })
		if random.IntN(4) == 0 {
			alarms[s.alarm].Stop()
			continue
		}
		alarms[s.alarm].Fire = func() { got = append(got, s) }
		clock.Set(&alarms[s.alarm], s.at)
		want = append(want, s)
	}
	if len(got) > 0 {
		t.Fatal("an alarm fired while it was being set")
	}
	for clock.Next() != Never {
		clock.FireNext()
	}
	slices.SortStableFunc(want, func(a, b setting) int { return cmp.Compare(a.at, b.at) })
	if !slices.Equal(got, want) {
		t.Fatalf("got %v, want %v", got, want)
	}
}

func TestAJumpOfTheWallClockMovesOnlyItsOwnAlarms(t *testing.T) {
	var clock Clock
	var steady, wall Alarm
	clock.SetBy(&steady, 100)
	clock.SetBy(&steady, 150) // which is later, and so changes nothing
	clock.SetByWall(&wall, 200)
	for skew, want := range map[int64]int64{0: 100, 170: 30, -1000: 100, -Never: 100} {
		clock.Skew = skew
		if clock.Next() != want || clock.Earliest() != min(skew, 0) {
			t.Errorf("with a skew of %d the next is %d, want %d, and the earliest %d", skew, clock.Next(), want, clock.Earliest())
		}
	}
}
