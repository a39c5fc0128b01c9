package admin

import (
	"cmp"
	"io"
	"net/http"
	"runtime/pprof"
	"runtime/trace"
	"strconv"
	"time"

	"github.com/stompd/stompd/internal/admin/api"
	"github.com/stompd/stompd/internal/auth"
)

const maxProfileSeconds = 300

// AddProfiles serves this process's profiles where `go tool pprof` expects them, to users who
// administer everything.
//
// It does without net/http/pprof: importing that puts the profiles on http.DefaultServeMux too,
// with no login, in any program that embeds the broker.
func AddProfiles(mux *http.ServeMux) {
	mux.Handle("GET /debug/pprof/profile", auth.AdminOnly(recording("30", pprof.StartCPUProfile, pprof.StopCPUProfile)))
	mux.Handle("GET /debug/pprof/trace", auth.AdminOnly(recording("1", trace.Start, trace.Stop)))
	mux.Handle("GET /debug/pprof/{name...}", auth.AdminOnly(snapshot))
}

// recording serves a profile that is taken over some seconds.
func recording(defaultSeconds string, start func(io.Writer) error, stop func()) http.HandlerFunc {
	return func(out http.ResponseWriter, in *http.Request) {
		text := cmp.Or(in.FormValue("seconds"), defaultSeconds)
		seconds, err := strconv.Atoi(text)
		if err != nil || seconds < 1 || seconds > maxProfileSeconds {
			Refuse(out, invalid("seconds is %.80q, and must be from 1 to %d", text, maxProfileSeconds))
			return
		}
		length := time.Duration(seconds) * time.Second
		out.Header().Set("Content-Type", "application/octet-stream")
		if err := start(out); err != nil {
			Refuse(out, failure(api.CodeRefused, "%v: ask again when the other request is over", err))
			return
		}
		defer stop()
		select {
		case <-time.After(length):
		case <-in.Context().Done():
		}
	}
}

// snapshot serves a profile of this moment, such as that of the heap. With debug=1 or 2 it is text.
func snapshot(out http.ResponseWriter, in *http.Request) {
	profile := pprof.Lookup(in.PathValue("name"))
	if profile == nil {
		Refuse(out, failure(api.CodeNotFound, "no such profile: end the path in profile, trace, heap, allocs or goroutine"))
		return
	}
	debug, err := strconv.Atoi(cmp.Or(in.FormValue("debug"), "0"))
	if err != nil || in.FormValue("seconds") != "" {
		Refuse(out, invalid("this profile takes debug=0, 1 or 2, and no seconds: compare two with go tool pprof -base"))
		return
	}
	contentType := "application/octet-stream"
	if debug > 0 {
		contentType = "text/plain; charset=utf-8"
	}
	beginAnswer(out, http.StatusOK, contentType)
	_ = profile.WriteTo(out, debug) // fails only if the asker has left
}
