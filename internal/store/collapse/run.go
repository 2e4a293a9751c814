package collapse

import (
	"bytes"
	"iter"
	"slices"
	"strconv"
	"strings"

	"github.com/ClickHouse/clickhouse-go/v2/ext"

	"github.com/apdex-stream/apdex-stream/internal/change"
	"github.com/apdex-stream/apdex-stream/internal/store/clickhouse"
	"github.com/apdex-stream/apdex-stream/internal/store/columnar"
)

// run is the blocks, of any number of batches, that omit the same columns. It is sent as one table.
type run struct {
	name   string
	blocks []*block
	rows   int
	// fresh marks the rows that take the shortcut. It is nil until they have been looked for.
	fresh     []bool
	freshRows int
}

func runsOf(batches ...*Batch) (runs []*run) {
	for _, b := range batches {
		for _, k := range b.blocks {
			if len(k.inserts) == 0 {
				continue
			}
			at := slices.IndexFunc(runs, func(r *run) bool { return bytes.Equal(r.blocks[0].omitted, k.omitted) })
			if at < 0 {
				at, runs = len(runs), append(runs, &run{name: "_batch" + strconv.Itoa(len(runs))})
			}
			runs[at].blocks = append(runs[at].blocks, k)
			runs[at].rows += len(k.inserts)
		}
	}
	return runs
}

func oldest(runs []*run) change.Version {
	lowest := runs[0].blocks[0].oldest
	for _, r := range runs {
		for _, k := range r.blocks {
			lowest = min(lowest, k.oldest)
		}
	}
	return lowest
}

func (r *run) complete() bool     { return !slices.Contains(r.blocks[0].omitted, 1) }
func (r *run) isFresh(n int) bool { return r.freshRows > 0 && r.fresh[n] }

// place is a row of a block.
type place struct {
	*block
	row int
}

func (r *run) all() iter.Seq2[int, place] {
	return func(yield func(int, place) bool) {
		n := 0
		for _, k := range r.blocks {
			for row := range k.inserts {
				if !yield(n, place{k, row}) {
					return
				}
				n++
			}
		}
	}
}

// digests returns a number for each row, the same for equal keys. A column that is in the key only
// within an expression is left out, since different values of it can give one key.
func (r *run) digests(t *Table) []uint64 {
	digests := make([]uint64, r.rows)
	rest := digests
	for _, k := range r.blocks {
		for i, c := range t.columns {
			if c.bare {
				c.Digest(k.columns[i], rest[:len(k.inserts)])
			}
		}
		rest = rest[len(k.inserts):]
	}
	return digests
}

func (r *run) field(name string, typ columnar.Type, of func(*block) columnar.Column) columnar.Field {
	field := columnar.Field{Name: name, Type: typ}
	for _, k := range r.blocks {
		field.Parts = append(field.Parts, of(k))
	}
	return field
}

func (r *run) versions() columnar.Field {
	return r.field("_version", versionType, func(k *block) columnar.Column { return k.version })
}

// fields returns the wanted columns under plain names, and their names in the table.
func (r *run) fields(t *Table, wanted func(column) bool) (fields []columnar.Field, names []string) {
	for i, c := range t.columns {
		if r.blocks[0].omitted[i] == 0 && wanted(c) {
			fields = append(fields, r.field("_c"+strconv.Itoa(i), c.Type, func(k *block) columnar.Column { return k.columns[i] }))
			names = append(names, c.Name)
		}
	}
	return fields, names
}

// external returns the table that a statement reads: the keys, or if some rows are fresh the wanted columns.
func (r *run) external(t *Table, wanted func(column) bool) (*ext.Table, error) {
	if r.freshRows == 0 {
		fields, _ := r.fields(t, keyColumn)
		return columnar.External(r.name, r.rows, fields)
	}
	fields, _ := r.fields(t, wanted)
	return columnar.External(r.name, r.rows, append(fields, columnar.Flags("_fresh", r.fresh)))
}

// query selects from that table the wanted columns of the fresh rows, or of the others.
func (r *run) query(t *Table, wanted func(column) bool, fresh bool) string {
	fields, names := r.fields(t, wanted)
	for i, field := range fields {
		names[i] = field.Name + " AS " + clickhouse.Quote(names[i])
	}
	query := "SELECT " + strings.Join(names, ", ") + " FROM " + r.name
	if r.freshRows > 0 && r.freshRows < r.rows {
		query += " WHERE _fresh = " + strconv.FormatBool(fresh)
	}
	return query
}
