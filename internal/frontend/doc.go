// Package frontend is what the protocols of a broker share: all that lies between a socket and the
// engine, and is no frame.
//
// A broker has one [Frontend]. For each connection it makes a [Conn], chooses a [Protocol] by the
// client's first bytes, and has that serve the Conn in these steps:
//
//	Read, EndHandshake    read the client's opening, within the connect timeout
//	LogIn                 find the user; or Dismiss the client, at any step before Connect
//	Connect               become a client of the engine
//	Run                   with a reader and a writer:
//	  the reader          Read, Permit, fill a Batch, Submit it, Account for memory; at last HangUp
//	  the writer          take the engine's events, Write
//
// The engine alone orders what a client is told. So once a client is connected, even a refusal
// that the frontend or the protocol decides goes through the engine, and follows the receipts that
// are still owed. A refusal is a *queue.Error, which each protocol puts in a frame of its own.
//
// Each part owns its state, and has its invariants above its type:
//
//	registry       who is connected, up to max-connections
//	budget         the memory in half-read frames and open transactions
//	link           reads that time out and can be interrupted
//	stream         the client's bytes, over a link or a WebSocket
//	tap            the trace of one connection
//	Transactions   messages that wait for a commit
//	Batch          what one read asks of the engine
package frontend
