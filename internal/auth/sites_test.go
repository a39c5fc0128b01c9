package auth

import (
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/rs/zerolog"
)

func TestOtherSitesAreKeptOut(t *testing.T) {
	guard := Guard{Users: NewUsers(nil), Hosts: []string{"MQ.example.com", "*.corp.example"}, Log: zerolog.Nop()}
	handler := guard.Wrap(http.HandlerFunc(func(http.ResponseWriter, *http.Request) {}))
	for request, refusal := range map[string]string{
		"POST http://127.0.0.1:8161/api/x": "",
		"POST http://[::1]:8161/api/x":     "",
		"POST http://live:8161/api/x":      "",
		"GET http://a.corp.example/api/x":  "",
		"GET https://any.example/api/x":    "",
		"GET http://evil.example/healthz":  "",

		"POST http://localhost:8161/api/x Origin=http://localhost:8161 Sec-Fetch-Site=same-origin": "",
		"POST http://192.0.2.1:8161/api/x Origin=http://192.0.2.1:8161":                            "",
		"GET http://localhost:8161/ Sec-Fetch-Site=cross-site Sec-Fetch-Dest=document":             "",
		// Behind a proxy that replaces Host, that keeps it, and that drops its port.
		"POST http://127.0.0.1:8161/api/x Origin=https://ops.example Sec-Fetch-Site=same-origin": "",
		"POST http://127.0.0.1:8161/api/x Origin=http://mq.example.com":                          "",
		"POST http://mq.example.com/api/x Origin=http://mq.example.com":                          "",
		"POST http://mq.example.com/api/x Origin=http://mq.example.com:8080":                     "",

		"GET http://evil.example:8161/api/x Sec-Fetch-Site=same-origin":                     "host-not-allowed",
		"GET http://localhost.evil.example/api/x":                                           "host-not-allowed",
		"GET http://mq.example.com.evil.example/api/x":                                      "host-not-allowed",
		"GET http://evil.example/healthz/../api/x":                                          "host-not-allowed",
		"POST http://localhost:8161/api/x Origin=http://evil.example":                       "cross-site",
		"POST http://localhost:8161/api/x Origin=null":                                      "cross-site",
		"POST http://localhost:8161/api/x Origin=http://localhost:3000":                     "cross-site",
		"POST http://mq.example.com:8161/api/x Origin=http://mq.example.com:3000":           "cross-site",
		"POST http://mq.example.com/api/x Origin=http://blog.corp.example":                  "cross-site",
		"POST http://localhost:8161/api/x Sec-Fetch-Site=same-site":                         "cross-site",
		"POST http://localhost:8161/ Sec-Fetch-Site=cross-site Sec-Fetch-Dest=document":     "cross-site",
		"GET http://localhost:8161/api/x Sec-Fetch-Site=cross-site Sec-Fetch-Dest=document": "cross-site",
		"GET http://localhost:8161/ Sec-Fetch-Site=cross-site Sec-Fetch-Dest=iframe":        "cross-site",
	} {
		words := strings.Fields(request)
		in := httptest.NewRequest(words[0], words[1], nil)
		out := httptest.NewRecorder()
		for _, header := range words[2:] {
			name, value, _ := strings.Cut(header, "=")
			in.Header.Set(name, value)
		}
		handler.ServeHTTP(out, in)
		if (out.Code == http.StatusOK) != (refusal == "") || !strings.Contains(out.Body.String(), refusal) {
			t.Errorf("%s: got %d %s, want %q", request, out.Code, out.Body, refusal)
		}
	}
}

func TestARequestEndsWithItsUser(t *testing.T) {
	us := usersWith(t, "a")
	in := httptest.NewRequest(http.MethodGet, "http://localhost/", nil)
	in.SetBasicAuth("a", "right")
	served := false
	Guard{Users: us}.Wrap(http.HandlerFunc(func(_ http.ResponseWriter, in *http.Request) {
		us.Replace([]Account{{Name: "b"}})
		<-in.Context().Done()
		served = FromContext(in.Context()).Name() == "a"
	})).ServeHTTP(httptest.NewRecorder(), in)
	if !served {
		t.Error("the request was not served as a")
	}
}
