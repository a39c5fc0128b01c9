package e2e

import (
	"testing"

	"github.com/stompd/stompd/internal/testing/process"
)

// Each dialect that is used here accepts only one of these frames, and stompd's own neither.
const (
	onlyActiveMQ = "SEND destination:/queue/q expiration:12/27"
	onlyRabbitMQ = "SEND destination:/exchange/amq.topic/k"
)

func TestAListenersDialectHoldsOverTLSWebSocketAndARelay(t *testing.T) {
	t.Parallel()
	authority := process.NewAuthority(t)
	users := writeFile(t, "", account(t, "root", `send = ["#"]`, `admin = ["#"]`))
	cluster := process.NewCluster(t, []string{"a", "b", process.Witness}, "--users", users, "--dialect", "activemq")
	secured := map[*process.Node]string{}
	for _, n := range cluster.Nodes {
		n.Login = rootLogin
		secured[n] = process.Address(t)
		n.Args = append(n.Args, "--listen", "tls://"+secured[n]+"?dialect=rabbitmq",
			"--tls-cert", authority.Issue("127.0.0.1"), "--tls-client-ca", authority.File)
	}
	cluster.Start()

	for _, n := range cluster.Data { // the live node and the backup
		for _, webSocket := range []bool{false, true} {
			p := door{address: n.Addr, webSocket: webSocket}.enter(t, "root")
			p.expect(t, allowed, onlyActiveMQ)
			p.expect(t, "invalid-header", onlyRabbitMQ)

			p = door{address: secured[n], webSocket: webSocket, authority: authority, byCertificate: true}.enter(t, "root")
			p.expect(t, allowed, onlyRabbitMQ)
			p.expect(t, "invalid-header", onlyActiveMQ)
		}
		own := door{address: n.Addr}.enter(t, "root", "want-position", "true")
		own.expect(t, "invalid-header", onlyActiveMQ)
	}
}

// In the artemis dialect a bare name is a queue if there is one, and otherwise a topic.
func TestANameThatMayBeEitherKindKeepsToTheUsersRights(t *testing.T) {
	t.Parallel()
	users := writeFile(t, "",
		account(t, "root", `send = ["#"]`, `consume = ["#"]`, `admin = ["#"]`),
		account(t, "topics", `send = ["/topic/#"]`, `consume = ["/topic/#"]`),
		account(t, "queues", `send = ["/queue/#"]`, `consume = ["/queue/#"]`),
		account(t, "nobody"))
	in := door{address: process.Start(t, "--users", users, "--dialect", "artemis").Addr}
	expectFrom := func(p *peer, want string) {
		t.Helper()
		message, err := p.next()
		check(t, err)
		if got := message.Header.Get("from"); got != want {
			t.Errorf("the first message is from %s, want %s", got, want)
		}
	}

	topics, queues := in.enter(t, "topics"), in.enter(t, "queues")
	in.enter(t, "root").expect(t, allowed, "SEND destination:first destination-type:ANYCAST from:root")
	topics.expect(t, allowed, "SUBSCRIBE destination:first id:1", "SEND destination:first from:topics")
	expectFrom(topics, "topics")

	queues.expect(t, allowed, "SEND destination:second from:queues", "SUBSCRIBE destination:second id:1")
	expectFrom(queues, "queues")

	in.enter(t, "nobody").expect(t, forbidden, "SEND destination:first")
	in.enter(t, "nobody").expect(t, forbidden, "SUBSCRIBE destination:first id:1")
}

func TestAGivenRoutingTypeBeatsTheDialects(t *testing.T) {
	t.Parallel()
	p := dial(t, process.Start(t, "--dialect", "artemis", "--default-routing-type", "anycast").Addr)
	check(t, p.confirm(send("orders", "kept")))
	if got := p.receive(t, "orders"); string(got.Body) != "kept" {
		t.Errorf("got %q", got.Body)
	}
}
