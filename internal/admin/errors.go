package admin

import (
	"errors"
	"fmt"
	"net/http"

	"github.com/stompd/stompd/internal/admin/api"
	"github.com/stompd/stompd/queue"
)

var statusOfCode = map[string]int{
	api.CodeInvalid:     http.StatusBadRequest,
	api.CodeForbidden:   http.StatusForbidden,
	api.CodeNotFound:    http.StatusNotFound,
	api.CodeRefused:     http.StatusConflict,
	api.CodeChanged:     http.StatusConflict,
	api.CodeNotLive:     http.StatusServiceUnavailable,
	api.CodeInterrupted: http.StatusServiceUnavailable,
}

// Refuse writes an error, which is "refused" unless it is an *api.Error.
func Refuse(out http.ResponseWriter, err error) {
	e, ok := errors.AsType[*api.Error](err)
	if !ok {
		e = &api.Error{Code: api.CodeRefused, Message: err.Error()}
	}
	Answer(out, statusOfCode[e.Code], e)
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
	refusal, refused := errors.AsType[*queue.Error](err)
	switch {
	case errors.Is(err, queue.ErrStopped):
		return interrupted(method)
	case errors.Is(err, queue.ErrNotFound):
		return failure(api.CodeNotFound, "%v", err)
	case errors.Is(err, queue.ErrInvalid):
		return invalid("%v", err)
	case refused && refusal.Code == api.CodeChanged:
		return failure(api.CodeChanged, "%s. %s", refusal.Message, refusal.Advice)
	case refused:
		return failure(api.CodeRefused, "%s. %s", refusal.Message, refusal.Advice)
	}
	return err
}
