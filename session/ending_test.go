package session

import (
	"net"
	"strings"
	"testing"

	"github.com/stompd/stompd/internal/auth"
)

// certified is a connection with a certificate, which the broker looks at during the login.
type certified struct {
	net.Conn
	identity func() string
}

func (c certified) Identity() string { return c.identity() }

// dialCertified serves a connection whose login calls identity.
func (b *broker) dialCertified(identity func() string) *peer {
	b.address()
	near, far := net.Pipe()
	b.serving.Go(func() { b.hub.Serve(certified{far, identity}, b.engine) })
	return newPeer(b.t, near)
}

func TestClosingAConnectionDuringItsLoginLeavesNoConsumer(t *testing.T) {
	t.Parallel()
	b := newBroker(t)
	other := b.connect()
	other.confirm("SEND", "payment", "destination:q")
	p := b.dialCertified(func() string {
		b.hub.Disconnect(b.hub.Connections()[1].ID)
		return ""
	})
	p.write(encode("CONNECT", "", "accept-version:1.2") + encode("SUBSCRIBE", "", "id:0", "destination:q", "ack:client"))
	p.expect("CONNECTED")
	p.expect("ERROR", "error-code:closed-by-operator")
	other.write(encode("SUBSCRIBE", "", "id:0", "destination:q"))
	other.expect("MESSAGE", "delivery-count:1")
}

func TestOnlyAClientsOwnEndIsTheFailureOfItsMessage(t *testing.T) {
	t.Parallel()
	accounts := func(names ...string) (list []auth.Account) {
		for _, name := range names {
			list = append(list, auth.Account{Name: name, Grants: everything(t)})
		}
		return list
	}
	for name, c := range map[string]struct {
		end    func(b *broker, worker *peer, id string)
		wantIn string
	}{
		"hanging up":  {func(_ *broker, p *peer, _ string) { p.conn.Close() }, "/queue/DLQ"},
		"a bad frame": {func(_ *broker, p *peer, _ string) { p.write("NONSENSE\n\n\x00") }, "/queue/DLQ"},
		"an operator": {func(b *broker, _ *peer, id string) { b.hub.Disconnect(id) }, "/queue/q"},
		"a reload":    {func(b *broker, _ *peer, _ string) { b.config.Users.Replace(accounts("observer")) }, "/queue/q"},
		"a successor": {func(b *broker, _ *peer, id string) {
			b.dialCertified(func() string { return "worker" }).connect("replaces-session:" + id)
		}, "/queue/q"},
		"want of memory": {func(_ *broker, p *peer, _ string) {
			p.write("SEND\ndestination:large\n\n" + strings.Repeat("x", 1<<20))
		}, "/queue/q"},
	} {
		t.Run(name, func(t *testing.T) {
			b := newBroker(t)
			b.settings.MaxDeliveryAttempts, b.config.MemoryBytes = 1, 1<<20
			b.config.Users = auth.NewUsers(accounts("worker", "observer"))
			worker := b.dialCertified(func() string { return "worker" }).connect()
			worker.confirm("SEND", "payment", "destination:q")
			worker.write(encode("SUBSCRIBE", "", "id:0", "destination:q", "ack:client"))
			worker.expect("MESSAGE")
			c.end(b, worker, b.hub.Connections()[0].ID)

			observer := b.dialCertified(func() string { return "observer" }).connect()
			observer.write(encode("SUBSCRIBE", "", "id:0", "destination:/queue/q") + encode("SUBSCRIBE", "", "id:1", "destination:/queue/DLQ"))
			observer.expect("MESSAGE", "destination:"+c.wantIn)
		})
	}
}

// everything is the rights to send to and consume from any destination.
func everything(t *testing.T) (grants []auth.Grant) {
	for _, right := range []auth.Right{auth.Send, auth.Consume} {
		grant, err := auth.ParseGrant(right, "#")
		check(t, err)
		grants = append(grants, grant)
	}
	return grants
}
