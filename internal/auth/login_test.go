package auth

import (
	"errors"
	"fmt"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"golang.org/x/crypto/bcrypt"
)

func usersWith(t *testing.T, names ...string) *Users {
	var accounts []Account
	for _, name := range names {
		hash, err := bcrypt.GenerateFromPassword([]byte("right"), bcrypt.MinCost)
		if err != nil {
			t.Fatal(err)
		}
		accounts = append(accounts, Account{Name: name, Hash: string(hash)})
	}
	return NewUsers(accounts)
}

// timed logs in. In a synctest bubble, only waiting takes time.
func timed(t *testing.T, us *Users, host, name, password string) (time.Duration, error) {
	start := time.Now()
	_, err := us.Login(t.Context(), Credentials{Remote: host + ":1", Name: name, Passwords: []string{password}})
	return time.Since(start), err
}

func TestAllFailuresTakeEquallyLong(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		us := usersWith(t, "a")
		for _, try := range [][2]string{{"a", "wrong"}, {"a", "wrong"}, {"nobody", "right"}, {"a", ""}, {"a", "right\x00right"}, {"", ""}} {
			if took, err := timed(t, us, "192.0.2.1", try[0], try[1]); took != failureDelay || !errors.Is(err, errRefused) {
				t.Errorf("%q: %v after %v", try, err, took)
			}
		}
	})
}

func TestAFloodOfGuessesSlowsOnlyItself(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		us := usersWith(t, "a", "b")
		quick := func(host, name string) {
			if took, err := timed(t, us, host, name, "right"); took != 0 || err != nil {
				t.Errorf("%s from %s: %v after %v", name, host, err, took)
			}
		}
		quick("192.0.2.1", "a")
		var flood sync.WaitGroup
		for i := range 300 {
			for _, host := range []string{"192.0.2.1", fmt.Sprintf("[2001:db8::%x]", i)} {
				flood.Go(func() {
					if took, err := timed(t, us, host, "a", fmt.Sprint(host, i)); err == nil || took > maxLoginWait {
						t.Errorf("a guess: %v after %v", err, took)
					}
				})
			}
		}
		time.Sleep(time.Second)
		quick("192.0.2.1", "a") // it has been right from there before
		quick("192.0.2.1", "b")
		quick("192.0.2.2", "a")
		// A guesser learns nothing from a quick answer, because a right guess waits its turn too.
		if took, _ := timed(t, us, "[2001:db8::ffff]", "a", "right"); took < 5*time.Second {
			t.Errorf("a right guess in a flood was answered after %v", took)
		}
		flood.Wait()
		if len(us.turns.locks) != 0 {
			t.Errorf("%d locks are left", len(us.turns.locks))
		}
	})
}

func TestAStalePasswordHoldsUpNobody(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		us := usersWith(t, "a")
		var stale sync.WaitGroup
		for range 500 {
			stale.Go(func() { _, _ = timed(t, us, "192.0.2.1", "a", "old") })
		}
		synctest.Wait()
		if took, err := timed(t, us, "192.0.2.1", "a", "right"); took > guessInterval || err != nil {
			t.Errorf("%v after %v", err, took)
		}
		stale.Wait()
	})
}

func TestHashingIsBoundedAndACrowdNeedsNone(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		us := usersWith(t, "a", "b")
		if _, err := timed(t, us, "192.0.2.1", "a", "right"); err != nil {
			t.Fatal(err)
		}
		for range cap(us.hashing) {
			us.hashing <- struct{}{}
		}
		var crowd sync.WaitGroup
		for i := range 2000 {
			crowd.Go(func() {
				if took, err := timed(t, us, fmt.Sprint("192.0.2.", i%200), "a", "right"); took != 0 || err != nil {
					t.Errorf("%v after %v", err, took)
				}
			})
		}
		crowd.Wait()
		if _, err := timed(t, us, "192.0.2.1", "b", "right"); !errors.Is(err, ErrBusy) {
			t.Errorf("with every core taken: %v", err)
		}
	})
}

func TestUnfitPasswordsAndHashesAreRefused(t *testing.T) {
	for _, password := range []string{"", strings.Repeat("x", 73), "a\nb"} {
		if _, err := Hash(password); err == nil {
			t.Errorf("%q was hashed", password)
		}
	}
	tail := strings.Repeat("x", 53)
	for hash, fit := range map[string]bool{"$2y$10$" + tail: true, "$2a$15$" + tail: false, "$2a$10$" + tail[1:]: false, "plain": false, "": false} {
		if err := CheckHash(hash); (err == nil) != fit {
			t.Errorf("%q: %v", hash, err)
		}
	}
}
