package debeziumtosign

import (
	"github.com/apdex-stream/apdex-stream/internal/change"
	"github.com/apdex-stream/apdex-stream/internal/host"
)

// step does for the rows of a bundle what ProcessBatch does for messages.
func (p *processor) step() (host.Step, func()) {
	decoder := p.decoders.Get().(*decoder)
	return func(row *host.Row, yield func(*host.Row) bool) bool {
		event, err := p.decode(decoder, row)
		if err != nil {
			row.Err = err
			return yield(row)
		}
		if event.Op == 0 {
			return true
		}
		row.Event, row.SourceTable = change.Event{Raw: row.JSON, Op: event.Op, Time: event.Time, Facts: event.Facts}, event.Table
		unsigned := *row
		signed := func(image []byte, sign int) bool {
			if image == nil {
				return true
			}
			*row = unsigned
			row.JSON, row.Sign, row.Version = image, sign, event.Position.Version(sign)
			return yield(row)
		}
		return signed(event.Before, -1) && signed(event.After, 1)
	}, func() { p.decoders.Put(decoder) }
}
