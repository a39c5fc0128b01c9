package admin

import (
	"cmp"
	"encoding/json"
	"net/http"
	"slices"
	"sync"

	"github.com/stompd/stompd/internal/admin/api"
	"github.com/stompd/stompd/internal/frontend"
)

// peerFinder tells whose subscription the engine means by a client's number.
type peerFinder func(client uint64, subscription string) api.Peer

// peers lists the connections only if it is asked about one, and then only once.
func (c *call) peers() peerFinder {
	known := sync.OnceValue(func() map[uint64]frontend.Info { return c.Frontend.ByClient(c.engine) })
	return func(client uint64, subscription string) api.Peer {
		conn := known()[client]
		return api.Peer{Connection: conn.ID, Remote: conn.Remote, User: conn.Login, Subscription: subscription}
	}
}

func describeConnection(c frontend.Info, activity frontend.Activity) api.Connection {
	transport := "tcp"
	if c.WebSocket {
		transport = "websocket"
	}
	described := api.Connection{
		ID: c.ID, Remote: c.Remote, Since: moment(c.Since.UnixMilli()), AgeSeconds: age(c.Since.UnixMilli()),
		Transport: transport, Protocol: c.Protocol, Version: c.Version, User: c.Login, OldPassword: c.OldPassword, ClientID: c.ClientID,
		Subscriptions: c.Subscriptions, Transactions: c.Transactions, HeldBytes: c.HeldBytes,
	}
	for _, consumer := range activity.Consumers {
		described.InFlight += consumer.InFlight
	}
	for _, sent := range activity.Sends {
		described.Sent += sent.Messages
	}
	return described
}

func (c *call) connections(in api.ListConnections) (out api.Connections, err error) {
	if err := c.needAll(); err != nil {
		return out, err
	}
	matches := searchFor(in.Search)
	all := slices.DeleteFunc(c.Frontend.Connections(), func(conn frontend.Info) bool {
		return !slices.ContainsFunc([]string{conn.ID, conn.Login + "@" + conn.Remote, conn.ClientID}, matches)
	})
	shown, err := page(all, in.Paging)
	out = api.Connections{Items: []api.Connection{}, Total: len(all)}
	for _, conn := range shown {
		activity, err := c.Frontend.Activity(conn.ID)
		if err != nil {
			return out, err
		}
		out.Items = append(out.Items, describeConnection(conn, activity))
	}
	return out, err
}

func (c *call) connection(id string) (frontend.Info, error) {
	if err := c.needAll(); err != nil {
		return frontend.Info{}, err
	}
	conn, found := c.Frontend.Connection(id)
	if !found {
		return conn, noConnection(id)
	}
	return conn, nil
}

func noConnection(id string) error {
	return failure(api.CodeNotFound, "there is no connection %.80q: it may have ended. Take an id from the list of connections", id)
}

func (c *call) closeConnection(in api.CloseConnection) (api.Connection, error) {
	conn, err := c.connection(in.ID)
	if err != nil {
		return api.Connection{}, err
	}
	activity, err := c.Frontend.Activity(conn.ID)
	if err == nil && !in.DryRun {
		c.audit("close-connection", false, nil).Str("connection", conn.ID).Msg(AuditMessage)
		c.Frontend.Disconnect(conn.ID)
	}
	return describeConnection(conn, activity), err
}

func (c *call) trace(in api.Trace) error {
	conn, badID := c.connection(in.ID)
	bodyBytes, badBytes := bounded("body_bytes", in.BodyBytes, 0, maxExcerptBytes)
	if err := cmp.Or(badID, badBytes); err != nil {
		return err
	}
	frames, stop, err := c.Frontend.Trace(conn.ID, bodyBytes)
	if err != nil {
		return err
	}
	defer stop()
	c.audit("trace", false, nil).Str("connection", conn.ID).Msg(AuditMessage)
	beginAnswer(c.out, http.StatusOK, "application/x-ndjson")
	control := http.NewResponseController(c.out)
	lines := json.NewEncoder(c.out)
	for control.Flush() == nil {
		select {
		case <-c.ctx.Done():
			return nil
		case f, open := <-frames:
			if !open {
				return nil
			}
			_ = lines.Encode(describeFrame(f)) // if it fails, so will the flush
		}
	}
	return nil
}

func describeFrame(f frontend.TracedFrame) api.Frame {
	frame := api.Frame{
		Time: f.Time.UTC(), Direction: "out", Command: f.Command, Headers: []api.Header{},
		Excerpt: api.NewExcerpt(f.Body, f.BodySize), Missed: f.Missed,
	}
	if f.FromClient {
		frame.Direction = "in"
	}
	for _, h := range f.Fields {
		frame.Headers = append(frame.Headers, api.Header{Name: string(h.Name), Value: string(h.Value)})
	}
	return frame
}
