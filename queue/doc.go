// Package queue is the engine of the broker: destinations, dispatch, settling and redelivery. It
// sees no socket and no frame: a [Client] takes operations and gives events.
//
// There is one write path. The engine decides, and records each outcome. Whatever gathered while
// the last sync ran is appended to the journal, and only once that is durable and applied are its
// receipts and deliveries released.
//
// To run a broker inside a Go program or test, use package [github.com/stompd/stompd], which wires
// this one up. To talk to a broker, use package client. The names here serve three callers:
//
//   - The server loads a [State], and calls [Start] with a [Config] for each epoch.
//   - A wire protocol calls [Engine.Connect], hands in each [Op], and writes out each [Event].
//   - The admin API, metrics and backups call the other methods of [Engine], which describe and
//     change destinations, and return plain reports such as [Summary].
package queue
