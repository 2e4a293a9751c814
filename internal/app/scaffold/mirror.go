package scaffold

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/apdex-stream/apdex-stream/internal/source/mssql"
	"github.com/apdex-stream/apdex-stream/internal/store/clickhouse"
)

// MirrorName returns the name of the ClickHouse table that an ordinary table is kept in.
func (p Project) MirrorName() string { return strings.ReplaceAll(p.Domain, "-", "_") }

// MirrorPath returns the path of that table's definition.
func (p Project) MirrorPath() string { return "clickhouse/" + p.Domain + ".sql" }

// MirrorSource returns the ordinary table as a pipeline file names it.
func (p Project) MirrorSource() string {
	if name := p.Mirror.Name; !strings.ContainsAny(name.Schema+name.Table, ".[]") {
		return name.String()
	}
	return p.Mirror.Name.Quoted()
}

// MirrorDDL returns a table that holds every value of the source's, sorted by the source's key.
func (p Project) MirrorDDL() (string, error) {
	t := p.Mirror
	if len(t.Key) == 0 {
		return "", fmt.Errorf("%s has no primary key or unique index, so nothing tells its rows apart: add one", t.Name)
	}
	var columns, key []string
	sign, settings := "sign", "fsync_after_insert = 1, fsync_part_directory = 1"
	for _, c := range t.Columns {
		if !c.Computed {
			columns = append(columns, "    "+clickhouse.Quote(c.Name)+" "+storedType(c))
		}
	}
	for slices.ContainsFunc(t.Columns, func(c mssql.Column) bool { return strings.EqualFold(c.Name, sign) }) {
		sign = "row_" + sign
	}
	for _, c := range t.Key {
		if c.Computed {
			return "", fmt.Errorf("the key of %s has the computed column %s, which CDC does not record: give it a primary key of ordinary columns", t.Name, c.Name)
		}
		key = append(key, clickhouse.Quote(c.Name))
	}
	if slices.ContainsFunc(t.Key, func(c mssql.KeyColumn) bool { return c.Nullable }) {
		settings += ", allow_nullable_key = 1"
	}
	return fmt.Sprintf("CREATE TABLE IF NOT EXISTS %s\n(\n%s,\n    %s Int8\n)\nENGINE = CollapsingMergeTree(%[3]s)\nORDER BY (%s)\nSETTINGS %s\n",
		clickhouse.Quote(p.MirrorName()), strings.Join(columns, ",\n"), sign, strings.Join(key, ", "), settings), nil
}

// storedType is String for text, for a time of day, and for bytes, which come in base64.
func storedType(c mssql.Column) string {
	stored := cmp.Or(map[string]string{
		"bit": "Bool", "tinyint": "UInt8", "smallint": "Int16", "int": "Int32", "bigint": "Int64", "real": "Float32", "float": "Float64",
		"uniqueidentifier": "UUID", "date": "Date32",
	}[c.Type], "String")
	switch {
	case c.Kind() == mssql.Decimal:
		stored = fmt.Sprintf("Decimal(%d, %d)", c.Precision, c.Scale)
	case c.Kind() == mssql.Time && c.Type != "date" && c.Type != "time":
		stored = fmt.Sprintf("DateTime64(%d, 'UTC')", c.Scale)
	}
	if c.Nullable {
		return "Nullable(" + stored + ")"
	}
	return stored
}
