package frontend

import (
	"testing"

	"github.com/stompd/stompd/queue"
)

func TestTheRegistryKeepsToItsLimit(t *testing.T) {
	r := newRegistry(2)
	a, b, c := new(Conn), new(Conn), new(Conn)
	if !r.add(a) || !r.add(b) || r.add(c) {
		t.Fatal("want room for exactly two")
	}
	if r.find(a.id) != a || r.find(b.id) != b || r.find(c.id) != nil {
		t.Fatalf("the ids %q, %q and %q find the wrong connections", a.id, b.id, c.id)
	}
	r.remove(a)
	if r.find(a.id) != nil || !r.add(c) || r.count() != 2 {
		t.Fatal("a connection that left still has its place")
	}
}

func TestOnlyItsOwnLoginReplacesAConnection(t *testing.T) {
	f := New(testConfig())
	old := connect(t, f, startEngine(t), "ann")
	f.Replace(old.ID(), "bob")
	if !submit(old, queue.Op{}) {
		t.Fatal("another login closed it")
	}
	f.Replace(old.ID(), "ann")
	if submit(old, queue.Op{}) {
		t.Fatal("its operations still run")
	}
	wantCode(t, await(t, old, queue.EventClosed).Err, "")
}

func TestAnOperatorSeesWhatAConnectionHolds(t *testing.T) {
	f := New(testConfig())
	engine := startEngine(t)
	c := connect(t, f, engine, "ann")
	wantCode(t, c.Transactions.Begin([]byte("t")), "")
	c.Account(5000, 3)
	info := f.ByClient(engine)[c.Client().Number()]
	if info.ID != c.ID() || info.Login != "ann" || info.Subscriptions != 3 || info.Transactions != 1 || info.HeldBytes <= 5000 {
		t.Errorf("listed as %+v", info)
	}
	if others := f.ByClient(new(queue.Engine)); len(others) > 0 {
		t.Errorf("listed under another engine: %v", others)
	}
}
