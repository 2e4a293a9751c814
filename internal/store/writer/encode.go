package writer

import (
	"context"
	"iter"
	"slices"
	"time"

	"github.com/apdex-stream/apdex-stream/internal/store/collapse"
)

// Row is a change and where it goes.
type Row struct {
	collapse.Row
	Table, Domain string
	// Continues marks a row of the same update as the one before. If its new image is refused, the
	// update's earlier rows are taken back.
	Continues bool
	// MayBeFilled marks a cancel whose key may hold fillers. If it seems to, Partial is set.
	MayBeFilled bool
	// Partial marks a row that is left out, for Complete.
	Partial bool
	// Refused is set on a row that cannot be stored, by the caller or by the writer.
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

// encoder sorts a batch's rows into parts.
type encoder struct {
	open  opener
	began time.Time
	size  int
	parts []*part
	last  *part
}

func encode(ctx context.Context, b Batch, open opener) ([]*part, error) {
	e := encoder{open: open, began: time.Now(), size: b.Size}
	var update []*part // where each row of the current update went
	for row := range b.Rows {
		if !row.Continues {
			update = update[:0]
		}
		if row.Refused == nil && !row.Partial {
			if err := e.add(ctx, row); err != nil {
				return nil, err
			}
		}
		switch {
		case row.Refused != nil && row.Sign != -1:
			for _, p := range update {
				p.batch.RemoveLast()
			}
			update = update[:0]
		case row.Refused == nil && !row.Partial:
			update = append(update, e.last)
		}
	}
	for _, p := range e.parts {
		p.batch.Detach()
	}
	return slices.DeleteFunc(e.parts, func(p *part) bool { return p.batch.Len() == 0 }), nil
}

// add believes a refusal only under a definition that is newer than the rows: the table may just
// have been altered.
func (e *encoder) add(ctx context.Context, row *Row) error {
	p, err := e.partFor(ctx, destination{row.Table, row.Domain})
	if err != nil {
		return err
	}
	if row.MayBeFilled && p.batch.Filler(row.JSON) != "" {
		row.Partial = true
		return nil
	}
	row.Refused = p.batch.Add(row.Row)
	if row.Refused == nil || p.current {
		return nil
	}
	t, err := e.open(ctx, row.Table, e.began)
	if err != nil {
		return err
	}
	p.current = true
	switch {
	case t.Accepts(p.batch):
		return nil
	case p.batch.Len() > 0:
		return altered(t)
	}
	p.batch = t.NewBatch()
	row.Refused = p.batch.Add(row.Row)
	return nil
}

func (e *encoder) partFor(ctx context.Context, to destination) (*part, error) {
	if e.last != nil && e.last.destination == to {
		return e.last, nil
	}
	at := slices.IndexFunc(e.parts, func(p *part) bool { return p.destination == to })
	if at < 0 {
		t, err := e.open(ctx, to.table, e.began.Add(-definitionAge))
		if err != nil {
			return nil, err
		}
		at, e.parts = len(e.parts), append(e.parts, &part{destination: to, batch: t.NewBatch()})
		if at == 0 { // Most batches have one destination.
			e.parts[at].batch.Expect(e.size)
		}
	}
	e.last = e.parts[at]
	return e.last, nil
}
