package admin

import (
	"cmp"
	"math"

	"github.com/stompd/stompd/internal/admin/api"
	"github.com/stompd/stompd/queue"
)

func (c *call) messages(in api.ListMessages) (out api.Messages, err error) {
	address, badAddress := c.address(in.Destination)
	limit, badLimit := bounded("limit", in.Limit, defaultPageSize, maxPageSize)
	bodyBytes, badBytes := bounded("body_bytes", in.BodyBytes, 0, maxExcerptBytes)
	if err := cmp.Or(badAddress, badLimit, badBytes); err != nil {
		return out, err
	}
	// One more than is shown tells whether there is another page.
	page := queue.Page{After: in.After, Limit: limit + 1, BodyBytes: bodyBytes, Selector: in.Selector}
	if bodyBytes > 0 {
		page.BodyBytes = maxExcerptBytes // an encoded body can be read only whole
	}
	var reports []queue.MessageReport
	switch {
	case !in.InFlight:
		reports, err = c.engine.Browse(c.ctx, address, page)
	case in.Selector == "":
		reports, err = c.engine.InFlight(address, page)
	default:
		err = invalid("a selector picks among the messages that wait: leave it out to list those in flight")
	}
	if len(reports) > limit {
		reports = reports[:limit]
		out.Next = reports[limit-1].Key
	}
	out.Destination = address.String()
	out.Items = []api.Message{}
	peer := c.peers()
	for i := range reports {
		out.Items = append(out.Items, describeMessage(&reports[i], bodyBytes, peer))
	}
	return out, err
}

func (c *call) message(in api.GetMessage) (api.Message, error) {
	address, badAddress := c.address(in.Destination)
	bodyBytes, badBytes := bounded("body_bytes", in.BodyBytes, math.MaxInt32, math.MaxInt32)
	if err := cmp.Or(badAddress, badBytes); err != nil {
		return api.Message{}, err
	}
	report, err := c.engine.Message(address, in.Key, bodyBytes)
	m := describeMessage(&report, bodyBytes, c.peers())
	if err == nil && m.Truncated && isEncoded(&m) {
		report, err = c.engine.Message(address, report.Key, report.BodySize)
		m = describeMessage(&report, bodyBytes, c.peers())
	}
	return m, err
}

// describeMessage shows up to bodyBytes of the body.
func describeMessage(r *queue.MessageReport, bodyBytes int, peer peerFinder) api.Message {
	m := api.Message{
		Key: r.Key, ID: r.ID, State: "ready", SentAt: moment(r.Timestamp), AgeSeconds: age(r.Timestamp),
		ExpiresAt: moment(r.Expires), NotBefore: moment(r.NotBefore), Priority: int(r.Priority), Topic: topicName(r.Topic),
		Deliveries: int(r.Deliveries), Failures: int(r.Failures), Protocol: api.STOMP, Headers: []api.Header{},
		Excerpt: api.NewExcerpt(r.Body[:min(len(r.Body), bodyBytes)], r.BodySize),
	}
	if len(r.Properties) > 0 {
		m.Protocol = api.AMQP
	}
	switch {
	case r.Holder != nil:
		h := r.Holder
		m.State = "in-flight"
		m.Holder = &api.Holder{Peer: peer(h.Client, h.Subscription), HeldSeconds: age(h.Since), InTransaction: h.InTransaction}
	case r.Delayed:
		m.State = "delayed"
	case r.NotBefore != 0:
		m.State = "backing-off"
	}
	headers, properties := splitProperties(r)
	m.Properties = properties
	for name, value := range headers.All() {
		m.Headers = append(m.Headers, api.Header{Name: string(name), Value: string(value)})
	}
	if isEncoded(&m) && bodyBytes > 0 && len(r.Body) == r.BodySize {
		addJSON(&m, r.Body, bodyBytes)
	}
	return m
}
