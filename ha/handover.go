package ha

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/stompd/stompd/ha/internal/link"
	"github.com/stompd/stompd/ha/internal/replica"
)

const (
	// stopPatience is how long a broker has to return its messages in flight. They come back
	// regardless, since no delivery outlasts an epoch.
	stopPatience = 3 * time.Second
	// successorPatience is how long a handover waits for a node to catch up, and then to go live.
	successorPatience = 3 * time.Second
	// beginPatience is how long a node that is stopping stays for its successor's first entries.
	beginPatience   = time.Second
	handoverTimeout = stopPatience + 3*successorPatience
	farewellTime    = 25 * time.Millisecond // for the links to carry a node's last beacon
	pollInterval    = 5 * time.Millisecond
)

var errLiveChanged = errors.New("the live node is changing: try again, or see stompd cluster status")

// HandOver makes another data node live: the one named, or else the best placed. Any member may be
// asked. It returns the name of the new live node. If it is refused, no client has noticed.
func (n *Node) HandOver(to string) (string, error) {
	switch live := n.route.Load().live; live {
	case "":
		return "", n.outage()
	case to:
		return to, nil
	case n.cfg.Node:
		return n.handOverHere(to)
	default:
		return n.askToHandOver(live, to)
	}
}

// handoverMessage is both the request to the live node and its answer.
type handoverMessage struct {
	To    string `json:"to,omitempty"`
	Error string `json:"error,omitempty"`
}

func (n *Node) askToHandOver(live, to string) (string, error) {
	conn, err := n.mesh.Dial(n.ctx, live, link.Handover, link.Client{})
	if err != nil {
		return "", fmt.Errorf("cannot reach %s, the live node: %w", live, err)
	}
	defer conn.Abort()
	_ = conn.SetDeadline(time.Now().Add(handoverTimeout))
	var answer handoverMessage
	err = conn.WriteJSON(handoverMessage{To: to})
	if err == nil {
		err = conn.ReadJSON(&answer)
	}
	if err != nil {
		return "", fmt.Errorf("%s, the live node, did not answer: %w", live, err)
	} else if answer.Error != "" {
		return "", errors.New(answer.Error)
	}
	n.awaitLive(answer.To)
	return answer.To, nil
}

func (n *Node) serveHandover(conn *link.Conn) {
	_ = conn.SetDeadline(time.Now().Add(handoverTimeout))
	var request handoverMessage
	if conn.ReadJSON(&request) != nil {
		return
	}
	successor, err := n.handOverHere(request.To)
	answer := handoverMessage{To: successor}
	if err != nil {
		answer.Error = err.Error()
	}
	_ = conn.WriteJSON(answer) // the asker reports a lost answer
}

func (n *Node) handOverHere(to string) (string, error) {
	e, err := ask(n, func() (*epoch, error) {
		if e := n.epoch; e == nil || e.closing.Err() != nil {
			return nil, errLiveChanged
		}
		if _, err := n.replica.Successor(to); err != nil {
			return nil, err
		}
		n.epoch.close()
		return n.epoch, nil
	})
	if err != nil {
		return "", err
	}
	successor, err := n.handOver(e, to)
	if err != nil {
		return "", err
	}
	return successor, n.awaitBroker()
}

// awaitBroker returns once the live node's broker has started, which is a moment after its beacons
// say that it is live. Until then it admits no forwarded stream.
func (n *Node) awaitBroker() error {
	conn, err := n.Forward(n.ctx, "", "")
	if conn == nil {
		return err
	}
	return conn.Close()
}

// handOver passes the lead on once the broker of e, which is closing, has stopped.
func (n *Node) handOver(e *epoch, to string) (string, error) {
	n.await(stopPatience, func() bool { return e.hasEnded() || n.stranded(e) })
	var successor string
	var err error
	n.await(successorPatience, func() bool {
		if e.over.Err() != nil {
			return true // deposed meanwhile
		}
		successor, err = n.replica.HandOver(to)
		return err == nil || !n.hearsDataNode()
	})
	if successor == "" {
		n.post(func() {
			if n.replica.Epoch() == e.number {
				n.replica.Resign()
			}
		})
		return "", cmp.Or(err, errLiveChanged)
	}
	n.log.Info().Str("to", successor).Msg("handing over")
	if !n.awaitLive(successor) {
		return "", fmt.Errorf("%s did not take over: see stompd cluster status", successor)
	}
	return successor, nil
}

// stranded reports that a node which is leaving waits in vain for its last entries to be confirmed.
// They are on its disk, and count if it is the next to be live.
func (n *Node) stranded(e *epoch) bool {
	newest := e.flights.newest()
	return newest != 0 && n.replica.Stranded(newest)
}

// awaitLive reports whether this node comes to see the named one as live.
func (n *Node) awaitLive(name string) bool {
	n.await(successorPatience, func() bool { return n.route.Load().live == name || !n.hearsDataNode() && name != n.cfg.Node })
	return n.route.Load().live == name
}

func (n *Node) hearsDataNode() bool {
	return slices.ContainsFunc(n.replica.Report().Members, func(m replica.MemberReport) bool {
		return m.Heard && m.Votes && !m.Leaving && m.Name != n.cfg.Node && m.Role == replica.Data
	})
}

// await has the loop try a condition until it holds, or for the time given.
func (n *Node) await(patience time.Duration, holds func() bool) {
	ctx, cancel := context.WithTimeout(n.ctx, patience)
	defer cancel()
	for ctx.Err() == nil {
		done, _ := ask(n, func() (bool, error) { return holds(), nil })
		if done {
			return
		}
		time.Sleep(pollInterval)
	}
}

// leave is an orderly stop: nobody should have to wait for this node, or time out on it.
func (n *Node) leave() {
	n.log.Info().Msg("stopping")
	e, _ := ask(n, func() (*epoch, error) {
		n.replica.Leave()
		if n.epoch != nil {
			n.epoch.close()
		}
		return n.epoch, nil
	})
	if e != nil && e.over.Err() == nil {
		if _, err := n.handOver(e, ""); err != nil {
			n.log.Warn().Err(err).Msg("stopping with no node to take over")
		} else {
			// Otherwise the successor would go solo just to record that its epoch has begun.
			n.await(beginPatience, n.replica.EpochBegun)
		}
	}
	time.Sleep(farewellTime)
}
