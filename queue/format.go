package queue

import (
	"fmt"
	"slices"

	"github.com/stompd/stompd/queue/internal/record"
)

// needFormat must be called before any record is made that needs a data format, such as
// record.FormatAMQP. The first call raises the format, by a record that goes ahead of all that are
// still to be sealed. After an error nothing has changed, and no such record may be made.
//
// A raise cannot be undone, so call it only for something that is about to be stored.
func (p *parts) needFormat(format int) error {
	if format <= p.format {
		return nil
	}
	if mayRaise := p.cfg.MayRaiseFormat; mayRaise != nil {
		if err := mayRaise(format); err != nil {
			return fmt.Errorf("this needs data format %d, but %w", format, err)
		}
	}
	p.commits.RaiseFormat(format)
	p.format = format
	return nil
}

// admitFormat is the last check of planned sends. What only plain subscribers get is never stored,
// and so needs no format.
func (in *intake) admitFormat(b *batch) *Error {
	if in.format >= record.FormatAMQP || !b.storesAMQP() {
		return nil
	}
	if err := in.needFormat(record.FormatAMQP); err != nil {
		return refusal(codeMemberBehind, "Nothing was stored. Send again once every member of the cluster is upgraded and has been started.",
			"an AMQP message cannot be stored yet: %v", err)
	}
	return nil
}

func (b *batch) storesAMQP() bool {
	stored := func(q *queue) bool { return !q.volatile() }
	for i := range b.plans {
		p := &b.plans[i]
		if p.message.AMQP() && slices.ContainsFunc(p.targets, stored) {
			return true
		}
	}
	return false
}

// mayDivert must be called just before a message is diverted. That of a plain subscriber is then
// stored for the first time, which its format may not allow yet.
func (st *store) mayDivert(m *record.Message) bool {
	return !m.AMQP() || st.needFormat(record.FormatAMQP) == nil
}
