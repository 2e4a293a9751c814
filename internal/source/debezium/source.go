package debezium

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"math"
	"slices"
	"strings"
	"time"

	"github.com/apdex-stream/apdex-stream/internal/change"
	"github.com/apdex-stream/apdex-stream/internal/rawjson"
)

// Mark is what `source.snapshot` says of a row.
type Mark byte

// The marks. A row has only one, so a table of one row lacks its First or its LastOfTable.
const (
	Middle Mark = iota
	First
	LastOfTable
	LastOfAll
	Incremental
)

var marks = map[string]Mark{
	"first": First, "first_in_data_collection": First, "last_in_data_collection": LastOfTable, "last": LastOfAll, "incremental": Incremental,
}

// source holds the members of an event's `source` block that place it.
type source struct {
	name, db, schema      rawjson.Value
	table, time, snapshot rawjson.Value
	commit, seq, serial   rawjson.Value // SQL Server
	lsn, sequence         rawjson.Value // PostgreSQL
	command, epoch, run   rawjson.Value // added by mssql_cdc
}

// member returns where a member is kept, or nil.
func (s *source) member(key []byte) *rawjson.Value {
	switch string(key) {
	case "name":
		return &s.name
	case "db":
		return &s.db
	case "schema":
		return &s.schema
	case "table":
		return &s.table
	case "ts_ms":
		return &s.time
	case "snapshot":
		return &s.snapshot
	case "commit_lsn":
		return &s.commit
	case "change_lsn":
		return &s.seq
	case "event_serial_no":
		return &s.serial
	case "lsn":
		return &s.lsn
	case "sequence":
		return &s.sequence
	case "command_id":
		return &s.command
	case "epoch":
		return &s.epoch
	case "run":
		return &s.run
	}
	return nil
}

// locate sets the event's table, time and position.
func (d *Decoder) locate(s *source, event *Event) error {
	if s.commit.Kind() == rawjson.Object || s.lsn.Kind() == rawjson.Object || s.snapshot.Kind() == rawjson.Object {
		return errors.New(`the event is Avro printed as JSON, with values wrapped as in {"string": ...}: ` + useJSONConverter)
	}
	event.Table = d.reuse(&d.table, s.table)
	event.Place = Place{d.reuse(&d.place.Connector, s.name), d.reuse(&d.place.Database, s.db), d.reuse(&d.place.Schema, s.schema)}

	r := reader{buf: &d.buf}
	if ms := r.number("ts_ms", s.time, math.MaxInt64); ms != 0 {
		event.Time = time.UnixMilli(int64(ms))
	}
	p := &event.Position
	p.Epoch, p.Snapshot = d.options.Epoch, event.Op == 'r'
	if p.Snapshot {
		event.Mark = marks[string(s.snapshot.Text(&d.buf))]
	}
	switch {
	case s.commit.Kind() != rawjson.Null:
		p.Commit = r.lsn("commit_lsn", s.commit)
		event.Reached = p.Commit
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
		lsn := r.number("lsn", s.lsn, math.MaxInt64)
		binary.BigEndian.PutUint64(event.Reached[2:], lsn)
		event.PostgreSQL = true
		if p.Snapshot {
			p.Run = lsn
			break
		}
		p.Commit, event.Progress = event.Reached, lastCommit(s.sequence.Text(&d.buf))
		event.Reached = higher(event.Reached, event.Progress)
	case string(s.snapshot.Text(&d.buf)) == "incremental":
		return errors.New("the row comes from an incremental snapshot and has no position to order it by: signal a blocking snapshot instead")
	default:
		return errors.New("the event has no position (source.commit_lsn from SQL Server, source.lsn from PostgreSQL), so it cannot be ordered: " +
			"remove any transform of the connector that drops `source`; if the connector flattens events, " + flattenFix)
	}
	if s.epoch.Kind() != rawjson.Null {
		p.Epoch, event.OwnEpoch = uint16(r.number("epoch", s.epoch, math.MaxUint16)), true
	}
	return r.err
}

// reuse returns a string's text, and allocates only when it is not the last one.
func (d *Decoder) reuse(last *string, value rawjson.Value) string {
	if value.Kind() != rawjson.String {
		return ""
	}
	if text := value.Text(&d.buf); string(text) != *last {
		*last = string(text)
	}
	return *last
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

// lastCommit reads the first LSN of PostgreSQL's `sequence`, a JSON array inside a string. That is
// null until the connector has seen a commit.
func lastCommit(sequence []byte) (lsn change.LSN) {
	first, _, _ := bytes.Cut(sequence, []byte(","))
	if n, err := rawjson.Scaled(bytes.Trim(first, `[" `), 0); err == nil && n > 0 {
		binary.BigEndian.PutUint64(lsn[2:], uint64(n))
	}
	return lsn
}

// Place tells apart tables of one name. A part that an event does not give is empty.
type Place struct {
	// Connector is its topic.prefix.
	Connector string `json:"connector"`
	Database  string `json:"database"`
	Schema    string `json:"schema"`
}

// String is the place as a pipeline file names it.
func (p Place) String() string { return p.Connector + "/" + p.Database + "/" + p.Schema }

// Differs reports whether the two are known to be different places.
func (p Place) Differs(other Place) bool {
	differs := func(a, b string) bool { return a != "" && b != "" && !strings.EqualFold(a, b) }
	return differs(p.Connector, other.Connector) || differs(p.Database, other.Database) || differs(p.Schema, other.Schema)
}

// ParsePlace reads what String gives.
func ParsePlace(text string) (Place, bool) {
	parts := strings.Split(text, "/")
	if len(parts) != 3 {
		return Place{}, false
	}
	return Place{parts[0], parts[1], parts[2]}, true
}

// Places are those whose events a pipeline takes. With none it takes all.
type Places []Place

// Have reports whether the pipeline takes the events of a place.
func (all Places) Have(p Place) bool {
	return len(all) == 0 || slices.ContainsFunc(all, func(listed Place) bool { return !listed.Differs(p) })
}
