package admin

import (
	"encoding/binary"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"mime"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/stompd/stompd/dupdetect"
	"github.com/stompd/stompd/internal/address"
	"github.com/stompd/stompd/internal/admin/api"
	"github.com/stompd/stompd/internal/amqp/mapping"
	"github.com/stompd/stompd/internal/auth"
	"github.com/stompd/stompd/internal/message"
	"github.com/stompd/stompd/queue"
)

const (
	// maxImportLines is how many the engine remembers. A longer import would not be safe to repeat.
	maxImportLines = 1_000_000
	maxImports     = 2 // at once, since each holds a few copies of its largest message

	importBatchLines = 250
	importBatchBytes = 1 << 20
)

// A page on another site cannot send these types without asking first.
var importTypes = []string{"application/x-ndjson", "application/jsonl", "application/json"}

// serveImport is the one POST whose request is its query, since its body is the stream of lines.
func (a *API) serveImport(out http.ResponseWriter, request *http.Request) {
	user := auth.FromContext(request.Context())
	c := &call{API: a, epoch: a.epoch.Load(), ctx: request.Context(), user: user, right: auth.Admin, remote: request.RemoteAddr, out: out}
	done, err := c.importMessages(request)
	if err != nil {
		Refuse(out, err)
		return
	}
	Answer(out, http.StatusOK, done)
}

func (c *call) importMessages(request *http.Request) (out api.Imported, err error) {
	im, err := c.newImport(request)
	if err != nil {
		return out, explain(err, request.Method)
	}
	defer c.imports.Add(-1)
	if c.imports.Add(1) > maxImports {
		return out, failure(api.CodeRefused, "%d imports are running, which is the most: wait for one to end", maxImports)
	}
	err = im.run()
	if err != nil { // an asker that is still sending, or a node that forwards for it, may not hear an answer
		_, _ = io.Copy(io.Discard, request.Body)
	}
	if im.done.Messages > 0 && !im.DryRun {
		line := Audit(c.Log, "import", c.user.Name(), c.remote).Stringer("destination", im.to)
		line.Int64("messages", im.done.Messages).Int64("skipped", im.done.Skipped).Bool("whole", err == nil).Msg(AuditMessage)
	}
	return im.done, err
}

// importer is one import. It stores lines in their order, a batch at a time, and stops at the first that
// it cannot store.
//
// A line's identity is a digest of the label, of its fields, and of how many equal lines came before it.
// So equal lines are all stored, and a file can be run again after it has been mended or saved another way.
type importer struct {
	*call
	api.Import
	to     queue.Address
	lines  *lineReader
	equals map[dupdetect.ID]uint32 // how often each line has come
	count  int
	origin queue.Address // the last that the user was found to administer

	batch      []queue.Message
	numbers    []int // the line of each in batch
	batchBytes int
	done       api.Imported
}

func (c *call) newImport(request *http.Request) (*importer, error) {
	in, err := api.DecodeQuery[api.Import](request.URL.RawQuery)
	if err != nil {
		return nil, invalid("%v", err)
	}
	if kind, _, _ := mime.ParseMediaType(request.Header.Get("Content-Type")); !slices.Contains(importTypes, kind) {
		return nil, invalid("send the lines with Content-Type: %s", importTypes[0])
	}
	if c.epoch == nil {
		return nil, errNotLive
	}
	to, err := c.target(in.Destination)
	if err != nil {
		return nil, err
	}
	if err := c.checkClientsAgree(in.Destination, to, address.Queue); err != nil {
		return nil, err
	}
	// JSON in ASCII takes up to three times the bytes of a body, and six of a header.
	limits := c.Config.Session.Limits
	maxBytes := 3*limits.BodyBytes + 6*limits.HeaderBytes + 1<<20
	return &importer{
		call: c, Import: in, to: to, lines: newLineReader(request.Body, maxBytes),
		equals: map[dupdetect.ID]uint32{}, done: api.Imported{Destination: to.String(), DryRun: in.DryRun},
	}, nil
}

func (im *importer) run() error {
	for {
		bad := im.readLine()
		if bad != nil || len(im.batch) >= importBatchLines || im.batchBytes >= importBatchBytes {
			if err := im.store(); err != nil {
				return err
			}
		}
		if errors.Is(bad, io.EOF) {
			return nil
		}
		if bad != nil {
			return im.stopAt(im.lines.number, bad)
		}
	}
}

// stopAt says where and why the import has stopped, and what has been done.
func (im *importer) stopAt(line int, cause error) error {
	code := api.CodeInvalid
	if coded, ok := errors.AsType[*api.Error](cause); ok {
		code = coded.Code
	}
	state := "All before it are stored, and will be skipped when the import is run again"
	if im.DryRun || im.done.Messages+im.done.Skipped == 0 {
		state = "Nothing was stored"
	}
	return failure(code, "line %d: %s. %s", line, strings.TrimSuffix(cause.Error(), "."), state)
}

