package amqp

import (
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/stompd/stompd/internal/amqp/wire"
)

func TestUnsettledAgreesWithAPlainListAcrossTheWrap(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	var u unsettled
	var model []wire.Serial
	consumers := []*consumer{{}, {}}
	next := wire.Serial(math.MaxUint32 - 500)
	for range 3000 {
		switch n := random.IntN(100); {
		case n < 55:
			u.add(delivery{id: next, consumer: consumers[next%2]})
			model = append(model, next)
			next++
		case n == 55:
			u.removeAllOf(consumers[0])
			model = slices.DeleteFunc(model, func(id wire.Serial) bool { return id%2 == 0 })
		default:
			first := next + 5 - wire.Serial(random.IntN(200))
			last := first + wire.Serial(random.IntN(30)-5) // some span nearly all numbers
			within := slices.DeleteFunc(slices.Clone(model), func(id wire.Serial) bool { return !id.Within(first, last) })
			got := u.find(first, last)
			if got == nil != (len(within) == 0) || slices.ContainsFunc(within, func(id wire.Serial) bool { return id-first < got.id-first }) {
				t.Fatalf("from %d to %d found %+v, but the range holds %v", first, last, got, within)
			}
			if got != nil {
				model = slices.DeleteFunc(model, func(id wire.Serial) bool { return id == got.id })
				u.remove(got)
			}
		}
		if u.list.len()-u.gaps != len(model) || u.gaps > len(model)+1 {
			t.Fatalf("%d places with %d gaps hold %d deliveries", u.list.len(), u.gaps, len(model))
		}
	}
}
