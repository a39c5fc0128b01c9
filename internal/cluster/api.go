// Package cluster is the operator's side of a cluster: the `stompd cluster` commands, and the HTTP
// routes that they use.
package cluster

import (
	"context"
	"errors"
	"net/http"
	"time"

	"github.com/stompd/stompd/ha"
	"github.com/stompd/stompd/internal/admin/api"
)

// The routes that every member serves.
var (
	StatusRoute = api.Route[api.Nothing, ha.Status]{
		Method: http.MethodGet, Path: "/api/v1/cluster", Summary: "Describe the cluster as this member sees it; a lone node answers 404",
	}
	HandoverRoute = api.Route[Handover, Handover]{
		Method: http.MethodPost, Path: "/api/v1/cluster/handover", Summary: "Make another data node live",
	}
)

const (
	statusTimeout   = 5 * time.Second
	handoverTimeout = 30 * time.Second
)

// Handover names the node to make live, and in the answer the node that is.
type Handover struct {
	To string `json:"to,omitempty"` // Without it, the backup that is furthest ahead.
}

func call[In, Out any](ctx context.Context, flags api.Flags, route api.Route[In, Out], in In, timeout time.Duration) (out Out, err error) {
	client, err := flags.Client(ctx)
	if err != nil {
		return out, err
	}
	ctx, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	out, err = route.Call(ctx, client, in)
	if refusal, ok := errors.AsType[*api.Error](err); ok && refusal.Code == api.CodeNotFound {
		return out, errors.New("the node at --http is not a member of a cluster: it was started without --cluster")
	}
	return out, err
}
