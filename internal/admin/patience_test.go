package admin_test

import (
	"io"
	"net/http"
	"net/http/httptest"
	"testing"
	"time"

	"github.com/stompd/stompd/internal/admin"
)

// A purge or a trace may be silent for longer than an asker may stall.
func TestPatienceIsNotSpentWhileTheBrokerIsSilent(t *testing.T) {
	t.Parallel()
	const patience = 250 * time.Millisecond
	server := httptest.NewServer(admin.Patient(http.HandlerFunc(func(out http.ResponseWriter, _ *http.Request) {
		_, _ = io.WriteString(out, "whole")
		_ = http.NewResponseController(out).Flush()
		time.Sleep(2 * patience)
	}), patience))
	defer server.Close()
	response, err := server.Client().Get(server.URL)
	if err != nil {
		t.Fatal(err)
	}
	defer response.Body.Close()
	body, err := io.ReadAll(response.Body)
	if err != nil || string(body) != "whole" {
		t.Errorf("the answer is %q, and then %v", body, err)
	}
}
