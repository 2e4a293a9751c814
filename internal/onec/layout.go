package onec

import (
	"bytes"
	"fmt"
	"slices"
	"strings"

	"github.com/apdex-stream/apdex-stream/internal/change"
	"github.com/apdex-stream/apdex-stream/internal/rawjson"
)

// layout picks a table's columns out of its rows. It matches their names, without regard to case,
// only when those change.
type layout struct {
	*Table
	members [][]byte // `,"name":` for each column
	own     rawjson.Members
	// places has each column's place among row's members, or -1, while that has this layout.
	row    *rawjson.Members
	layout int
	places []int
	values []rawjson.Value // by column, for the current row
	start  int             // the Start column, or -1
}

func newLayout(t *Table) *layout {
	l := &layout{Table: t, places: make([]int, len(t.Columns)), values: make([]rawjson.Value, len(t.Columns))}
	l.start = slices.IndexFunc(t.Columns, func(c Column) bool { return c.Kind == Start })
	for _, c := range t.Columns {
		l.members = append(l.members, append(rawjson.AppendString([]byte{','}, c.Name), ':'))
	}
	return l
}

// load fills values from a row, and fails if a mapped column is absent.
func (l *layout) load(object []byte, row *rawjson.Members) error {
	if !row.Holds(object) {
		row = &l.own
		if err := row.Read(object); err != nil {
			return fmt.Errorf("a row of %s is not a JSON object: %w", l.Source, err)
		}
	}
	if row != l.row || row.Layout != l.layout {
		l.row, l.layout = row, row.Layout
		l.match()
	}
	for i, place := range l.places {
		if place >= 0 {
			l.values[i] = l.row.Values[place]
		} else if c := &l.Columns[i]; c.Source != "" && !c.Optional {
			return fmt.Errorf("%s has no column %s: correct %s in onec_apdex; its columns are %s", l.Source, c.Source, c.Field, bytes.Join(l.row.Names, []byte(", ")))
		}
	}
	return nil
}

func (l *layout) match() {
	for i, c := range l.Columns {
		l.places[i], l.values[i] = -1, nil
		for place, name := range l.row.Names {
			if c.Source != "" && strings.EqualFold(c.Source, string(name)) {
				l.places[i] = place
			}
		}
	}
}

// named reports whether a source table is this one, or its twin that an extension made.
func (l *layout) named(table string) bool {
	return change.SameTable(table, l.Source)
}
