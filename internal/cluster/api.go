// Package cluster is the operator's side of a cluster: the `stompd cluster` commands, and the HTTP
// routes that they use.
package cluster

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"time"
)

// The routes that every member serves.
const (
	StatusPath   = "/api/v1/cluster"
	HandoverPath = "/api/v1/cluster/handover"
)

const (
	statusTimeout   = 5 * time.Second
	handoverTimeout = 30 * time.Second
	maxAnswerBytes  = 1 << 20
)

// Handover is the request to HandoverPath, and its answer.
type Handover struct {
	To    string `json:"to,omitempty"`
	Error string `json:"error,omitempty"`
}

// call asks the member at an HTTP address. A request with a body is a POST.
func call[T any](ctx context.Context, address, path string, body []byte, timeout time.Duration) (answer T, err error) {
	ctx, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	method := http.MethodGet
	if body != nil {
		method = http.MethodPost
	}
	request, err := http.NewRequestWithContext(ctx, method, "http://"+address+path, bytes.NewReader(body))
	if err != nil {
		return answer, fmt.Errorf("--http %q is not HOST:PORT", address)
	}
	request.Header.Set("Content-Type", "application/json")
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return answer, fmt.Errorf("no answer from %s: give --http the HTTP address of a running member (%w)", address, err)
	}
	defer response.Body.Close()
	if response.StatusCode == http.StatusNotFound {
		return answer, fmt.Errorf("%s is not a member of a cluster: it was started without --cluster", address)
	}
	if err := json.NewDecoder(io.LimitReader(response.Body, maxAnswerBytes)).Decode(&answer); err != nil {
		return answer, fmt.Errorf("%s answered with HTTP status %d, and not as stompd does: check --http", address, response.StatusCode)
	}
	return answer, nil
}
