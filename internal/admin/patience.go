package admin

import (
	"io"
	"net/http"
	"time"
)

// Patience is how long an asker may take over a request, or leave a part of its answer unread.
const Patience = time.Minute

// Patient closes the connection of an asker that has stopped reading its answer. Such an asker would
// otherwise keep one of the port's connections, and what was gathered for it, for ever.
//
// The time is counted from each write. One deadline for the whole answer, as http.Server has it, would
// cut off a long purge, a backup or a trace.
func Patient(routes http.Handler, patience time.Duration) http.HandlerFunc {
	return func(out http.ResponseWriter, request *http.Request) {
		writer := patientWriter{out, patience}
		defer writer.renew() // for what the server writes after the handler
		routes.ServeHTTP(writer, request)
	}
}

type patientWriter struct {
	http.ResponseWriter
	patience time.Duration
}

func (w patientWriter) renew() {
	_ = http.NewResponseController(w.ResponseWriter).SetWriteDeadline(time.Now().Add(w.patience)) // fails only if the write will
}

func (w patientWriter) Write(p []byte) (int, error) {
	w.renew()
	return w.ResponseWriter.Write(p)
}

// FlushError is for http.ResponseController, as is Unwrap.
func (w patientWriter) FlushError() error {
	w.renew()
	return http.NewResponseController(w.ResponseWriter).Flush()
}

func (w patientWriter) Unwrap() http.ResponseWriter { return w.ResponseWriter }

// patientReader is the body of a request that may take longer than Patience, so long as it keeps coming.
type patientReader struct {
	io.ReadCloser
	out   http.ResponseWriter
	ended bool
}

func (r *patientReader) Read(p []byte) (int, error) {
	// After the end the server waits for the asker to leave, and would take a deadline for that.
	if !r.ended {
		_ = http.NewResponseController(r.out).SetReadDeadline(time.Now().Add(Patience)) // fails only if the read will
	}
	n, err := r.ReadCloser.Read(p)
	r.ended = err != nil
	return n, err
}

// withPatientBody gives a handler a patientReader as its request's body.
func withPatientBody(handler http.Handler) http.HandlerFunc {
	return func(out http.ResponseWriter, request *http.Request) {
		copied := *request
		copied.Body = &patientReader{ReadCloser: request.Body, out: out, ended: request.ContentLength == 0}
		handler.ServeHTTP(out, &copied)
	}
}
