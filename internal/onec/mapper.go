package onec

import (
	"errors"
	"fmt"
	"time"

	"github.com/apdex-stream/apdex-stream/internal/debezium"
	"github.com/apdex-stream/apdex-stream/internal/rawjson"
)

// ErrOtherTable is returned for a row of a table that the mapping does not name.
var ErrOtherTable = errors.New("the table is not mapped")

// Row is one signed image of a source row.
type Row struct {
	// Table is the source table, or empty when the event did not name one.
	Table string
	JSON  []byte
	// Cancel marks the sign -1, and Delete that it comes from a delete and not an update.
	Cancel, Delete bool
	// Time is the source's time of the change, or zero.
	Time time.Time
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
	base64     bool
	recordedAt time.Time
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
	m.recordedAt = time.Time{}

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
	if row.Delete && m.mapping.KeepOlderThan > 0 && !m.recordedAt.IsZero() {
		if row.Time.IsZero() {
			return dst, 0, errors.New("the delete has no source.ts_ms, by which keep_history tells the row's age: if the connector flattens events, add source.ts_ms to its add.fields")
		}
		if row.Time.Sub(m.recordedAt) > m.mapping.KeepOlderThan {
			return dst, table, nil
		}
	}
	return append(out, '}'), table, nil
}

// load finds the row's table and reads the row into its layout.
func (m *Mapper) load(row Row) (int, error) {
	for i, l := range m.layouts {
		if l.Source == row.Table || l.named(row.Table) {
			return i, l.load(row.JSON)
		}
	}
	// Field numbers are unique in an infobase, so a table's columns identify it.
	for i, l := range m.layouts {
		if l.load(row.JSON) != nil {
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
		return 0, fmt.Errorf("the event names no table (if the connector flattens events, add table to its add.fields), and is no measurement: %w", m.layouts[0].load(row.JSON))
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
	case debezium.Unavailable(value):
		return nil, errors.New("stands for a value that Debezium did not get: on PostgreSQL run ALTER TABLE ... REPLICA IDENTITY FULL, or add the connector's reselect post processor")
	}
	return m.appendValue(dst, c, value, m.base64 || !modeKnown && isBase64(value))
}

func (m *Mapper) appendBlank(dst []byte, c *Column) []byte {
	switch {
	case c.Nullable:
		return append(dst, "null"...)
	case c.Kind == Comment:
		return Versions{}.appendMembers(append(dst, `""`...))
	case c.Kind == Text || c.Kind == User:
		return append(dst, `""`...)
	case c.Kind == Boolean:
		return append(dst, "false"...)
	}
	return append(dst, '0')
}

// excerpt shows a value in an error, unless it is one that may have to be masked.
func excerpt(c *Column, value rawjson.Value) string {
	if c.Kind == User && value.Kind() == rawjson.String && !debezium.Unavailable(value) {
		return "the value"
	}
	return value.Excerpt()
}
