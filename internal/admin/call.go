package admin

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"mime"
	"net/http"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/rs/zerolog"

	"github.com/stompd/stompd/internal/admin/api"
	"github.com/stompd/stompd/internal/auth"
	"github.com/stompd/stompd/queue"
)

const (
	maxRequestBytes = 2 << 20
	// patience is how long an asker has to send its request, or to take an answer.
	patience = time.Minute

	defaultPageSize = 100
	maxPageSize     = 1000
	maxExcerptBytes = 4 << 10
)

// call is one request on the live node.
type call struct {
	*API
	*epoch
	ctx    context.Context
	user   *auth.User
	remote string
	out    http.ResponseWriter
}

type router struct {
	*API
	mux *http.ServeMux
}

// handle adds a route that has one answer.
func handle[In, Out any](r router, route api.Route[In, Out], work func(*call, In) (Out, error)) {
	stream(r, route, func(c *call, in In) error {
		result, err := work(c, in)
		if err == nil {
			Answer(c.out, http.StatusOK, result)
		}
		return err
	})
}

// stream adds a route that writes its own answer, unless it returns an error.
func stream[In, Out any](r router, route api.Route[In, Out], work func(*call, In) error) {
	r.mux.Handle(route.Method+" "+route.Path, r.OnLive(func(out http.ResponseWriter, request *http.Request) {
		c := &call{r.API, r.epoch.Load(), request.Context(), auth.FromContext(request.Context()), request.RemoteAddr, out}
		in, err := Decode[In](out, request)
		switch {
		case err != nil:
		case c.epoch == nil:
			err = errNotLive
		default:
			err = work(c, in)
		}
		if err != nil {
			Refuse(out, explain(err, request.Method))
		}
	}))
}

// Decode reads a request: from the query of a GET, and else from a JSON body.
func Decode[In any](out http.ResponseWriter, request *http.Request) (in In, err error) {
	if request.Method != http.MethodPost {
		if in, err = api.DecodeQuery[In](request.URL.RawQuery); err != nil {
			return in, invalid("%v", err)
		}
		return in, nil
	}
	// A page on another site cannot send this type without asking first.
	if kind, _, _ := mime.ParseMediaType(request.Header.Get("Content-Type")); kind != "application/json" {
		return in, invalid("send the request as JSON, with Content-Type: application/json")
	}
	if request.URL.RawQuery != "" {
		return in, invalid("a POST takes no query: put everything in its JSON body")
	}
	control := http.NewResponseController(out)
	_ = control.SetReadDeadline(time.Now().Add(patience)) // fails only on a closed connection, as the read will
	body, err := io.ReadAll(http.MaxBytesReader(out, request.Body, maxRequestBytes))
	if err != nil {
		return in, invalid("cannot read the request, which may have %d bytes at most: %v", maxRequestBytes, err)
	}
	_ = control.SetReadDeadline(time.Time{})
	decoder := json.NewDecoder(bytes.NewReader(body))
	decoder.DisallowUnknownFields()
	if err := decoder.Decode(&in); err != nil {
		return in, invalid("the body does not fit %s (%.200v)", api.DescriptionPath, err)
	} else if !json.Valid(body) || !utf8.Valid(body) {
		return in, invalid("the body must be one JSON object, in UTF-8")
	}
	return in, nil
}

// Answer writes JSON.
func Answer[T any](out http.ResponseWriter, status int, value T) {
	begin(out, status, "application/json")
	_ = json.NewEncoder(out).Encode(value) // fails only if the asker has left
}

func begin(out http.ResponseWriter, status int, contentType string) {
	_ = http.NewResponseController(out).SetWriteDeadline(time.Now().Add(patience))
	out.Header().Set("Content-Type", contentType)
	out.Header().Set("X-Content-Type-Options", "nosniff")
	out.Header().Set("Cache-Control", "no-store")
	out.WriteHeader(status)
}

