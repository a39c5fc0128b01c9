package frontend

import (
	"testing"

	"github.com/stompd/stompd/internal/auth"
	"github.com/stompd/stompd/queue"
)

func account(t *testing.T, name, pattern string) auth.Account {
	grant, err := auth.ParseGrant(auth.Admin, pattern)
	check(t, err)
	return auth.Account{Name: name, Grants: []auth.Grant{grant}}
}

var orders = queue.Address{Kind: queue.Queue, Name: "orders"}

func TestPermitFollowsTheUsersRights(t *testing.T) {
	config := testConfig()
	config.Users = auth.NewUsers([]auth.Account{account(t, "ann", "orders")})
	c := connect(t, New(config), startEngine(t), "ann")
	wantCode(t, c.Permit(auth.Send, orders), "")
	wantCode(t, c.Permit(auth.Send, queue.Address{Kind: queue.Temporary, Name: "x"}), "")
	wantCode(t, c.Permit(auth.Send, queue.Address{Kind: queue.Queue, Name: "wages"}), codeForbidden)
	wantCode(t, c.GuardDurable(queue.DurableUse{Name: "d", Topic: "wages", NewTopic: "orders"}), codeForbidden)

	config.Users.Replace([]auth.Account{account(t, "bob", "#")})
	wantCode(t, c.Permit(auth.Send, orders), codeUserChanged)
}

// Run is left out, so the guard is the first to notice the revocation, as it is when it wins the
// race with the goroutine that watches the user.
func TestAGuardsRefusalIsAFailureOnlyIfTheClientCausedIt(t *testing.T) {
	news := queue.Address{Kind: queue.Topic, Name: "news"}
	join := func(c *Conn) queue.Op {
		return queue.Op{Kind: queue.OpSubscribe, Subscription: &queue.Subscription{From: news, Durable: "d", Guard: c.GuardDurable}}
	}
	remove := func(c *Conn) queue.Op { return queue.Op{Kind: queue.OpDeleteDurable, Name: "d", Guard: c.GuardDurable} }
	for name, test := range map[string]struct {
		op     func(*Conn) queue.Op
		revoke bool
		code   string
		wantIn string
	}{
		"joining while revoked":    {join, true, codeUserChanged, "orders"},
		"deleting while revoked":   {remove, true, codeUserChanged, "orders"},
		"joining without a right":  {join, false, codeForbidden, "DLQ"},
		"deleting without a right": {remove, false, codeForbidden, "DLQ"},
	} {
		t.Run(name, func(t *testing.T) {
			config := testConfig()
			config.Users = auth.NewUsers([]auth.Account{account(t, "worker", "orders"), account(t, "owner", "#")})
			f := New(config)
			engine := startEngine(t)
			owner := connect(t, f, engine, "owner")
			submit(owner, join(owner), queue.Op{Kind: queue.OpSend, Message: queue.Message{To: orders}})
			worker := connect(t, f, engine, "worker")
			submit(worker, queue.Op{Kind: queue.OpSubscribe, Subscription: &queue.Subscription{From: orders, Mode: queue.AckIndividual}})
			await(t, worker, queue.EventDelivery)

			if test.revoke {
				config.Users.Replace([]auth.Account{account(t, "owner", "#")})
			}
			submit(worker, test.op(worker))
			wantCode(t, await(t, worker, queue.EventClosed).Err, test.code)

			for _, name := range []string{"orders", "DLQ"} {
				submit(owner, queue.Op{Kind: queue.OpSubscribe, Subscription: &queue.Subscription{From: queue.Address{Kind: queue.Queue, Name: name}}})
			}
			if got := await(t, owner, queue.EventDelivery).Subscription.From.Name; got != test.wantIn {
				t.Errorf("the held message went to %s, want %s", got, test.wantIn)
			}
		})
	}
}
