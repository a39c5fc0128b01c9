// Package message holds what the broker knows of a message whichever protocol brought it: its
// stored headers, and the table of the header names that mean something.
package message

import "github.com/stompd/stompd/internal/headers"

// Headers are a message's own headers, in the form in which they are stored.
//
// The type is declared in package headers because released fields of package queue have it, and
// the full name of a field's type is part of the API.
type Headers = headers.Block
