//go:build peers

// These tests run the Java programs of this directory against real stompd processes.
package jms_test

import (
	"net"
	"os"
	"strings"
	"testing"

	"github.com/stompd/stompd/internal/testing/process"
)

// This test is not parallel, since it builds what the others run.
func TestTheReadmesJMSExampleRunsWithOneCommand(t *testing.T) {
	needMaven(t)
	broker := process.Start(t)
	play(t, script(t, "./run", "hello"), "amqp://"+broker.Addr, nil).wantSuccess(t, 0, "ok: received Hello, world")

	readme, err := os.ReadFile("../../README.md")
	check(t, err)
	source, err := os.ReadFile("plain/src/main/java/example/Hello.java")
	check(t, err)
	_, shown, found := strings.Cut(string(readme), "```java\n")
	if !found {
		t.Fatal("the README shows no Java")
	}
	shown, _, _ = strings.Cut(shown, "```")
	for line := range strings.Lines(shown) {
		if !strings.Contains(string(source), strings.TrimSpace(line)) {
			t.Errorf("the README has a line that Hello.java lacks: %s", line)
		}
	}
}

func TestJMSInWildFly(t *testing.T) {
	t.Parallel()
	build(t)
	process.NeedTool(t, "curl", "curl")
	broker := process.Start(t)
	_, port, err := net.SplitHostPort(process.Address(t))
	check(t, err)
	demo := script(t, "wildfly/demo.sh")
	demo.Env = append(demo.Env, "HTTP_PORT="+port)
	play(t, demo, failoverURL(broker.Addr), nil).wantSuccess(t, 0, "ok: two requests with one id reach the bean once")
	broker.WaitLog(`"level":"warn"`, "duplicate message detected", "-first")
}

func TestJMSTransactionsThroughTwentyKills(t *testing.T) {
	t.Parallel()
	program := java(t, "plain", "Transactions", "20")
	pair := process.StartPair(t)
	o := play(t, program, failoverURL(pair.Addrs()...), killAndRejoin(pair))
	o.wantSuccess(t, 20, "ok: each order has exactly one invoice")
	if strings.Contains(o.output, "threw 0 times") {
		t.Error("no kill met a transaction")
	}
}

func TestJMSDuplicates(t *testing.T) {
	t.Parallel()
	program := java(t, "plain", "Duplicates")
	broker := process.Start(t)
	play(t, program, failoverURL(broker.Addr), nil).wantSuccess(t, 0, "the session's next one does: [order-4]")
	broker.WaitLog(`"level":"warn"`, "duplicate message detected", "order-1")
}

func TestJMSFailover(t *testing.T) {
	t.Parallel()
	program := java(t, "plain", "Failover")
	pair := process.StartPair(t)
	play(t, program, failoverURL(pair.Addrs()...), killAndRejoin(pair)).wantSuccess(t, 1, "ok: received payment 11")
}

// The options are those of docs/java.md. Without them Qpid would take a minute to notice.
func TestJMSFailoverFromASilentNode(t *testing.T) {
	t.Parallel()
	const options = "?failover.nested.amqp.idleTimeout=5000&failover.maxReconnectDelay=1000"
	program := java(t, "plain", "Failover")
	live, backup := process.StartPair(t).Roles()
	play(t, program, failoverURL(live.Addr, backup.Addr)+options, live.Pause).wantSuccess(t, 1, "ok: received payment 11")
}

func TestJMSInSpringBoot(t *testing.T) {
	t.Parallel()
	const attempts = "--max-delivery-attempts=3"
	program := java(t, "spring", "Shop", attempts)
	broker := process.Start(t, attempts)
	program.Env = append(program.Env, "STOMP_URL=ws://"+broker.Addr+"/")
	play(t, program, failoverURL(broker.Addr), nil).wantSuccess(t, 0, "ok: JmsTemplate asks, and STOMP replies")
}

func TestSpringsBrokerRelayThroughAKill(t *testing.T) {
	t.Parallel()
	program := java(t, "relay", "Relay")
	pair := process.StartPair(t)
	program.Env = append(program.Env, "STOMP_ADDRESS="+strings.Join(pair.Addrs(), ","))
	o := play(t, program, "", killAndRejoin(pair))
	o.wantSuccess(t, 1, "ok: after the kill, the application's own message reaches")
	if strings.Contains(o.output, "Error in shutdown") {
		t.Error("the relay did not stop cleanly")
	}
	// docs/java.md counts on this name for the pattern that it suggests.
	if _, list := pair.Live().Get("/api/v1/destinations"); !strings.Contains(list, "/queue/visitors.answers-user") {
		t.Errorf("no visitor has a queue under visitors.#: %s", list)
	}
}

func TestAJMSExampleFailsOnABrokerThatBehavesOtherwise(t *testing.T) {
	t.Parallel()
	t.Run("no duplicate detection", func(t *testing.T) {
		program := java(t, "plain", "Duplicates")
		broker := process.Start(t, "--id-cache-size=0")
		play(t, program, failoverURL(broker.Addr), nil).wantFailure(t, "[order-1, order-1]")
	})
	t.Run("deliveries are counted through a crash", func(t *testing.T) {
		program := java(t, "plain", "Failover")
		broker := process.Start(t, "--persist-delivery-count-before-delivery")
		play(t, program, failoverURL(broker.Addr), broker.Restart).wantFailure(t, "payment 6, JMSRedelivered true")
	})
}
