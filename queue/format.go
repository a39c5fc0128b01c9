package queue

import "fmt"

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
