package process

import (
	"os"
	"slices"
	"strings"
	"testing"
)

// Witness is the name that makes a member of a Cluster its witness.
const Witness = "w"

// Secret is the cluster secret of every Cluster.
const Secret = "a secret for tests alone"

// Cluster is the members of one cluster.
type Cluster struct {
	Nodes []*Node // in the order listed, the witness too
	Data  []*Node // without the witness

	t     testing.TB
	names []string
}

// NewCluster prepares a member for each name, all with the given flags, and starts none.
func NewCluster(t testing.TB, names []string, args ...string) *Cluster {
	t.Helper()
	c := &Cluster{t: t, names: names}
	var members []string
	for _, name := range names {
		members = append(members, name+"="+Address(t))
	}
	shared := []string{"--cluster", strings.Join(members, ","), "--cluster-secret", Secret}
	if slices.Contains(names, Witness) {
		shared = append(shared, "--witness", Witness)
	}
	for _, name := range names {
		n := New(t, slices.Concat([]string{"--node", name}, shared, args)...)
		c.Nodes = append(c.Nodes, n)
		if name != Witness {
			c.Data = append(c.Data, n)
		}
	}
	return c
}

// StartPair returns the data nodes a and b and the witness w, with a live and a failover ready.
func StartPair(t testing.TB, args ...string) *Cluster {
	t.Helper()
	return NewCluster(t, []string{"a", "b", Witness}, args...).Start()
}

// StartTrio returns the data nodes a, b and c, with a live and a failover ready.
func StartTrio(t testing.TB, args ...string) *Cluster {
	t.Helper()
	return NewCluster(t, []string{"a", "b", "c"}, args...).Start()
}

// Start launches the members that do not run, and waits until a failover would work.
func (c *Cluster) Start() *Cluster {
	c.t.Helper()
	for _, n := range c.Nodes {
		if !n.Running() {
			n.Launch()
		}
	}
	c.WaitFailoverReady()
	return c
}

// WaitFailoverReady waits until every member says that a failover would work.
func (c *Cluster) WaitFailoverReady() {
	c.t.Helper()
	for _, n := range c.Nodes {
		n.WaitUntil("is ready for a failover", func() bool { return n.Status().FailoverReady })
	}
}

// Node returns the named member.
func (c *Cluster) Node(name string) *Node { return c.Nodes[slices.Index(c.names, name)] }

// Name returns a member's name.
func (c *Cluster) Name(n *Node) string { return c.names[slices.Index(c.Nodes, n)] }

// Live returns the live node, once there is one. It is slow while a data node is paused.
func (c *Cluster) Live() *Node {
	c.t.Helper()
	return WaitLive(c.t, c.Data...)
}

// Addrs returns the STOMP addresses of the data nodes.
func (c *Cluster) Addrs() (addresses []string) {
	for _, n := range c.Data {
		addresses = append(addresses, n.Addr)
	}
	return addresses
}

// Wipe kills the process and empties its data directory.
func (n *Node) Wipe() {
	n.t.Helper()
	n.Kill()
	if err := os.RemoveAll(n.Dir); err != nil {
		n.t.Fatal(err)
	}
}

// Roles waits until a failover would work, and returns the live node and a backup.
func (c *Cluster) Roles() (live, backup *Node) {
	c.t.Helper()
	c.WaitFailoverReady()
	live = c.Live()
	return live, c.Data[(slices.Index(c.Data, live)+1)%len(c.Data)]
}
