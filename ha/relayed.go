package ha

import (
	"context"
	"net"

	"github.com/stompd/stompd/ha/internal/link"
)

// serveRelayed is the live node's end of a relay. If the relaying node vanishes, the client's
// messages return when the link to that node is lost, without waiting for TCP to give up.
func (n *Node) serveRelayed(conn *link.Conn, hello link.Hello) {
	up, err := n.whileLinked(hello.From)
	broker := n.route.Load().brokerFor(hello.Client.Epoch)
	if broker != nil && err == nil {
		defer context.AfterFunc(up, conn.Abort)()
		broker.Serve(relayedConn{conn, hello.Client, n, hello.From, up})
	}
}

// relayedConn is a client's connection as the live node sees it.
type relayedConn struct {
	*link.Conn
	client link.Client
	node   *Node
	via    string          // the relaying member
	linked context.Context // ends when the link to that member is lost
}

func (c relayedConn) RemoteAddr() net.Addr { return clientAddress(c.client.Address) }

// Identity is the name in the client's certificate, which the relaying node has verified.
func (c relayedConn) Identity() string { return c.client.Identity }

// Dialect is that of the relaying node's listener.
func (c relayedConn) Dialect() string { return c.client.Dialect }

// RelayFailed reports whether the relaying node has dropped the connection or gone silent. When a
// client itself hangs up, that node passes it on with a goodbye.
func (c relayedConn) RelayFailed() bool {
	if c.Dropped() || c.linked.Err() != nil {
		return true
	}
	quiet, err := ask(c.node, func() (bool, error) { return c.node.replica.Quiet(c.via), nil })
	return quiet || err != nil
}

func (c relayedConn) Close() error {
	c.Abort()
	return nil
}

type clientAddress string

func (clientAddress) Network() string  { return "tcp" }
func (a clientAddress) String() string { return string(a) }
