package onecapdex

import (
	"github.com/apdex-stream/apdex-stream/internal/host"
	"github.com/apdex-stream/apdex-stream/internal/onec"
)

// step does for the rows of a bundle what ProcessBatch does for messages.
func (p *processor) step() (host.Step, func()) {
	mapper := p.mappers.Get().(*onec.Mapper)
	var buf []byte
	return func(row *host.Row, yield func(*host.Row) bool) bool {
		if row.Err != nil {
			return yield(row)
		}
		out, table, err := p.mapRow(mapper, buf[:0], onec.Row{
			Table: row.SourceTable, JSON: row.JSON, Time: row.Event.Time, Facts: row.Event.Facts,
			Cancel: row.Sign == -1, Delete: row.Event.Op == 'd', Update: row.Event.Op == 'u',
		})
		switch {
		case err != nil:
			row.Err, row.JSON = err, p.mapping.MaskSource(row.JSON)
		case len(out) == 0:
			return true
		default:
			buf = out
			row.JSON, row.Domain, row.Table = out, p.mapping.Domain, p.mapping.Tables[table].Name
		}
		return yield(row)
	}, func() { p.mappers.Put(mapper) }
}
