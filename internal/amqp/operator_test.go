package amqp_test

import (
	"encoding/json"
	"net/http"
	"strings"
	"testing"

	"github.com/stompd/stompd/internal/admin/api"
	"github.com/stompd/stompd/internal/amqp/wire"
	peer "github.com/stompd/stompd/internal/testing/amqppeer"
)

// call asks the API, with a POST if there is a body, and returns a decoder of the answer.
func (b broker) call(path, body string) *json.Decoder {
	b.t.Helper()
	method := http.MethodGet
	if body != "" {
		method = http.MethodPost
	}
	request, err := http.NewRequestWithContext(b.t.Context(), method, "http://"+b.http+path, strings.NewReader(body))
	if err != nil {
		b.t.Fatal(err)
	}
	request.Header.Set("Content-Type", "application/json")
	response, err := http.DefaultClient.Do(request)
	if err != nil || response.StatusCode != http.StatusOK {
		b.t.Fatalf("%s: %v, %v", path, response, err)
	}
	b.t.Cleanup(func() { _ = response.Body.Close() })
	return json.NewDecoder(response.Body)
}

func TestAnOperatorCanListTraceAndCloseAConnection(t *testing.T) {
	b := start(t)
	p := b.connectAs("billing")
	consumer := p.Attach(peer.From("q"))
	var listed api.Connections
	p.Check(b.call(api.ConnectionsRoute.Path, "").Decode(&listed))
	if len(listed.Items) != 1 || listed.Items[0].ClientID != "billing" {
		t.Fatalf("the connections are %+v", listed)
	}
	id := listed.Items[0].ID

	frames := b.call(api.TraceRoute.Path+"?id="+id, "")
	p.Attach(peer.To("q")).Put("m")
	var trace strings.Builder
	for frame := (api.Frame{}); frame.Command != "disposition"; {
		p.Check(frames.Decode(&frame))
		trace.WriteString("\n" + frame.Direction + " " + frame.Command)
		for _, h := range frame.Headers {
			trace.WriteString(" " + h.Name + ":" + h.Value)
		}
	}
	for _, want := range []string{"in attach", "target.address:q", "link-credit:1000", "in transfer", "out disposition", "state:accepted"} {
		if !strings.Contains(trace.String(), want) {
			t.Errorf("the trace lacks %q:%s", want, &trace)
		}
	}

	consumer.Drain(1, "m")
	b.call(api.CloseRoute.Path, `{"id":"`+id+`"}`)
	expectClose(p, wire.ConnectionForced)
	b.expectQueue("q", "m")
}

func TestAPausedQueueDrainsAndADeletedOneEndsOnlyItsLinks(t *testing.T) {
	b := start(t)
	b.put("q", "m")
	l := b.connect().Attach(peer.From("q"))
	b.call(api.PauseRoute.Path, `{"destination":"/queue/q"}`)
	l.Drain(5)
	b.call(api.DeleteRoute.Path, `{"destination":"/queue/q"}`)
	l.ExpectDetach(wire.ResourceDeleted)
	l.Sync()
}

func TestATemporaryTopicLeavesNothingBehind(t *testing.T) {
	b := start(t)
	dynamic := peer.To("", "temporary-topic")
	dynamic.Target.Dynamic = true
	l := b.connect().Attach(dynamic)
	l.ExpectAccepted(l.Send(nil, peer.Text("m", peer.Property("_AMQ_DUPL_ID", "1"))))
	isListed := func() bool {
		var listed json.RawMessage
		l.Check(b.call(api.DestinationsRoute.Path, "").Decode(&listed))
		return strings.Contains(string(listed), l.Answer.Target.Address)
	}
	before := isListed()
	l.Close()
	if after := isListed(); !before || after {
		t.Errorf("listed while in use: %v; and afterwards: %v", before, after)
	}
}
