package standin

import (
	"cmp"
	"math"
	"slices"
	"strings"
	"time"

	"github.com/google/btree"
	"github.com/sqlc-dev/teesql/ast"

	"github.com/apdex-stream/apdex-stream/tests/standin/sqlval"
	"github.com/apdex-stream/apdex-stream/tests/standin/tds"
)

type column struct {
	tds.Column
	id                 int
	nullable, identity bool
	computed, fallback ast.ScalarExpression
}

type index struct {
	name                       string
	unique, primary, clustered bool
	// columns holds column ids.
	columns    []int
	descending []bool
}

// table is a user's table, a change table or a table variable. Its slices are replaced and never
// edited, so a copy of the struct with a clone of rows is a full copy.
type table struct {
	id                int
	schema, name      string
	created, modified time.Time
	columns           []column
	indexes           []index
	lastColumnID      int
	lastRowID         int64
	lastIdentity      int64
	// untracked says that the table's capture instances record nothing.
	untracked bool

	// key lists the positions of the columns that rows are stored by.
	key    []int
	unique bool
	rows   *tree
	// prepared, when set, holds read-only rows that come before the others.
	prepared rowSet
	frozen   *tree
}

// record is a stored row. It never changes.
type record struct {
	key []value
	// id tells apart the rows of a key that is not unique.
	id     int64
	values []value
}

// compareRecords also places a key's prefix, whose id puts it before or after all its rows.
func compareRecords(a, b *record) int {
	for i := range min(len(a.key), len(b.key)) {
		if c := sqlval.Compare(a.key[i], b.key[i]); c != 0 {
			return c
		}
	}
	switch {
	case len(a.key) < len(b.key):
		return cmp.Compare(a.id, 0)
	case len(a.key) > len(b.key):
		return cmp.Compare(0, b.id)
	}
	return cmp.Compare(a.id, b.id)
}

func before(prefix ...value) *record { return &record{key: prefix, id: math.MinInt64} }
func after(prefix ...value) *record  { return &record{key: prefix, id: math.MaxInt64} }

// rowSet is rows in key order.
type rowSet interface {
	// scan visits the rows between two places until yield returns false.
	scan(from, to *record, descending bool, yield func(*record) bool)
	Len() int
}

type tree struct{ *btree.BTreeG[*record] }

func newTree() *tree {
	return &tree{btree.NewG(16, func(a, b *record) bool { return compareRecords(a, b) < 0 })}
}

// clone takes no time: the two trees share nodes until either is written.
func (t *tree) clone() *tree { return &tree{t.Clone()} }

func (t *tree) scan(from, to *record, descending bool, yield func(*record) bool) {
	if descending {
		t.DescendRange(to, from, yield)
	} else {
		t.AscendRange(from, to, yield)
	}
}

func everyRow(rows rowSet) (all []*record) {
	rows.scan(before(), after(), false, func(r *record) bool {
		kept := *r
		kept.values = slices.Clone(r.values)
		all = append(all, &kept)
		return true
	})
	return all
}

// committed returns the rows as they are now, unaffected by later writes.
func (t *table) committed() rowSet {
	if t.frozen == nil {
		t.frozen = t.rows.clone()
	}
	if t.prepared != nil {
		return layers{t.prepared, t.frozen}
	}
	return t.frozen
}

func (t *table) record(values []value) *record {
	r := &record{values: values, key: make([]value, len(t.key))}
	for i, at := range t.key {
		r.key[i] = values[at]
	}
	if !t.unique {
		t.lastRowID++
		r.id = t.lastRowID
	}
	return r
}

// replace stores a committed change; either side may be nil.
func (t *table) replace(old, fresh *record) {
	t.frozen = nil
	t.rows.replace(old, fresh)
}

func (t *tree) replace(old, fresh *record) {
	if old != nil {
		t.Delete(old)
	}
	if fresh != nil {
		t.ReplaceOrInsert(fresh)
	}
}

// rebuild stores the rows anew after a change of columns or indexes.
func (t *table) rebuild(convert func([]value) []value) {
	t.key, t.unique = nil, false
	for _, ix := range t.indexes {
		if ix.clustered || ix.unique && t.key == nil {
			t.key, t.unique = nil, ix.unique
			for _, id := range ix.columns {
				t.key = append(t.key, t.position(id))
			}
		}
	}
	rows := newTree()
	for _, r := range everyRow(t.rows) {
		if _, doubled := rows.ReplaceOrInsert(t.record(convert(r.values))); doubled {
			fail(1505, "A duplicate key was found for the object name '%s'.", t.name)
		}
	}
	t.rows, t.frozen = rows, nil
}

func unchanged(row []value) []value { return row }

func (t *table) copy() *table {
	twin := *t
	twin.rows = t.rows.clone()
	return &twin
}

func (t *table) fullName() objectName { return objectName{schema: t.schema, object: t.name} }

// position returns the place of a column id in a row, or -1.
func (t *table) position(id int) int {
	return slices.IndexFunc(t.columns, func(c column) bool { return c.id == id })
}

func (t *table) find(name string) int {
	return slices.IndexFunc(t.columns, func(c column) bool { return strings.EqualFold(c.Name, name) })
}

func (t *table) mustFind(name string) int {
	at := t.find(name)
	if at < 0 {
		fail(207, "Invalid column name '%s'.", name)
	}
	return at
}

func (t *table) addColumn(c column) {
	t.lastColumnID++
	c.id = t.lastColumnID
	t.columns = append(slices.Clip(t.columns), c)
}

func (t *table) resultColumns() []tds.Column {
	columns := make([]tds.Column, len(t.columns))
	for i, c := range t.columns {
		columns[i] = c.Column
	}
	return columns
}
