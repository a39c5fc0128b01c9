package admin_test

import (
	"encoding/json"
	"testing"

	"github.com/stompd/stompd/internal/admin/api"
)

// reject sends a message to an empty queue, and makes a dead letter of it.
func (b broker) reject(destination, body string, headers ...string) {
	b.send(destination, body, headers...)
	sub, d := b.hold(destination)
	check(b.t, d.Reject(b.ctx))
	check(b.t, sub.Close(b.ctx))
}

func TestAConfirmationTakesOnlyWhatItsDryRunSaw(t *testing.T) {
	t.Parallel()
	b := startProcess(t)
	for name, run := range map[string]func(api.Selection) api.Outcome{
		"purge": func(in api.Selection) api.Outcome { return call(b, api.PurgeRoute, in) },
		"retry": func(in api.Selection) api.Outcome { return call(b, api.RetryRoute, in) },
		"move":  func(in api.Selection) api.Outcome { return call(b, api.MoveRoute, api.Move{Selection: in, To: "home"}) },
	} {
		b.reject("/queue/"+name, "held")
		b.reject("/queue/"+name, "seen")
		holder, _ := b.hold("/queue/DLQ")
		preview := run(api.Selection{Named: at("DLQ"), DryRun: true})
		check(t, holder.Close(b.ctx))
		b.reject("/queue/"+name, "urgent", "priority", "9")
		equal(t, name, run(api.Selection{Named: at("DLQ"), Seen: preview.Seen, Limit: preview.Messages}).Messages, 1)
		equal(t, "after the "+name, b.bodies("DLQ", 0), []string{"urgent", "held"})
		call(b, api.PurgeRoute, all("DLQ"))
	}

	preview := call(b, api.PurgeRoute, api.Selection{Named: at("home"), DryRun: true})
	b.node.Kill()
	b.node.Restart()
	equal(t, "in another epoch", code(b, api.PurgeRoute, api.Selection{Named: at("home"), Seen: preview.Seen}), api.CodeChanged)
}

func TestAScriptTiesADeleteToItsDryRun(t *testing.T) {
	t.Parallel()
	b := start(t)
	b.send("q", "seen")
	look := func() string {
		var preview api.Deleted
		check(t, json.Unmarshal([]byte(b.run(true, "destinations", "delete", "q", "--dry-run", "--json")), &preview))
		return "--seen=" + preview.Seen
	}
	seen := look()
	b.send("q", "unseen")
	contains(t, b.run(false, "destinations", "delete", "q", "--yes", seen), "has changed", "messages is 2")
	contains(t, b.run(false, "destinations", "delete", "q", "--yes", "--seen="), "--seen is empty")
	contains(t, b.run(false, "messages", "purge", "q", "--yes", seen), "not what a dry run gave")
	contains(t, b.run(true, "destinations", "delete", "q", "--yes", look()), "with 2 messages")
}

func TestAFullQueueTakesMovedMessagesOnlyByForce(t *testing.T) {
	t.Parallel()
	b := start(t)
	for _, c := range []struct {
		policy, cost string
		after        []string
	}{
		{"drop-oldest", "dropping the oldest 1 message there", []string{"dead"}},
		{"refuse", "going 1 message past max-length", []string{"waiting", "dead"}},
	} {
		call(b, api.ChangeRoute, api.ChangeSettings{Pattern: c.policy, Set: map[string]string{"max-length": "1", "when-full": c.policy}})
		b.reject("/queue/"+c.policy, "dead")
		b.send(c.policy, "waiting")
		contains(t, b.run(true, "messages", "retry", "DLQ", "--dry-run"), c.cost)
		contains(t, b.run(false, "messages", "move", "DLQ", c.policy), c.cost, "--force")
		equal(t, "a retry", code(b, api.RetryRoute, all("DLQ")), api.CodeRefused)
		equal(t, "a move", code(b, api.MoveRoute, api.Move{Selection: all("DLQ"), To: c.policy}), api.CodeRefused)
		equal(t, "without force", b.bodies(c.policy, 0), []string{"waiting"})
		contains(t, b.run(true, "messages", "retry", "DLQ", "--yes", "--force"), c.cost)
		equal(t, "with force", b.bodies(c.policy, 0), c.after)
	}
}

func TestARetryKeepsTheLastValueKey(t *testing.T) {
	t.Parallel()
	b := start(t, "last-value=true")
	b.reject("/queue/prices", "old", "_AMQ_LVQ_NAME", "gold")
	call(b, api.RetryRoute, all("DLQ"))
	b.send("prices", "new", "_AMQ_LVQ_NAME", "gold")
	equal(t, "prices", b.bodies("prices", 0), []string{"new"})
}
