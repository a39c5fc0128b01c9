package admin

import (
	"bufio"
	"bytes"
	"net/http"
	"unicode"
	"unicode/utf8"

	"github.com/stompd/stompd/internal/admin/api"
	"github.com/stompd/stompd/internal/amqp/mapping"
	"github.com/stompd/stompd/internal/display"
	"github.com/stompd/stompd/queue"
)

func (c *call) exportMessages(in api.ExportMessages) error {
	from, err := c.address(in.Destination)
	if err != nil {
		return err
	}
	if in.Limit < 0 {
		return invalid("limit is %d, and must be more than 0, or left out for no limit", in.Limit)
	}
	sel := queue.Selection{Selector: in.Selector, Limit: in.Limit}
	if in.Key != "" {
		sel.Keys = []string{in.Key}
	}
	// The answer begins with the first message, so that a request that is wrong still gets its error.
	begin := func() {
		c.out.Header().Set("Content-Disposition", `attachment; filename="messages.jsonl"`)
		beginAnswer(c.out, http.StatusOK, "application/x-ndjson")
	}
	lines := bufio.NewWriterSize(c.out, 64<<10)
	count := int64(0)
	err = c.engine.Export(c.ctx, from, sel, func(r *queue.MessageReport) error {
		if count == 0 {
			begin()
		}
		count++
		return display.PrintJSON(lines, lineOf(from, r))
	})
	switch {
	case count == 0 && err != nil:
		return err
	case count == 0:
		begin()
	case err == nil:
		err = lines.Flush()
	}
	Audit(c.Log, "export", c.user.Name(), c.remote).Err(err).Stringer("destination", from).Int64("messages", count).Msg(AuditMessage)
	if err != nil {
		panic(http.ErrAbortHandler) // so that no HTTP client takes it for whole
	}
	return nil
}

func lineOf(from queue.Address, r *queue.MessageReport) api.Line {
	line := api.Line{ID: r.ID, Destination: from.String(), Topic: topicName(r.Topic), SentAt: moment(r.Timestamp), ExpiresAt: moment(r.Expires)}
	if r.Delayed {
		line.DeliverAt = moment(r.NotBefore)
	}
	for name, value := range r.Headers.All() {
		var h api.LineHeader
		h.Name, h.NameBase64 = textOrBytes(name)
		h.Value, h.ValueBase64 = textOrBytes(value)
		line.Headers = append(line.Headers, h)
	}
	if len(r.Properties) > 0 {
		line.AMQP = mapping.Stored{Body: r.Body, Properties: r.Properties}.Whole()
		return line
	}
	line.Body, line.BodyBase64 = textOrBytes(r.Body)
	line.HasLength = &r.HasLength
	return line
}

// textOrBytes takes control characters for a sign of bytes. JSON would make six of each.
func textOrBytes(content []byte) (string, []byte) {
	isControl := func(c rune) bool { return unicode.IsControl(c) && c != '\n' && c != '\r' && c != '\t' }
	if utf8.Valid(content) && !bytes.ContainsFunc(content, isControl) {
		return string(content), nil
	}
	return "", content
}
