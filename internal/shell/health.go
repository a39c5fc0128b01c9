package shell

import (
	"context"
	"fmt"
	"io"
	"net/http"
	"strings"
	"time"
)

// Health returns nil if a node says that it is sound, or with ready, that it can serve a client.
func Health(ctx context.Context, address string, ready bool) error {
	url := "http://" + address + "/healthz"
	if ready {
		url = "http://" + address + "/readyz"
	}
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, url, nil)
	if err != nil {
		return fmt.Errorf("--http must be HOST:PORT: %w", err)
	}
	direct := http.Client{Timeout: 3 * time.Second, Transport: &http.Transport{}} // never by a proxy
	response, err := direct.Do(request)
	if err != nil {
		return fmt.Errorf("%w; is a node running with --http %s?", err, address)
	}
	defer response.Body.Close()
	if response.StatusCode != http.StatusOK {
		reason, _ := io.ReadAll(io.LimitReader(response.Body, 1024)) // the status says enough without
		return fmt.Errorf("%s answered %d: %s", url, response.StatusCode, harmless(strings.TrimSpace(string(reason))))
	}
	return nil
}
