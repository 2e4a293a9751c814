package feed

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/apdex-stream/apdex-stream/internal/source/mssql"
	"github.com/apdex-stream/apdex-stream/internal/store/clickhouse"
	"github.com/apdex-stream/apdex-stream/internal/store/collapse"
)

// Destination is where in ClickHouse a pipeline's rows go. It is zero for any other output.
type Destination struct {
	Pipeline, Domain string
	// Table is the user's own table, when rows reach it with no declared mapping. If it is Shared,
	// others may write it too.
	Table  string
	Shared bool
	// Stored names the ClickHouse table of each source table that has one, by TableKey.
	Stored map[string]string
	Script collapse.Script
}

// Target tells apart the sets of rows that pipelines keep equal to a source.
func (d Destination) Target() string {
	switch {
	case d.Domain != "":
		return "domain " + d.Domain
	case d.Table != "":
		return "table " + d.Table
	}
	return ""
}

// Name is the domain, or what stands for it in a pipeline that has none.
func (d Destination) Name() string { return cmp.Or(d.Domain, d.Pipeline) }

// Validate refuses two source tables that would each remove the other's rows when they heal a gap.
func (d Destination) Validate(tables []mssql.Name) error {
	fed := map[string]mssql.Name{}
	for _, name := range tables {
		stored := d.Stored[TableKey(name)]
		if first, taken := fed[stored]; taken && stored != "" && !d.Shared && (d.Table != "" || first.Schema != name.Schema) {
			return fmt.Errorf("%s and %s both lead to the table %s, where each would remove the other's rows: list one of them in `tables`", first, name, stored)
		}
		fed[stored] = name
	}
	return nil
}

// Needs is what a pipeline takes from a source table beyond the columns that it declares.
type Needs struct {
	Script collapse.Script
	// Own is nil unless rows go to a table of the user's.
	Own *collapse.Table
}

// Needs reads the definition of the user's own table, if there is one.
func (d Destination) Needs(ctx context.Context, db *clickhouse.DB) (needs Needs, err error) {
	needs.Script = d.Script
	if d.Table != "" {
		needs.Own, err = collapse.Inspect(ctx, db, d.Table)
	}
	return needs, err
}

// storedAs returns the own table's column that is named like a source column, or "".
func (n Needs) storedAs(column string) string {
	if n.Own != nil {
		for _, name := range n.Own.Columns() {
			if collapse.SameColumn(name, column) {
				return name
			}
		}
	}
	return ""
}

// Columns returns the source's columns that would be stored as NULL, unseen, if capture left them out.
func (n Needs) Columns(source mssql.Table) (columns []string) {
	for _, c := range source.Columns {
		if !c.Computed && (n.storedAs(c.Name) != "" || n.Script.Mentions(c.Name)) {
			columns = append(columns, c.Name)
		}
	}
	return columns
}

// With returns the declared columns of a table, and then the others that are needed.
func (n Needs) With(declared []string, source mssql.Table) []string {
	return slices.Concat(declared, slices.DeleteFunc(n.Columns(source), func(c string) bool {
		return slices.ContainsFunc(declared, func(d string) bool { return strings.EqualFold(c, d) })
	}))
}

// Check refuses an own table that cannot be kept equal to the source table.
func (n Needs) Check(source mssql.Table) error {
	if n.Own == nil {
		return nil
	}
	described := collapse.Source{Name: source.Name.String()}
	for _, c := range source.Columns {
		described.Columns = append(described.Columns, c.Name)
		if stored := n.storedAs(c.Name); c.Computed && n.Own.DefaultsToNull(stored) && !n.Script.Mentions(c.Name) {
			return fmt.Errorf("%w %s: its column %s would always be NULL, since %s computes it and CDC does not record that; "+
				"give it the same expression as its DEFAULT", collapse.ErrUnsuitable, n.Own.Name, stored, source.Name)
		}
	}
	for _, key := range slices.Concat([][]mssql.KeyColumn{source.Key}, source.Unique) {
		if len(key) > 0 {
			described.Keys = append(described.Keys, KeyNames(key))
		}
	}
	return n.Own.Identifies(described, n.Script)
}

// KeyNames returns the names of a key's columns.
func KeyNames(columns []mssql.KeyColumn) (names []string) {
	for _, c := range columns {
		names = append(names, c.Name)
	}
	return names
}

// TableKey returns the name under which a table's state is kept.
func TableKey(name mssql.Name) string { return strings.ToLower(name.String()) }

// ErrCannotSweep is the answer of a pipeline whose output has no way to remove rows.
var ErrCannotSweep = errors.New("the output cannot remove rows")
