package cdc

import (
	"context"
	"time"

	"github.com/apdex-stream/apdex-stream/internal/change"
	"github.com/apdex-stream/apdex-stream/internal/source/mssql"
)

// changeTable reads one capture instance as c, u and d events.
type changeTable struct {
	mssql.Instance
	capture mssql.Capture
	encoder *encoder
	limit   pageLimit
}

// read returns the events after a cursor, up to the commit until, and the cursor after them.
//
// The cursor never stops between the two rows of an update: a first half at the end of a page is left
// for the next. A half with no partner at all becomes a delete or an insert, which gives the same rows.
func (t *changeTable) read(ctx context.Context, q mssql.Querier, after mssql.Cursor, until change.LSN, zone *time.Location) ([][]byte, mssql.Cursor, error) {
	var (
		half    mssql.Change // the first half of an update, while it has an Operation
		wall    time.Time
		instant time.Time
	)
	emit := func(before, values []any, row *mssql.Change) error {
		if !row.Time.Equal(wall) {
			wall, instant = row.Time, row.Time
			if !wall.IsZero() {
				instant = mssql.InZone(wall, zone)
			}
		}
		after, half.Operation = row.Cursor, 0
		return t.encoder.change(before, values, after, instant)
	}
	request := mssql.Changes{Instance: t.Instance, Capture: t.capture, After: after, Until: until, Limit: max(2, t.limit.rows)}
	t.encoder.begin()
	last, err := request.Read(ctx, q, func(row *mssql.Change) (_ bool, err error) {
		if half.Operation != 0 {
			if row.Operation == mssql.AfterUpdate && row.Commit == half.Commit && row.Seq == half.Seq {
				t.fillUnchanged(half.Values, row)
				err = emit(half.Values, row.Values, row)
				return !t.encoder.full(), err
			}
			if err := emit(half.Values, nil, &half); err != nil {
				return false, err
			}
		}
		switch row.Operation {
		case mssql.BeforeUpdate:
			half.Cursor, half.Time, half.Values = row.Cursor, row.Time, append(half.Values[:0], row.Values...)
		case mssql.Delete:
			err = emit(row.Values, nil, row)
		default:
			err = emit(nil, row.Values, row)
		}
		return !t.encoder.full(), err
	})
	if err == nil && last && half.Operation != 0 {
		err = emit(half.Values, nil, &half)
	}
	if err != nil {
		return nil, mssql.Cursor{}, err
	}
	if last {
		after = mssql.Cursor{Commit: until}
	}
	t.limit.adapt(t.encoder)
	return t.encoder.finish(), after, nil
}

// fillUnchanged completes a before image: capture leaves a max column NULL there unless it was written.
func (t *changeTable) fillUnchanged(before []any, after *mssql.Change) {
	for i := range t.capture.Columns {
		if t.capture.Columns[i].Length < 0 && before[i] == nil && !after.Changed(t.capture.Ordinals[i]) {
			before[i] = after.Values[i]
		}
	}
}
