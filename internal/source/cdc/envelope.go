package cdc

import (
	"fmt"
	"strconv"
	"time"

	"github.com/apdex-stream/apdex-stream/internal/change"
	"github.com/apdex-stream/apdex-stream/internal/rawjson"
	"github.com/apdex-stream/apdex-stream/internal/source/feed"
	"github.com/apdex-stream/apdex-stream/internal/source/mssql"
)

// maxBatchBytes ends a batch of wide rows early, so that memory does not depend on the table.
const maxBatchBytes = 4 << 20

// encoder writes one table's rows as Debezium events, a batch at a time, into one buffer per batch.
type encoder struct {
	image func(dst []byte, values []any) ([]byte, error)
	// origin is the constant start of `source`.
	origin []byte

	buf  []byte
	ends []int
	// lastSize is the size of the previous batch, and the best guess at the next.
	lastSize int
	// tail ends every event of the batch.
	tail []byte
}

func newEncoder(format feed.Format, database string, name mssql.Name, epoch uint16, columns []mssql.Column) *encoder {
	e := &encoder{image: format.Imager(columns)}
	origin := rawjson.AppendString([]byte(`,"source":{"connector":"sqlserver","name":`), format.Server)
	origin = rawjson.AppendString(append(origin, `,"db":`...), database)
	origin = rawjson.AppendString(append(origin, `,"schema":`...), name.Schema)
	origin = rawjson.AppendString(append(origin, `,"table":`...), name.Table)
	e.origin = fmt.Appendf(origin, `,"epoch":%d,"ts_ms":`, epoch)
	return e
}

// begin starts a batch, and drops an unfinished one.
func (e *encoder) begin() {
	e.buf, e.ends = make([]byte, 0, e.lastSize+e.lastSize/16), e.ends[:0]
	e.tail = fmt.Appendf(e.tail[:0], `","ts_ms":%d}`, time.Now().UnixMilli())
}

func (e *encoder) full() bool { return len(e.buf) >= maxBatchBytes }

// finish hands the batch's buffer over.
func (e *encoder) finish() [][]byte {
	events := make([][]byte, len(e.ends))
	start := 0
	for i, end := range e.ends {
		events[i], start = e.buf[start:end:end], end
	}
	e.buf, e.lastSize = nil, len(e.buf)
	return events
}

// change appends a c, u or d event. An image that the event lacks is nil.
func (e *encoder) change(before, after []any, at mssql.Cursor, committed time.Time) error {
	dst, err := e.images(before, after, committed)
	if err != nil {
		return err
	}
	dst, _ = at.Commit.AppendText(append(dst, `,"snapshot":"false","commit_lsn":"`...))
	dst, _ = at.Seq.AppendText(append(dst, `","change_lsn":"`...))
	dst = append(dst, `","command_id":`...)
	if at.Command == mssql.NoCommand {
		dst = append(dst, "null"...)
	} else {
		dst = strconv.AppendInt(dst, at.Command, 10)
	}
	switch {
	case before == nil:
		dst = append(dst, `,"event_serial_no":1},"op":"c`...)
	case after == nil:
		dst = append(dst, `,"event_serial_no":1},"op":"d`...)
	default:
		dst = append(dst, `,"event_serial_no":2},"op":"u`...)
	}
	e.end(dst)
	return nil
}

// row appends an r event.
func (e *encoder) row(values []any, at change.Position, began time.Time) error {
	dst, err := e.images(nil, values, began)
	if err != nil {
		return err
	}
	dst, _ = at.Commit.AppendText(append(dst, `,"snapshot":"true","commit_lsn":"`...))
	dst = strconv.AppendUint(append(dst, `","change_lsn":null,"event_serial_no":null,"run":`...), at.Run, 10)
	e.end(append(dst, `},"op":"r`...))
	return nil
}

func (e *encoder) end(dst []byte) {
	e.buf = append(dst, e.tail...)
	e.ends = append(e.ends, len(e.buf))
}

// images appends an event up to source.ts_ms.
func (e *encoder) images(before, after []any, at time.Time) ([]byte, error) {
	dst, err := e.image(append(e.buf, `{"before":`...), before)
	if err != nil {
		return nil, err
	}
	if dst, err = e.image(append(dst, `,"after":`...), after); err != nil {
		return nil, err
	}
	dst = append(dst, e.origin...)
	if at.IsZero() {
		return append(dst, "null"...), nil
	}
	return strconv.AppendInt(dst, at.UnixMilli(), 10), nil
}

// pageLimit is how many rows to ask for. Ending a page early cancels its statement, so the limit
// follows the number of rows that fit in a batch.
type pageLimit struct{ rows, most int }

func newPageLimit(most int) pageLimit { return pageLimit{most, most} }

// adapt takes note of the batch that e holds.
func (l *pageLimit) adapt(e *encoder) {
	if len(e.ends) > 0 {
		fit := int64(len(e.ends)) * (maxBatchBytes * 15 / 16) / int64(len(e.buf))
		l.rows = int(max(1, min(fit, int64(l.most))))
	}
}
