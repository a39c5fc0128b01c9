// Package session serves STOMP clients, over TCP or WebSocket, on top of a [queue.Engine].
//
// A connection has two goroutines. The reader turns all the frames of one read into one batch of
// operations for the engine. The writer turns the engine's events into frames. The engine alone
// orders what a client is told, so even the reader's own refusals pass through it, and follow the
// receipts that are still owed.
//
// The package is a part of stompd. To run a broker in a program, use [github.com/stompd/stompd].
// The server makes one [Hub] and calls [Hub.Serve] or [Hub.TurnAway] for each connection. The other
// methods are for the admin API and metrics.
package session
