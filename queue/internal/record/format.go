package record

import "github.com/stompd/stompd/internal/journal"

// FormatAMQP is the first format in which a Message may have Properties.
const FormatAMQP = 2

// RaiseFormat adds a FormatRaised record. Its entry goes ahead of the open one, which it does not
// end, so it may be called in the middle of a transaction.
func (b *Builder) RaiseFormat(format int) {
	entry := journal.RaiseEntry(format)
	b.sealed = append(b.sealed, entry)
	b.sealedBytes += len(entry)
}
