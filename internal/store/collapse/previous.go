package collapse

import (
	"bytes"
	"context"
	"slices"
	"strconv"
	"strings"

	ch "github.com/ClickHouse/clickhouse-go/v2"

	"github.com/apdex-stream/apdex-stream/internal/change"
	"github.com/apdex-stream/apdex-stream/internal/rawjson"
	"github.com/apdex-stream/apdex-stream/internal/store/clickhouse"
	"github.com/apdex-stream/apdex-stream/internal/store/columnar"
)

// Previous is what a key held before a change, as far as the tables still tell.
type Previous struct {
	// Row is a JSON object with every column, or nil. Version is no lower than its own.
	Row     []byte
	Version change.Version
	// Known says that the key has been stored or settled. Passed says that the change, or a later one, has.
	Known, Passed bool
}

// Previous looks up the key and the version of each of a batch's -1 rows.
func (t *Table) Previous(ctx context.Context, asks *Batch) ([]Previous, error) {
	runs := runsOf(asks) // A -1 row leaves nothing to a DEFAULT, so they are one run.
	selected, tables, err := t.selection(runs, keyColumn)
	if err != nil {
		return nil, err
	}
	fields, aliases := runs[0].fields(t, keyColumn)
	for i, field := range fields {
		aliases[i] = field.Name + " AS " + clickhouse.Quote(aliases[i])
	}
	versioned, err := columnar.External("_asks", asks.Len(), append(fields, runs[0].versions()))
	if err != nil {
		return nil, err
	}
	var (
		n                          int64
		logged, version, live, top string
		known                      bool
	)
	found, query := make([]Previous, asks.Len()), t.render("previous", vars{"selected": selected, "aliases": strings.Join(aliases, ", "), "json": asJSON(t.Columns(), "")})
	return found, t.db.Each(t.with(ctx, printing, ch.WithExternalTable(append(tables, versioned)...)), query, []any{&n, &logged, &version, &live, &top, &known}, func() {
		p := Previous{Known: known, Passed: change.Version(top) >= asks.order[n].version}
		switch {
		case live != "" && !p.Passed: // The log may hold a stale replay, where the table cannot.
			p.Row, p.Version = []byte(live), change.Version(top)
		case logged != "":
			p.Row, p.Version = []byte(logged), change.Version(version)
		case live != "":
			p.Row = []byte(live)
		}
		found[n] = p
	})
}

// Digests returns a number for each row, in no particular order. Equal keys have equal numbers.
func (b *Batch) Digests() (digests []uint64) {
	for _, r := range runsOf(b) {
		digests = append(digests, r.digests(b.table)...)
	}
	return digests
}

// KeyDigest returns the same text for rows whose key columns would be stored alike.
func (t *Table) KeyDigest(row []byte) string {
	parts := make([]string, len(t.columns))
	var fields rawjson.Fields
	for fields.Reset(row); fields.Next(); {
		i, ok := t.byName[string(fields.Key())]
		if !ok || !t.columns[i].InKey {
			continue
		}
		value, digest := t.columns[i].New(1), make([]uint64, 1)
		if value.Append(fields.Value()) == nil {
			t.columns[i].Digest(value, digest)
		}
		parts[i] = string(fields.Value()) // Some types have no digest.
		if digest[0] != 0 {
			parts[i] = strconv.FormatUint(digest[0], 16)
		}
	}
	return strings.Join(parts, ",")
}

// Filler returns a column of the key that is zero or empty in a row, as PostgreSQL leaves those that
// are outside a table's replica identity, or else "".
func (b *Batch) Filler(row []byte) string {
	var fields rawjson.Fields
	for fields.Reset(row); fields.Next(); {
		if i, ok := b.table.byName[string(fields.Key())]; ok && b.table.columns[i].InKey && Blank(fields.Value()) {
			return b.table.columns[i].Name
		}
	}
	return ""
}

// Blank reports whether a value is one that Debezium puts in place of a column that it was not sent.
func Blank(value rawjson.Value) bool {
	text := bytes.TrimPrefix(bytes.Trim(value, `"`), []byte("1970-01-01"))
	return len(bytes.Trim(text, "0.-:+TZ []{}")) == 0 || slices.Contains([]string{"null", "false", "AA=="}, string(text))
}

// Same reports whether a column would store two values alike. It is true where that cannot be told.
func (t *Table) Same(name string, a, b rawjson.Value) bool {
	i, ok := t.byName[name]
	if !ok {
		return true
	}
	values, digests := t.columns[i].New(2), make([]uint64, 2)
	if values.Append(a) != nil || values.Append(b) != nil {
		return true
	}
	t.columns[i].Digest(values, digests)
	return digests[0] == digests[1]
}
