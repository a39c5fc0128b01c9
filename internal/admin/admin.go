// Package admin serves the HTTP API through which an operator inspects and repairs a broker.
//
// The live node answers. Any other data node forwards the request to it, with the user's name, and
// the live node decides what that user may do.
package admin

import (
	"context"
	_ "embed"
	"io"
	"net"
	"net/http"
	"sync/atomic"

	"github.com/rs/zerolog"

	"github.com/stompd/stompd/internal/admin/api"
	"github.com/stompd/stompd/internal/admin/history"
	"github.com/stompd/stompd/internal/config"
	"github.com/stompd/stompd/internal/frontend"
	"github.com/stompd/stompd/queue"
)

// Options are what the API needs of the rest of the broker.
type Options struct {
	Log      zerolog.Logger
	Frontend *frontend.Frontend
	Config   *config.Config
	Node     Node
	// DialLive connects to the live node's HTTP routes, for the named user at a remote address. It
	// returns nil and no error if this node turns out to be the live one.
	DialLive func(ctx context.Context, user, remote string) (net.Conn, error)
	// Backup streams what this node has applied, and says about how long that is.
	Backup func() (io.ReadCloser, uint64, error)
}

// API is the routes of one process. It outlives any one engine.
type API struct {
	Options
	epoch      atomic.Pointer[epoch]
	imports    atomic.Int32 // how many are running
	book       history.Book
	comparison comparison
}

// epoch is what there is while this node is live.
type epoch struct {
	number  uint64
	engine  *queue.Engine
	meter   meter
	clients clientMeter
}

//go:embed openapi.json
var description []byte

// New adds the routes to mux, whose requests must carry their user.
func New(mux *http.ServeMux, options Options) *API {
	a := &API{Options: options}
	r := router{a, mux}
	answerHere(r, api.ConditionRoute, a.condition)
	answerHere(r, api.HistoryRoute, a.history)
	watch(r, api.OverviewRoute, (*call).overview)
	watch(r, api.DestinationsRoute, (*call).destinations)
	watch(r, api.InspectRoute, (*call).inspect)
	handle(r, api.CreateRoute, (*call).create)
	watch(r, api.ExportRoute, (*call).export)
	handle(r, api.PauseRoute, (*call).pause)
	handle(r, api.ResumeRoute, (*call).resume)
	handle(r, api.DeleteRoute, (*call).delete)
	watch(r, api.MessagesRoute, (*call).messages)
	watch(r, api.MessageRoute, (*call).message)
	handle(r, api.SendRoute, (*call).send)
	handle(r, api.PurgeRoute, (*call).purge)
	handle(r, api.MoveRoute, (*call).move)
	handle(r, api.RetryRoute, (*call).retry)
	handle(r, api.EditRoute, (*call).editMessage)
	stream(r, api.ExportMessagesRoute, (*call).exportMessages)
	mux.Handle(api.ImportRoute.Method+" "+api.ImportRoute.Path, withPatientBody(a.onLive(a.serveImport)))
	handle(r, api.ForgetIDRoute, (*call).forgetID)
	watch(r, api.LookUpIDRoute, (*call).lookUpID)
	handle(r, api.ClearIDsRoute, (*call).clearIDs)
	watch(r, api.ConnectionsRoute, (*call).connections)
	watch(r, api.ConnectionRoute, (*call).inspectConnection)
	handle(r, api.CloseRoute, (*call).closeConnection)
	stream(r, api.TraceRoute, (*call).trace)
	stream(r, api.BackupRoute, (*call).backup)
	watch(r, api.SettingsRoute, (*call).settings)
	handle(r, api.ChangeRoute, (*call).changeSettings)
	mux.HandleFunc("GET "+api.DescriptionPath, func(out http.ResponseWriter, _ *http.Request) {
		out.Header().Set("Content-Type", "application/json")
		_, _ = out.Write(description) // fails only if the asker has left
	})
	return a
}

// Serve has the API work on an engine until that is done.
func (a *API) Serve(number uint64, engine *queue.Engine) {
	e := &epoch{number: number, engine: engine}
	a.epoch.Store(e)
	go func() {
		<-engine.Done()
		a.epoch.CompareAndSwap(e, nil)
	}()
}

// Engine returns the engine of the running epoch, or nil if this node is not live.
func (a *API) Engine() *queue.Engine {
	if e := a.epoch.Load(); e != nil {
		return e.engine
	}
	return nil
}
