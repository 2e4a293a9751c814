package debezium

import (
	"encoding/binary"
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"time"

	"github.com/apdex-stream/apdex-stream/internal/change"
	"github.com/apdex-stream/apdex-stream/internal/rawjson"
)

// source holds the members of an event's `source` block that place it.
type source struct {
	table, time, snapshot rawjson.Value
	commit, seq, serial   rawjson.Value // SQL Server
	lsn, sequence         rawjson.Value // PostgreSQL
	command, epoch, run   rawjson.Value // added by mssql_cdc
}

func (s *source) set(key []byte, value rawjson.Value) {
	switch string(key) {
	case "table":
		s.table = value
	case "ts_ms":
		s.time = value
	case "snapshot":
		s.snapshot = value
	case "commit_lsn":
		s.commit = value
	case "change_lsn":
		s.seq = value
	case "event_serial_no":
		s.serial = value
	case "lsn":
		s.lsn = value
	case "sequence":
		s.sequence = value
	case "command_id":
		s.command = value
	case "epoch":
		s.epoch = value
	case "run":
		s.run = value
	}
}

// locate sets the event's table, time and position.
func (d *Decoder) locate(s *source, event *Event) error {
	if s.commit.Kind() == rawjson.Object || s.lsn.Kind() == rawjson.Object || s.snapshot.Kind() == rawjson.Object {
		return errors.New(`the event is Avro printed as JSON, with values wrapped as in {"string": ...}: ` + useJSONConverter)
	}
	if s.table.Kind() == rawjson.String {
		if table := s.table.Text(&d.buf); string(table) != d.table {
			d.table = string(table)
		}
		event.Table = d.table
	}

	r := reader{buf: &d.buf}
	if ms := r.number("ts_ms", s.time, math.MaxInt64); ms != 0 {
		event.Time = time.UnixMilli(int64(ms))
	}
	p := &event.Position
	p.Epoch, p.Snapshot = d.options.Epoch, event.Op == 'r'
	switch {
	case s.commit.Kind() != rawjson.Null:
		p.Commit = r.lsn("commit_lsn", s.commit)
		if p.Snapshot {
			p.Run = r.number("run", s.run, math.MaxInt64)
			break
		}
		if s.seq.Kind() == rawjson.Null {
			return errors.New("the event has no change_lsn, which orders the changes of a transaction: if the connector flattens events, " + flattenFix)
		}
		p.Seq = r.lsn("change_lsn", s.seq)
		p.Command = uint32(r.number("command_id", s.command, math.MaxUint32))
		p.Serial = uint32(r.number("event_serial_no", s.serial, math.MaxUint32))
		event.Progress = p.Commit
	case s.lsn.Kind() != rawjson.Null:
		// PostgreSQL gives the LSN of the change, not of its commit. Row locks make that order right
		// for one row. But a transaction that is open when the snapshot starts has lower LSNs than the
		// snapshot and is not in it, so snapshot rows must rank below all changes of their epoch.
		if lsn := r.number("lsn", s.lsn, math.MaxInt64); p.Snapshot {
			p.Run = lsn
		} else {
			binary.BigEndian.PutUint64(p.Commit[2:], lsn)
			event.Progress = r.lastCommit(s.sequence)
		}
	case string(s.snapshot.Text(&d.buf)) == "incremental":
		return errors.New("the row comes from an incremental snapshot and has no position to order it by: signal a blocking snapshot instead")
	default:
		return errors.New("the event has no position (source.commit_lsn from SQL Server, source.lsn from PostgreSQL), so it cannot be ordered: " +
			"remove any transform of the connector that drops `source`; if the connector flattens events, " + flattenFix)
	}
	if s.epoch.Kind() != rawjson.Null {
		p.Epoch, event.Progress = uint16(r.number("epoch", s.epoch, math.MaxUint16)), change.LSN{}
	}
	return r.err
}

// reader reads members of `source`, and keeps the first error.
type reader struct {
	buf *[]byte
	err error
}

// number reads a whole number, quoted or not. Null is 0.
func (r *reader) number(name string, value rawjson.Value, most int64) uint64 {
	if value.Kind() == rawjson.Null {
		return 0
	}
	n, err := rawjson.Scaled(value.Text(r.buf), 0)
	if (err != nil || n < 0 || n > most) && r.err == nil {
		r.err = fmt.Errorf("source.%s is %s, and should be a whole number from 0 to %d", name, value.Excerpt(), most)
	}
	return uint64(n)
}

func (r *reader) lsn(name string, value rawjson.Value) change.LSN {
	text := value.Text(r.buf)
	if string(text) == "00" { // an embedded engine's snapshot, taken before anything was captured
		return change.LSN{}
	}
	lsn, err := change.ParseLSN(text)
	if err != nil && r.err == nil {
		r.err = fmt.Errorf("source.%s is %s, and should be an LSN such as 0000002a:00000f30:0004", name, value.Excerpt())
	}
	return lsn
}

// lastCommit reads the first LSN of PostgreSQL's `sequence`, a JSON array inside a string.
// It only feeds a warning, so anything else is simply unknown.
func (r *reader) lastCommit(sequence rawjson.Value) (lsn change.LSN) {
	var pair [2]json.Number
	if json.Unmarshal(sequence.Text(r.buf), &pair) != nil {
		return lsn
	}
	if n, err := pair[0].Int64(); err == nil {
		binary.BigEndian.PutUint64(lsn[2:], uint64(n))
	}
	return lsn
}