// Refuse writes an error, which is "refused" unless it is an *api.Error.
func Refuse(out http.ResponseWriter, err error) {
	e, ok := errors.AsType[*api.Error](err)
	if !ok {
		e = &api.Error{Code: api.CodeRefused, Message: err.Error()}
	}
	Answer(out, map[string]int{
		api.CodeInvalid: http.StatusBadRequest, api.CodeForbidden: http.StatusForbidden,
		api.CodeNotFound: http.StatusNotFound, api.CodeRefused: http.StatusConflict,
		api.CodeNotLive: http.StatusServiceUnavailable, api.CodeInterrupted: http.StatusServiceUnavailable,
	}[e.Code], e)
}

func failure(code, format string, args ...any) error {
	return &api.Error{Code: code, Message: fmt.Sprintf(format, args...)}
}

func invalid(format string, args ...any) error { return failure(api.CodeInvalid, format, args...) }

var errNotLive = failure(api.CodeNotLive, "this node is not live: ask again, or ask another node")

// interrupted is the error of a request that lost the live node.
func interrupted(method string) error {
	if method != http.MethodPost {
		return errNotLive
	}
	return failure(api.CodeInterrupted, "the live node stopped or changed meanwhile. No message is lost or doubled, but all or some of the work may be done: look before you repeat it")
}

// explain gives the engine's errors their codes.
func explain(err error, method string) error {
	switch refusal, refused := errors.AsType[*queue.Error](err); {
	case errors.Is(err, queue.ErrStopped):
		return interrupted(method)
	case errors.Is(err, queue.ErrNotFound):
		return failure(api.CodeNotFound, "%v", err)
	case errors.Is(err, queue.ErrInvalid):
		return invalid("%v", err)
	case refused:
		return failure(api.CodeRefused, "%s. %s", refusal.Message, refusal.Advice)
	}
	return err
}

// audit starts the log line of a change, which has been tried with the given result. It is written
// whatever the log level. A dry run, or a request that surely did nothing, has none.
func (c *call) audit(action string, dryRun bool, err error) *zerolog.Event {
	if dryRun || errors.Is(err, queue.ErrNotFound) || errors.Is(err, queue.ErrInvalid) {
		return nil
	}
	return Audit(c.Log, action, c.user.Name(), c.remote).Err(err)
}

// Audit starts the log line of an operator's change. It is written whatever the log level.
func Audit(log zerolog.Logger, action, user, remote string) *zerolog.Event {
	log = log.Level(zerolog.InfoLevel)
	return log.Info().Str("action", action).Str("user", user).Str("remote", remote)
}

// AuditMessage ends such a line.
const AuditMessage = "admin action"

// bounded checks a number that may be left out.
func bounded(name string, n, unset, most int) (int, error) {
	if n < 0 || n > most {
		return 0, invalid("%s is %d, and must be from 0 to %d", name, n, most)
	}
	return cmp.Or(n, unset), nil
}

func page[T any](all []T, p api.Paging) ([]T, error) {
	limit, err := bounded("limit", p.Limit, defaultPageSize, maxPageSize)
	if err != nil {
		return nil, err
	} else if p.Offset < 0 {
		return nil, invalid("offset is %d, and must be 0 or more", p.Offset)
	}
	all = all[min(p.Offset, len(all)):]
	return all[:min(limit, len(all))], nil
}

// searchFor returns a test of whether a text holds the words, in any case.
func searchFor(words string) func(text string) bool {
	words = strings.ToLower(words)
	return func(text string) bool { return words == "" || strings.Contains(strings.ToLower(text), words) }
}

// age is the seconds since a time in epoch ms, where 0 is none.
func age(ms int64) float64 {
	if ms == 0 {
		return 0
	}
	return float64(max(time.Now().UnixMilli()-ms, 1)) / 1000
}

func moment(ms int64) time.Time {
	// JSON has no way to write a later year, and a sender may name any time.
	const endOf9999 = 253402300799999
	if ms == 0 {
		return time.Time{}
	}
	return time.UnixMilli(min(max(ms, 0), endOf9999)).UTC()
}
