package e2e

import (
	"testing"

	"github.com/stompd/stompd/internal/testing/peer"
	"github.com/stompd/stompd/internal/testing/process"
	"github.com/stompd/stompd/stompdtest"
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
			expect(t, p, allowed, onlyActiveMQ)
			expect(t, p, "invalid-header", onlyRabbitMQ)

			p = door{address: secured[n], webSocket: webSocket, authority: authority, byCertificate: true}.enter(t, "root")
			expect(t, p, allowed, onlyRabbitMQ)
			expect(t, p, "invalid-header", onlyActiveMQ)
		}
		own := door{address: n.Addr}.enter(t, "root", "want-position", "true")
		expect(t, own, "invalid-header", onlyActiveMQ)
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
	in := door{address: stompdtest.New(t, "users="+users, "dialect=artemis").Addr()}
	expectFrom := func(p *peer.Peer, want string) {
		t.Helper()
		message, err := p.NextMessage()
		check(t, err)
		if got := message.Header("from"); got != want {
			t.Errorf("the first message is from %s, want %s", got, want)
		}
	}

	topics, queues := in.enter(t, "topics"), in.enter(t, "queues")
	expect(t, in.enter(t, "root"), allowed, "SEND destination:first destination-type:ANYCAST from:root")
	expect(t, topics, allowed, "SUBSCRIBE destination:first id:1", "SEND destination:first from:topics")
	expectFrom(topics, "topics")

	expect(t, queues, allowed, "SEND destination:second from:queues", "SUBSCRIBE destination:second id:1")
	expectFrom(queues, "queues")

	expect(t, in.enter(t, "nobody"), forbidden, "SEND destination:first")
	expect(t, in.enter(t, "nobody"), forbidden, "SUBSCRIBE destination:first id:1")
}

func TestAGivenRoutingTypeBeatsTheDialects(t *testing.T) {
	t.Parallel()
	p := peer.Connect(t, stompdtest.New(t, "dialect=artemis", "default-routing-type=anycast").Addr())
	p.Do(peer.Send("orders", "kept"))
	if got := p.Take("orders"); string(got.Body) != "kept" {
		t.Errorf("got %q", got.Body)
	}
}
