package feed

import (
	"fmt"
	"time"

	"github.com/apdex-stream/apdex-stream/internal/change"
	"github.com/apdex-stream/apdex-stream/internal/rawjson"
)

// Origin is what an event's `source` says of its table.
type Origin struct{ Connector, Server, Database, Schema, Table string }

// Envelope is the text that makes a Debezium event of a row's image, for a source that has no log.
type Envelope struct{ Head, Tail []byte }

// Envelope returns that of an event at a position. op is r for a snapshot's position, and else c or d.
func (o Origin) Envelope(op byte, at change.Position, happened time.Time) Envelope {
	e := Envelope{Head: []byte(`{"before":null,"after":`)}
	if op == 'd' {
		e.Head = []byte(`{"after":null,"before":`)
	}
	tail := fmt.Appendf(nil, `,"source":{"epoch":%d,"commit_lsn":"%s"`, at.Epoch, at.Commit)
	for _, member := range [][2]string{{"connector", o.Connector}, {"name", o.Server}, {"db", o.Database}, {"schema", o.Schema}, {"table", o.Table}} {
		if member[1] != "" {
			tail = rawjson.AppendString(append(tail, `,"`+member[0]+`":`...), member[1])
		}
	}
	if happened.Unix() > 0 {
		tail = fmt.Appendf(tail, `,"ts_ms":%d`, happened.UnixMilli())
	}
	if at.Snapshot {
		tail = fmt.Appendf(tail, `,"snapshot":"true","run":%d`, at.Run)
	} else {
		tail = fmt.Appendf(tail, `,"snapshot":"false","change_lsn":"%s","event_serial_no":%d`, at.Seq, at.Serial)
	}
	e.Tail = fmt.Appendf(tail, `},"op":"%c"}`, op)
	return e
}

// Events cuts events from shared blocks, which saves an allocation for each.
type Events struct {
	All   [][]byte
	Bytes int
	block []byte
}

// Add appends the event of an image.
func (e *Events) Add(around Envelope, image []byte) {
	const largestBlock = 256 << 10
	size := len(around.Head) + len(image) + len(around.Tail)
	if cap(e.block) < size {
		e.block = make([]byte, 0, size+min(e.Bytes, largestBlock))
	}
	event := append(append(append(e.block, around.Head...), image...), around.Tail...)
	e.All, e.block, e.Bytes = append(e.All, event[:size:size]), event[size:], e.Bytes+size
}

// Take removes the first n events, and returns them.
func (e *Events) Take(n int) [][]byte {
	taken := e.All[:n:n]
	e.All = append([][]byte(nil), e.All[n:]...)
	for _, event := range taken {
		e.Bytes -= len(event)
	}
	return taken
}

// Keep drops all but the first n events.
func (e *Events) Keep(n int) {
	for _, event := range e.All[n:] {
		e.Bytes -= len(event)
	}
	e.All = e.All[:n]
}
