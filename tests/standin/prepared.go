package standin

import (
	"slices"
	"sort"

	"github.com/apdex-stream/apdex-stream/tests/standin/sqlval"
)

// packed holds millions of read-only rows for benchmarks, in key order. They are converted once and
// kept without pointers, so that reading them allocates nothing and the collector skips them.
type packed struct {
	width int
	key   []int
	cells []cell
	// text holds the cells' strings; a string that repeats is kept once.
	text  []byte
	spans map[string]int64
	// sealed is text, once the last row is in.
	sealed string
}

// cell is a value whose string, if it has one, is the span of text that starts at number.
type cell struct {
	number int64
	size   int32
	kind   sqlval.Kind
	scale  uint8
	offset int16
}

// pack starts with the rows that t has, and makes t store only later ones itself.
func pack(t *table, capacity int) *packed {
	p := &packed{width: len(t.columns), key: t.key, spans: map[string]int64{}, cells: make([]cell, 0, (capacity+t.committed().Len())*len(t.columns))}
	for _, r := range everyRow(t.committed()) {
		p.add(r.values)
	}
	t.prepared, t.rows, t.frozen = p, newTree(), nil
	return p
}

func (p *packed) add(row []value) {
	for _, v := range row {
		c := cell{number: v.Int, size: int32(len(v.Str)), kind: v.Kind, scale: v.Scale, offset: v.Offset}
		if v.Str != "" {
			var known bool
			if c.number, known = p.spans[v.Str]; !known {
				if len(p.spans) > 1<<16 {
					clear(p.spans)
				}
				c.number = int64(len(p.text))
				p.text, p.spans[v.Str] = append(p.text, v.Str...), c.number
			}
		}
		p.cells = append(p.cells, c)
	}
}

func (p *packed) seal() { p.sealed, p.text, p.spans = string(p.text), nil, nil }

func (p *packed) Len() int { return len(p.cells) / p.width }

func (p *packed) load(v *value, at int) {
	c := &p.cells[at]
	if *v = (value{Kind: c.kind, Scale: c.scale, Offset: c.offset}); c.size > 0 {
		v.Str = p.sealed[c.number : c.number+int64(c.size)]
	} else {
		v.Int = c.number
	}
}

func (p *packed) scan(from, to *record, descending bool, yield func(*record) bool) {
	r := &record{key: make([]value, len(p.key)), values: make([]value, p.width)}
	place := func(edge *record) int {
		return sort.Search(p.Len(), func(row int) bool {
			for i, at := range p.key {
				p.load(&r.key[i], row*p.width+at)
			}
			return compareRecords(r, edge) > 0
		})
	}
	first, end := place(from), place(to)
	for n := range end - first {
		row := first + n
		if descending {
			row = end - 1 - n
		}
		for at := range r.values {
			p.load(&r.values[at], row*p.width+at)
		}
		if !yield(r) {
			return
		}
	}
}

// layers is row sets whose keys follow one another.
type layers []rowSet

func (l layers) Len() (n int) {
	for _, rows := range l {
		n += rows.Len()
	}
	return n
}

func (l layers) scan(from, to *record, descending bool, yield func(*record) bool) {
	more := true
	for i := 0; i < len(l) && more; i++ {
		rows := l[i]
		if descending {
			rows = l[len(l)-1-i]
		}
		rows.scan(from, to, descending, func(r *record) bool {
			more = yield(r)
			return more
		})
	}
}

func stored(t *table, given []any) []value {
	row := make([]value, len(given))
	for i, x := range given {
		row[i] = fromGo(x, t.columns[i].Type)
	}
	return row
}

// PrepareRows fills an empty table with n read-only rows, which must come in the order of its
// clustered index. They are not captured.
func (db *Database) PrepareRows(name string, n int, row func(i int) []any) {
	db.Server.locked(func() {
		t := db.mustTable(parseName(name))
		rows := pack(t, n)
		defer rows.seal()
		for i := range n {
			rows.add(stored(t, row(i)))
		}
	})
}

// Prepare adds n changes to the change table of a captured table, and leaves the table itself
// alone. An operation is 'c' or 'd'. Clean-up does not remove these changes.
func (db *Database) Prepare(name string, n, perTransaction int, change func(i int) (op byte, row []any)) {
	db.Server.locked(func() {
		t := db.mustTable(parseName(name))
		changeTable, mapping := db.tableByID(db.instancesOf(t.id)[0].id), db.mustTable(timeMapping)
		changes, entries := pack(changeTable, n), pack(mapping, n/perTransaction+1)
		defer changes.seal()
		defer entries.seal()
		mask := sqlval.FromBytes(slices.Repeat([]byte{0xFF}, (len(t.columns)+7)/8))
		for first := 0; first < n; first += perTransaction {
			size := min(perTransaction, n-first)
			commit := lsnOf(db.lastRecord + uint64(size) + 1)
			entries.add(mappingRow(mapping, logEntry{commit, db.Server.now(), db.Server.now(), []write{{seq: lsnOf(db.lastRecord + 1)}}}))
			for i := range size {
				op, given := change(first + i)
				row := changeRow(commit, db.nextLSN(), map[byte]int64{'c': opInsert, 'd': opDelete}[op], mask, stored(t, given), i+1)
				changes.add(row[:len(changeTable.columns)])
			}
			db.nextLSN()
		}
	})
}
