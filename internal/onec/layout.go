package onec

import (
	"bytes"
	"fmt"
	"slices"
	"strings"

	"github.com/apdex-stream/apdex-stream/internal/change"
	"github.com/apdex-stream/apdex-stream/internal/rawjson"
)

// layout picks a table's columns out of its rows. Rows list their columns in the same order, so it
// remembers what each place held, and matches names without regard to case only when that changes.
type layout struct {
	*Table
	members [][]byte // `,"name":` for each column
	places  []place
	values  []rawjson.Value // by column, for the current row
	start   int             // the Start column, or -1
}

type place struct {
	name    []byte
	columns []int
}

func newLayout(t *Table) *layout {
	l := &layout{Table: t, values: make([]rawjson.Value, len(t.Columns))}
	l.start = slices.IndexFunc(t.Columns, func(c Column) bool { return c.Kind == Start })
	for _, c := range t.Columns {
		l.members = append(l.members, append(rawjson.AppendString([]byte{','}, c.Name), ':'))
	}
	return l
}

// load fills values from a row, and fails if a mapped column is absent.
func (l *layout) load(row []byte) error {
	clear(l.values)
	var fields rawjson.Fields
	fields.Reset(row)
	count := 0
	for ; fields.Next(); count++ {
		if count == len(l.places) || !bytes.Equal(l.places[count].name, fields.Key()) {
			l.places = append(l.places[:count], l.match(fields.Key()))
		}
		for _, column := range l.places[count].columns {
			l.values[column] = fields.Value()
		}
	}
	if err := fields.Err(); err != nil {
		return fmt.Errorf("a row of %s is not a JSON object: %w", l.Source, err)
	}
	for i := range l.Columns {
		if c := &l.Columns[i]; l.values[i] == nil && c.Source != "" && !c.Optional {
			return l.absent(c, count)
		}
	}
	return nil
}

func (l *layout) match(name []byte) place {
	p := place{name: bytes.Clone(name)}
	for i, c := range l.Columns {
		if c.Source != "" && strings.EqualFold(c.Source, string(name)) {
			p.columns = append(p.columns, i)
		}
	}
	return p
}

func (l *layout) absent(c *Column, count int) error {
	names := make([]string, count)
	for i := range names {
		names[i] = string(l.places[i].name)
	}
	return fmt.Errorf("%s has no column %s: correct %s in onec_apdex; its columns are %s", l.Source, c.Source, c.Field, strings.Join(names, ", "))
}

// named reports whether a source table is this one, or its twin that an extension made.
func (l *layout) named(table string) bool {
	return change.SameTable(table, l.Source)
}
