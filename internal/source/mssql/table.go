package mssql

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/apdex-stream/apdex-stream/internal/change"
)

// ErrNoTable is a table that does not exist, or that the login may not see.
var ErrNoTable = errors.New("no such table, or the login has no rights on it")

// Column is a column of a table.
type Column struct {
	ID   int64
	Name string
	// Type is the system type's name in lower case, such as numeric or nvarchar.
	Type string
	// Length is in bytes, and -1 for the max types.
	Length, Precision, Scale int
	Nullable, Computed       bool
	Collation                string
}

// KeyColumn is a column of an index.
type KeyColumn struct {
	Column
	Descending bool
}

// Table is a table as it was when described.
type Table struct {
	Name     Name
	ID       int64
	Modified time.Time
	Columns  []Column
	// Key identifies a row: the primary key, or else the first unique index. It is empty without either.
	Key []KeyColumn
	// Unique are all its unique indexes.
	Unique [][]KeyColumn
	// Order is the cheapest unique order to scan in: the clustered index if unique, or else Key.
	Order []KeyColumn
}

// Find returns the name, id and time of last change of the first of the named tables that exists.
func Find(ctx context.Context, q Querier, names ...Name) (Table, error) {
	var t Table
	for _, name := range names {
		found, err := one(ctx, q, "table", []any{name.Quoted()}, &t.ID, &t.Name.Schema, &t.Name.Table, &t.Modified)
		if err != nil || found {
			return t, err
		}
	}
	return t, fmt.Errorf("%s: %w", names[len(names)-1], ErrNoTable)
}

// Resolve describes the table that holds the named one's rows: itself, or its X1 twin.
func Resolve(ctx context.Context, q Querier, name Name) (Table, error) {
	return Describe(ctx, q, name.Candidates()...)
}

// Describe reads the columns and keys of the first of the named tables that exists.
func Describe(ctx context.Context, q Querier, names ...Name) (Table, error) {
	t, err := Find(ctx, q, names...)
	if err != nil {
		return Table{}, err
	}
	if t.Columns, err = columns(ctx, q, t.ID); err != nil {
		return Table{}, err
	}
	var (
		index, column, first int64
		primary, descending  bool
		keys                 = map[int64][]KeyColumn{}
	)
	err = each(ctx, q, "unique_indexes", []any{t.ID}, []any{&index, &primary, &column, &descending}, func() {
		if i := slices.IndexFunc(t.Columns, func(c Column) bool { return c.ID == column }); i >= 0 {
			keys[index] = append(keys[index], KeyColumn{t.Columns[i], descending})
		}
		if first == 0 || primary {
			first = index
		}
	})
	for _, index := range slices.Sorted(maps.Keys(keys)) {
		t.Unique = append(t.Unique, keys[index])
	}
	const clustered = 1
	t.Key, t.Order = keys[first], keys[clustered]
	if t.Order == nil {
		t.Order = t.Key
	}
	return t, err
}

func columns(ctx context.Context, q Querier, table int64) (all []Column, err error) {
	var (
		c               Column
		kind, collation sql.NullString
	)
	dest := []any{&c.ID, &c.Name, &kind, &c.Length, &c.Precision, &c.Scale, &c.Nullable, &c.Computed, &collation}
	err = each(ctx, q, "columns", []any{table}, dest, func() {
		c.Type, c.Collation = strings.ToLower(kind.String), collation.String
		all = append(all, c)
	})
	return all, err
}

// Column finds a column, whatever its letter case.
func (t Table) Column(name string) (Column, bool) {
	i := slices.IndexFunc(t.Columns, func(c Column) bool { return strings.EqualFold(c.Name, name) })
	if i < 0 {
		return Column{}, false
	}
	return t.Columns[i], true
}

// ColumnNames lists the columns for a message.
func (t Table) ColumnNames() string {
	names := make([]string, len(t.Columns))
	for i, c := range t.Columns {
		names[i] = c.Name
	}
	return strings.Join(names, ", ")
}

// EstimateRows returns the server's own count of a table's rows, without reading them.
func EstimateRows(ctx context.Context, q Querier, t Table) (uint64, error) {
	var rows sql.Null[uint64]
	_, err := one(ctx, q, "row_count", []any{t.ID}, &rows)
	return rows.V, err
}

// Name is a table's name, unquoted.
type Name struct{ Schema, Table string }

const namePart = `(\[(?:[^\]]|\]\])+\]|[^.\[\]]+)`

var twoPartName = regexp.MustCompile(`^(?:` + namePart + `\.)?` + namePart + `$`)

// ParseName reads table, schema.table or [schema].[table]. The schema is dbo when not given.
func ParseName(text string) (Name, error) {
	parts := twoPartName.FindStringSubmatch(strings.TrimSpace(text))
	if parts == nil {
		return Name{}, fmt.Errorf("%q is not a table name: write schema.table, with [brackets] around a part that has a dot", text)
	}
	if parts[1] == "" {
		parts[1] = "dbo"
	}
	return Name{Schema: unquote(parts[1]), Table: unquote(parts[2])}, nil
}

func unquote(part string) string {
	if part[0] != '[' {
		return part
	}
	return strings.ReplaceAll(part[1:len(part)-1], "]]", "]")
}

// Quote returns an identifier in brackets.
func Quote(identifier string) string { return "[" + strings.ReplaceAll(identifier, "]", "]]") + "]" }

// Literal returns text as a Unicode string constant.
func Literal(text string) string { return "N'" + strings.ReplaceAll(text, "'", "''") + "'" }

// Quoted returns the name as a statement needs it.
func (n Name) Quoted() string { return Quote(n.Schema) + "." + Quote(n.Table) }

func (n Name) String() string { return n.Schema + "." + n.Table }

// Candidates returns the tables that may hold n's rows, the likeliest first. When an extension
// changes one of 1C's tables, whose names begin with an underscore, the rows move to a twin with
// the suffix X1, and move back when the extension is removed.
func (n Name) Candidates() []Name {
	if !strings.HasPrefix(n.Table, "_") {
		return []Name{n}
	}
	base := change.WithoutTwin(n.Table)
	return []Name{{n.Schema, base + change.TwinSuffix}, {n.Schema, base}}
}

// Same reports whether two names stand for the same rows.
func (n Name) Same(other Name) bool { return change.SameTable(n.String(), other.String()) }
