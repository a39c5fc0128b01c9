package session

import (
	"errors"
	"net"
	"testing"
	"time"

	"github.com/stompd/stompd/queue"
)

type inArtemisDialect struct{ net.Conn }

func (inArtemisDialect) Dialect() string { return "artemis" }

func (b *broker) connectAsToArtemis() *peer {
	b.address()
	near, far := net.Pipe()
	b.serving.Go(func() { b.hub.Serve(inArtemisDialect{far}, b.engine) })
	return newPeer(b.t, near).connect()
}

const unheard = "has no queue and no subscription"

func TestASendToTheBareNameOfARemovedQueueIsLogged(t *testing.T) {
	t.Parallel()
	for name, send := range map[string]func(*peer){
		"alone": func(p *peer) { p.confirm("SEND", "", "destination:orders") },
		"in a transaction": func(p *peer) {
			p.confirm("BEGIN", "", "transaction:t")
			p.confirm("SEND", "", "destination:orders", "transaction:t")
			p.confirm("COMMIT", "", "transaction:t")
		},
	} {
		t.Run(name, func(t *testing.T) {
			b := newBroker(t)
			b.engineConfig.IdleQueueLimit = 20 * time.Millisecond
			p := b.connectAsToArtemis()
			p.confirm("SUBSCRIBE", "", "destination:orders", "subscription-type:ANYCAST", "id:0")
			p.confirm("UNSUBSCRIBE", "", "id:0")
			eventually(t, "the idle queue to go", func() bool {
				_, err := b.engine.Inspect(queue.Address{Kind: queue.Queue, Name: "orders"})
				return errors.Is(err, queue.ErrNotFound)
			})
			send(p)
			eventually(t, "the warning", func() bool { return b.log.has(`"destination":"orders"`) && b.log.has(unheard) })
		})
	}
}

func TestASendThatIsHeardOrMeantForATopicIsNotLogged(t *testing.T) {
	t.Parallel()
	b := newBroker(t)
	listener := b.connect()
	listener.confirm("SEND", "", "destination:/queue/orders")
	listener.confirm("SUBSCRIBE", "", "destination:/topic/prices.*", "id:0")
	listener.confirm("SUBSCRIBE", "", "destination:/topic/news::kept", "id:1")
	listener.confirm("UNSUBSCRIBE", "", "id:1")
	listener.confirm("SEND", "", "destination:/topic/nobody")

	p := b.connectAsToArtemis()
	for _, name := range []string{"orders", "prices.gold", "news"} {
		p.confirm("SEND", "", "destination:"+name)
	}
	p.confirm("SEND", "", "destination:nobody", "destination-type:MULTICAST")
	p.quiet() // the reader has finished with the sends
	if b.log.has(unheard) {
		t.Error("a warning about sound frames")
	}
}

func TestANameIsAskedAboutOnceASecond(t *testing.T) {
	var schedule askSchedule
	for _, step := range []struct {
		now  int64
		want bool
	}{{5000, true}, {5000, false}, {5999, false}, {6000, true}, {3000, true}, {3001, false}} {
		if got := schedule.due("orders", step.now); got != step.want {
			t.Errorf("at %d: got %t", step.now, got)
		}
	}
}
