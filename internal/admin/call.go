package admin

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"io"
	"mime"
	"net/http"
	"unicode/utf8"

	"github.com/stompd/stompd/internal/admin/api"
	"github.com/stompd/stompd/internal/auth"
)

const maxRequestBytes = 2 << 20

// call is one request on the live node.
type call struct {
	*API
	*epoch
	ctx    context.Context
	user   *auth.User
	right  auth.Right // what the route needs on each destination that it is asked about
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

// watch is handle for a route that the monitor right opens too. It must change nothing, and give what
// a sender wrote only to a user who administers the destination.
func watch[In, Out any](r router, route api.Route[In, Out], work func(*call, In) (Out, error)) {
	handle(r, route, func(c *call, in In) (Out, error) {
		c.right = auth.Monitor
		return work(c, in)
	})
}

// answerHere adds a route that each node answers for itself, live or not.
func answerHere[In, Out any](r router, route api.Route[In, Out], work func(*auth.User, In) (Out, error)) {
	r.mux.HandleFunc(route.Method+" "+route.Path, func(out http.ResponseWriter, request *http.Request) {
		in, err := Decode[In](out, request)
		if err != nil {
			Refuse(out, err)
			return
		}
		result, err := work(auth.FromContext(request.Context()), in)
		if err != nil {
			Refuse(out, err)
			return
		}
		Answer(out, http.StatusOK, result)
	})
}

// stream adds a route that writes its own answer, unless it returns an error.
func stream[In, Out any](r router, route api.Route[In, Out], work func(*call, In) error) {
	r.mux.Handle(route.Method+" "+route.Path, r.onLive(func(out http.ResponseWriter, request *http.Request) {
		c := &call{
			API:    r.API,
			epoch:  r.epoch.Load(),
			ctx:    request.Context(),
			user:   auth.FromContext(request.Context()),
			right:  auth.Admin,
			remote: request.RemoteAddr,
			out:    out,
		}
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
		in, err = api.DecodeQuery[In](request.URL.RawQuery)
		if err != nil {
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
	body, err := io.ReadAll(http.MaxBytesReader(out, request.Body, maxRequestBytes))
	if errors.As(err, new(*http.MaxBytesError)) {
		return in, invalid("the request is over %d MiB, which is the most that the API takes. Send a larger message, up to max-body-size, with stompd send",
			maxRequestBytes>>20)
	}
	if err != nil {
		return in, invalid("cannot read the request: %v", err)
	}
	decoder := json.NewDecoder(bytes.NewReader(body))
	decoder.DisallowUnknownFields()
	if err := decoder.Decode(&in); err != nil {
		return in, invalid("the body does not fit %s (%.200v)", api.DescriptionPath, err)
	}
	if !json.Valid(body) || !utf8.Valid(body) {
		return in, invalid("the body must be one JSON object, in UTF-8")
	}
	return in, nil
}

// Answer writes JSON.
func Answer[T any](out http.ResponseWriter, status int, value T) {
	beginAnswer(out, status, "application/json")
	_ = json.NewEncoder(out).Encode(value) // fails only if the asker has left
}

// beginAnswer writes the status and the headers that every answer has.
func beginAnswer(out http.ResponseWriter, status int, contentType string) {
	out.Header().Set("Content-Type", contentType)
	out.Header().Set("X-Content-Type-Options", "nosniff")
	out.Header().Set("Cache-Control", "no-store")
	out.WriteHeader(status)
}
