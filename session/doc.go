// Package session serves STOMP clients, over TCP or WebSocket, on top of a [queue.Engine].
//
// A connection has two goroutines. The reader turns all the frames of one read into one batch of
// operations for the engine. The writer turns the engine's events into frames. The engine alone
// orders what a client is told, so even the reader's own refusals pass through it, and follow the
// receipts that are still owed. What is not particular to STOMP, such as limits on connections and
// memory, logins and WebSocket, is in internal/frontend.
//
// To run a broker inside a program, use [github.com/stompd/stompd]. To talk to one, use
// package client. A program that wires a broker together by itself makes one [Hub], and calls
// [Hub.Serve] or [Hub.TurnAway] for each connection.
package session
