package onec

import (
	"errors"
	"fmt"
	"time"

	"github.com/apdex-stream/apdex-stream/internal/change"
	"github.com/apdex-stream/apdex-stream/internal/rawjson"
)

// ErrOtherTable is returned for a row of a table that the mapping does not name.
var ErrOtherTable = errors.New("the table is not mapped")

// Row is one signed image of a source row.
type Row struct {
	// Table is the source table, or empty when the event did not name one.
	Table string
	JSON  []byte
	// Members may hold those of JSON already.
	Members *rawjson.Members
	// Cancel marks the sign -1. Delete and Update say what kind of change the image comes from.
	Cancel, Delete, Update bool
	// Time is the source's time of the change, or zero.
	Time time.Time
	// Facts are what the event's schema says of its values.
	Facts change.Facts
}

// Mapper maps rows. It keeps buffers and caches, and is not safe for concurrent use.
type Mapper struct {
	mapping  *Mapping
	opening  []byte
	layouts  []*layout
	comments memo
	users    memo
	buf      []byte

	// These describe the current row.
	facts                  change.Facts
	base64, cancel, update bool
	startedAt, recordedAt  time.Time
}

// NewMapper returns a mapper for m, which must not change afterwards.
func NewMapper(m *Mapping) *Mapper {
	mapper := &Mapper{mapping: m, opening: rawjson.AppendString([]byte(`{"domain":`), m.Domain)}
	for i := range m.Tables {
		mapper.layouts = append(mapper.layouts, newLayout(&m.Tables[i]))
	}
	return mapper
}

// Append appends the ClickHouse row for a source row to dst, as a JSON object, and returns the
// index of its table in the mapping. For a delete that keep_history holds back it appends nothing.
func (m *Mapper) Append(dst []byte, row Row) (out []byte, table int, err error) {
	if table, err = m.load(row); err != nil {
		return dst, 0, err
	}
	l := m.layouts[table]
	m.base64 = l.start >= 0 && isBase64(l.values[l.start])
	m.facts = row.Facts
	m.cancel, m.update, m.startedAt, m.recordedAt = row.Cancel, row.Update, time.Time{}, time.Time{}

	out = append(dst, m.opening...)
	for i := range l.Columns {
		c, value := &l.Columns[i], l.values[i]
		out = append(out, l.members[i]...)
		next, err := m.appendColumn(out, c, value, l.start >= 0)
		if err != nil && row.Cancel && !c.Key {
			// The output cancels with a copy of the stored row, so a before image may be incomplete.
			next, err = m.appendBlank(out, c), nil
		}
		if err != nil {
			return dst, 0, fmt.Errorf("%s.%s (%s): %s %w", l.Source, c.Source, c.Field, excerpt(c, value), err)
		}
		out = next
	}
	if err := m.checkOrder(l); err != nil {
		return dst, 0, err
	}
	if kept, err := m.kept(row); kept || err != nil {
		return dst, table, err
	}
	return append(out, '}'), table, nil
}

// checkOrder refuses a measurement that starts long after it was recorded. The margin is for a clock that was put right.
func (m *Mapper) checkOrder(l *layout) error {
	const margin = 7 * 24 * time.Hour
	if m.cancel || !m.recordedAt.After(emptyDate) || m.startedAt.Sub(m.recordedAt) <= margin {
		return nil
	}
	c := l.Columns[l.start]
	return fmt.Errorf("%s.%s (%s) gives a start on %s, and the row was recorded on %s: name the column of ДатаНачалаЗамера, a number of 14 digits",
		l.Source, c.Source, c.Field, m.startedAt.Format(time.DateOnly), m.recordedAt.Format(time.DateOnly))
}

// kept reports whether the row is the delete of a measurement so old that it is 1C's clean-up.
func (m *Mapper) kept(row Row) (bool, error) {
	switch age := m.mapping.KeepOlderThan; {
	case !row.Delete || age == 0 || m.recordedAt.IsZero():
		return false, nil
	case !row.Time.IsZero():
		return row.Time.Sub(m.recordedAt) > age, nil
	case time.Since(m.recordedAt) <= age: // It was no older when it was deleted.
		return false, nil
	}
	return false, errors.New("the delete has no source.ts_ms, by which keep_history tells the row's age: " +
		"if the connector flattens events, add source.ts_ms to its add.fields; or set keep_history: false")
}

// load finds the row's table and reads the row into its layout.
func (m *Mapper) load(row Row) (int, error) {
	for i, l := range m.layouts {
		if l.Source == row.Table || l.named(row.Table) {
			return i, l.load(row.JSON, row.Members)
		}
	}
	// Field numbers are unique in an infobase, so a table's columns identify it.
	for i, l := range m.layouts {
		if l.load(row.JSON, row.Members) != nil {
			continue
		}
		if row.Table == "" && l.Name != Profiles().Name {
			return i, nil
		}
		if l.start >= 0 {
			return 0, fmt.Errorf("the row is of table %s and has the register's columns, but onec_apdex names %s: correct measurements.table", row.Table, l.Source)
		}
	}
	if row.Table == "" {
		return 0, fmt.Errorf("the event names no table (if the connector flattens events, add table to its add.fields), and is no measurement: %w", m.layouts[0].load(row.JSON, row.Members))
	}
	return 0, ErrOtherTable
}

func (m *Mapper) appendColumn(dst []byte, c *Column, value rawjson.Value, modeKnown bool) ([]byte, error) {
	switch {
	case c.Source == "" && c.Kind == Comment:
		return m.appendBlank(dst, c), nil
	case c.Source == "":
		return append(dst, c.Fallback...), nil
	case value.Kind() == rawjson.Null && c.Nullable:
		return append(dst, "null"...), nil
	case value.Kind() == rawjson.Null:
		return nil, errors.New("is not a value that 1C stores: check that the column still exists and is captured, and on PostgreSQL run ALTER TABLE ... REPLICA IDENTITY FULL")
	case change.Unavailable(value) && m.update && (c.Kind == Text || c.Kind == User || c.Kind == Comment):
		// The update has left it alone, and the output takes it from the stored row.
		return appendAs(dst, c.Kind, change.Placeholder), nil
	case change.Unavailable(value):
		return nil, errors.New("stands for a value that Debezium did not get: on PostgreSQL run ALTER TABLE ... REPLICA IDENTITY FULL, or add the connector's reselect post processor")
	}
	return m.appendValue(dst, c, value, m.base64 || !modeKnown && isBase64(value))
}

func (m *Mapper) appendBlank(dst []byte, c *Column) []byte {
	switch {
	case c.Nullable:
		return append(dst, "null"...)
	case c.Kind == Text || c.Kind == User || c.Kind == Comment:
		return appendAs(dst, c.Kind, "")
	case c.Kind == Boolean:
		return append(dst, "false"...)
	}
	return append(dst, '0')
}

// appendAs appends one text as a column's value, and as each that is derived from a comment.
func appendAs(dst []byte, kind Kind, text string) []byte {
	dst = rawjson.AppendString(dst, text)
	if kind == Comment {
		dst = Versions{text, text, text, text}.appendMembers(dst)
	}
	return dst
}

// excerpt shows a value in an error, unless it is one that may have to be masked.
func excerpt(c *Column, value rawjson.Value) string {
	if c.Kind == User && value.Kind() != rawjson.Null && !change.Unavailable(value) {
		return "the value"
	}
	return value.Excerpt()
}
