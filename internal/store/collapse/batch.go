package collapse

import (
	"bytes"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/apdex-stream/apdex-stream/internal/change"
	"github.com/apdex-stream/apdex-stream/internal/rawjson"
	"github.com/apdex-stream/apdex-stream/internal/store/columnar"
)

// Row is one change of one key.
type Row struct {
	// JSON is an object in the table's column names. A -1 row needs only those of the key.
	JSON    []byte
	Sign    int
	Version change.Version
	// Time is when the change happened by the source's clock, or zero.
	Time time.Time
	// Facts are what its event says of its values.
	Facts change.Facts
}

// Batch is rows encoded for one Table. It is not safe for concurrent use.
type Batch struct {
	table  *Table
	blocks []*block
	rows   int
	// expected is how many rows the first block has room for.
	expected int

	row rawjson.Members
	// places has the column of each of row's members, or -1, while that has this layout.
	places  []int
	layout  int
	values  []rawjson.Value
	omitted []byte
	// order lists the rows as they were added, until Detach.
	order []added
}

type added struct {
	block   *block
	version change.Version
}

// block holds the rows that leave the same columns to their DEFAULT, which only the server can compute.
type block struct {
	omitted             []byte // 1 for each such column
	columns             []columnar.Column
	sign, version, time columnar.Column
	oldest              change.Version
	inserts, snapshots  []bool // for each row
}

var (
	signType    = mustParse("Int8")
	versionType = mustParse("String")
	timeType    = mustParse("DateTime64(3, 'UTC')")
)

func mustParse(declared string) columnar.Type {
	t, err := columnar.ParseType(declared)
	if err != nil {
		panic(err)
	}
	return t
}

// NewBatch returns an empty batch.
func (t *Table) NewBatch() *Batch {
	return &Batch{table: t, values: make([]rawjson.Value, len(t.columns)), omitted: make([]byte, len(t.columns))}
}

// Expect says about how many rows will be added, before the first is.
func (b *Batch) Expect(rows int) { b.expected, b.order = rows, make([]added, 0, rows) }

// Detach drops the batch's references into the last row's JSON, which would keep its whole buffer.
func (b *Batch) Detach() {
	clear(b.values)
	b.row, b.layout, b.order = rawjson.Members{}, 0, nil
}

// Bytes is about how much memory the batch holds.
func (b *Batch) Bytes() (n int) {
	for _, k := range b.blocks {
		for _, c := range slices.Concat(k.columns, []columnar.Column{k.sign, k.version, k.time}) {
			n += c.Bytes()
		}
	}
	return n
}

// Oldest returns a version that no row is below. The batch must have rows.
func (b *Batch) Oldest() change.Version { return oldest(runsOf(b)) }

// Computes reports whether some row leaves a column to a DEFAULT that calls a function, as now() is.
func (b *Batch) Computes(name string) bool {
	i := b.table.byName[name]
	return strings.Contains(b.table.columns[i].Default, "(") && slices.ContainsFunc(b.blocks, func(k *block) bool { return k.omitted[i] != 0 })
}

// Len returns the number of rows added.
func (b *Batch) Len() int { return b.rows }

// Add appends a row, or says which of its values the table cannot hold exactly and leaves the batch as it was.
func (b *Batch) Add(row Row) error {
	if row.Sign != 1 && row.Sign != -1 || row.Version == "" {
		return fmt.Errorf("the row needs a version and a sign of 1 or -1, and has %q and %d", row.Version, row.Sign)
	}
	insert := row.Sign == 1
	if err := b.read(row.JSON, insert); err != nil {
		return err
	}
	k := b.block()
	for i, v := range b.values {
		if k.omitted[i] != 0 {
			continue
		}
		c, err := &b.table.columns[i], errUnavailable
		if !change.Unavailable(v) {
			err = c.appendValue(k.columns[i], v, row.Facts)
		}
		if err == nil {
			continue
		}
		if insert || c.InKey {
			k.undo(i)
			return fmt.Errorf("column %s %s of %s: %s %w", c.Name, c.Declared, b.table.Name, v.Excerpt(), err)
		}
		// A cancel is copied from the stored row, so the rest of a before image is only for the record.
		k.columns[i].Truncate(len(k.inserts))
		k.columns[i].AppendZero()
	}
	var millis int64
	if !row.Time.IsZero() {
		millis = row.Time.UnixMilli()
	}
	columnar.AppendInt(k.time, millis)
	columnar.AppendString(k.version, row.Version)
	if len(k.inserts) == 0 || row.Version < k.oldest {
		k.oldest = row.Version
	}
	columnar.AppendInt(k.sign, int64(row.Sign))
	k.inserts, k.snapshots = append(k.inserts, insert), append(k.snapshots, row.Version.FromSnapshot())
	b.order = append(b.order, added{k, row.Version})
	b.rows++
	return nil
}

// RemoveLast takes back the row that was added last.
func (b *Batch) RemoveLast() {
	k := b.order[b.rows-1].block
	rows := len(k.inserts) - 1
	k.inserts, k.snapshots = k.inserts[:rows], k.snapshots[:rows]
	k.undo(len(k.columns) - 1)
	for _, c := range []columnar.Column{k.sign, k.version, k.time} {
		c.Truncate(rows)
	}
	b.rows--
	b.order = b.order[:b.rows]
}

// read finds each column's value, and the columns that are left to their DEFAULT.
func (b *Batch) read(object []byte, insert bool) error {
	t := b.table
	if err := b.row.Read(object); err != nil {
		return fmt.Errorf("the row is not a JSON object: %w", err)
	}
	if b.layout != b.row.Layout {
		clear(b.values)
		b.layout, b.places = b.row.Layout, b.places[:0]
		for _, name := range b.row.Names {
			i, known := t.byName[string(name)]
			if !known {
				i = -1
			}
			b.places = append(b.places, i)
		}
	}
	for place, i := range b.places {
		if i >= 0 {
			b.values[i] = b.row.Values[place]
		} else if insert {
			return fmt.Errorf("the table %s has no column %q to set, only %s; add the column, or remove the field in a mutation",
				t.Name, b.row.Names[place], strings.Join(t.Columns(), ", "))
		}
	}
	clear(b.omitted)
	for i, v := range b.values {
		switch c := &t.columns[i]; {
		case v != nil:
		case c.InKey:
			return fmt.Errorf("the row has no %q, which is in the key of %s", c.Name, t.Name)
		case !insert || c.Default == "NULL":
		case c.Default == "":
			return fmt.Errorf("the row has no %q, and that column of %s has no DEFAULT; set the field in a mutation, "+
				"or give the column a DEFAULT", c.Name, t.Name)
		default:
			b.omitted[i] = 1
		}
	}
	return nil
}

func (b *Batch) block() *block {
	for _, k := range b.blocks {
		if bytes.Equal(k.omitted, b.omitted) {
			return k
		}
	}
	room := b.expected
	b.expected = 0
	k := &block{omitted: bytes.Clone(b.omitted), sign: signType.New(room), version: versionType.New(room), time: timeType.New(room)}
	for _, c := range b.table.columns {
		k.columns = append(k.columns, c.New(room))
	}
	b.blocks = append(b.blocks, k)
	return k
}

// undo removes the current row from the columns up to the one that refused it.
func (k *block) undo(last int) {
	for i, c := range k.columns[:last+1] {
		if k.omitted[i] == 0 {
			c.Truncate(len(k.inserts))
		}
	}
}

var errUnavailable = errors.New("stands for a large value that Debezium did not send; have the connector read it again " +
	"with its ReselectColumnsPostProcessor, or on PostgreSQL set REPLICA IDENTITY FULL")