func (im *importer) store() error {
	result, err := im.engine.Import(im.to, im.batch, im.DryRun)
	im.done.Messages += result.Messages
	im.done.Skipped += result.Skipped
	refusal, refused := errors.AsType[*queue.Error](err)
	switch {
	case errors.Is(err, queue.ErrStopped):
		return failure(api.CodeInterrupted, "the live node stopped or changed meanwhile. Run the import again: it skips what is stored")
	case refused && len(im.batch) > 0:
		return im.stopAt(im.numbers[result.Messages+result.Skipped], failure(api.CodeRefused, "%s", refusal.Message))
	case err != nil:
		return explain(err, http.MethodPost)
	}
	im.batch, im.numbers, im.batchBytes = nil, nil, 0
	return nil
}

// readLine adds the next line to the batch.
func (im *importer) readLine() error {
	line, err := im.lines.next()
	if err != nil {
		return err
	}
	if im.count == maxImportLines {
		return fmt.Errorf("an import takes at most %d messages: put the rest in another file", maxImportLines)
	}
	im.count++
	m, err := im.messageOf(&line)
	if err != nil {
		return err
	}
	fields, err := json.Marshal(line)
	if err != nil {
		return err
	}
	digest := dupdetect.Digest(fields)
	m.DuplicateID = append(binary.BigEndian.AppendUint32(digest[:], im.equals[digest]), im.Label...)
	im.equals[digest]++
	im.batch = append(im.batch, m)
	im.numbers = append(im.numbers, im.lines.number)
	im.batchBytes += len(fields) + len(im.Label)
	return nil
}

func (im *importer) messageOf(line *api.Line) (m queue.Message, err error) {
	var headers message.Headers
	for _, h := range line.Headers {
		headers = headers.Append(h.Name+string(h.NameBase64), h.Value+string(h.ValueBase64))
	}
	if len(line.AMQP) > 0 {
		m, err = im.amqpMessageOf(line, headers)
	} else {
		m, err = im.composeSTOMP(headers, line.Bytes())
		m.HasLength = len(line.BodyBase64) > 0
	}
	if err != nil {
		return m, err
	}
	if line.HasLength != nil {
		m.HasLength = *line.HasLength
	}
	m.Expires = epochMs(line.ExpiresAt)
	m.DeliverAt = epochMs(line.DeliverAt)
	marks, err := im.marksOf(headers)
	m.Headers = append(m.Headers, marks...)
	return m, err
}

func (im *importer) amqpMessageOf(line *api.Line, headers message.Headers) (queue.Message, error) {
	for text := range headers.All() {
		if name := message.Find(text); !name.Owned() && name != message.Expires {
			return queue.Message{}, fmt.Errorf("an AMQP message has all its properties in amqp_base64, so it cannot have the header %.80q", text)
		}
	}
	revised, err := mapping.Revise(line.AMQP)
	if err != nil {
		return queue.Message{}, fmt.Errorf("amqp_base64 is no AMQP message: %w", err)
	}
	m, err := im.composeAMQP(revised)
	if !line.ExpiresAt.IsZero() {
		m.Headers = m.Headers.Append(message.Expires.String(), strconv.FormatInt(epochMs(line.ExpiresAt), 10))
	}
	return m, err
}

// marksOf returns the headers by which an imported message is still a dead letter. It has none where it
// came from, as after a retry. They decide where a retry sends it, so the user must administer that place.
func (im *importer) marksOf(headers message.Headers) (marks message.Headers, err error) {
	origin, moved := originOf(headers)
	if !moved || origin == im.to {
		return nil, nil
	}
	if origin != im.origin {
		if err := im.needAdmin(origin); err != nil {
			return nil, err
		}
		im.origin = origin
	}
	var seen [message.NameCount]bool
	for text, value := range headers.All() {
		name := message.Find(text)
		switch {
		case !name.MarksMove() || seen[name]:
		case name == message.OriginalDestination || name == message.OriginalSubscription:
			marks = marks.Append(name.String(), string(value))
		default:
			marks = marks.Append(name.String(), message.OneLine(value, message.MaxReasonBytes))
		}
		seen[name] = true
	}
	return marks, checkLimit("bytes of headers", len(marks), im.Config.Session.Limits.HeaderBytes, "max-header-size")
}

// epochMs returns 0 only for no time at all.
func epochMs(t time.Time) int64 {
	if t.IsZero() {
		return 0
	}
	return max(t.UnixMilli(), 1)
}
