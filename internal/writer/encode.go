package writer

import (
	"context"
	"iter"
	"slices"
	"time"

	"github.com/apdex-stream/apdex-stream/internal/collapse"
)

// Row is a change and where it goes.
type Row struct {
	collapse.Row
	Table, Domain string
	// Refused is set on a row that its table cannot hold.
	Refused error
}

// Batch is rows that are acknowledged together.
type Batch struct {
	// Rows is read once. A row has been copied or Refused when yield returns, so it may be reused.
	Rows iter.Seq[*Row]
	// Size is about how many rows there are.
	Size int
	// Backlog says that more batches follow at once, and are worth waiting for.
	Backlog bool
	// Taken, if set, is called when the writer holds the rows and has room for more.
	Taken func()
}

// destination is what one settle covers.
type destination struct{ table, domain string }

// part is a batch's rows for one destination.
type part struct {
	destination
	batch *collapse.Batch
	// current is set once the table's definition is newer than the rows.
	current bool
}

// opener returns a table by a definition that was read after the given time.
type opener func(ctx context.Context, name string, after time.Time) (*collapse.Table, error)

// definitionAge is how long a table's definition is trusted when nothing has failed.
const definitionAge = 30 * time.Second

// encode believes a refusal only under a definition that is newer than the rows: the table may just
// have been altered.
func encode(ctx context.Context, b Batch, open opener) (parts []*part, _ error) {
	began := time.Now()
	var p *part
	for row := range b.Rows {
		if to := (destination{row.Table, row.Domain}); p == nil || p.destination != to {
			at := slices.IndexFunc(parts, func(p *part) bool { return p.destination == to })
			if at < 0 {
				t, err := open(ctx, to.table, began.Add(-definitionAge))
				if err != nil {
					return nil, err
				}
				at, parts = len(parts), append(parts, &part{destination: to, batch: t.NewBatch()})
				if at == 0 { // Most batches have one destination.
					parts[at].batch.Expect(b.Size)
				}
			}
			p = parts[at]
		}
		if row.Refused = p.batch.Add(row.Row); row.Refused == nil || p.current {
			continue
		}
		t, err := open(ctx, row.Table, began)
		if err != nil {
			return nil, err
		}
		if p.current = true; t.Accepts(p.batch) {
			continue
		}
		if p.batch.Len() > 0 {
			return nil, altered(t)
		}
		p.batch = t.NewBatch()
		row.Refused = p.batch.Add(row.Row)
	}
	for _, p := range parts {
		p.batch.Detach()
	}
	return slices.DeleteFunc(parts, func(p *part) bool { return p.batch.Len() == 0 }), nil
}
