package discover

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
)

type tableKind uint8

const (
	infoRegister tableKind = iota
	catalog
	tabularSection
)

var (
	// Leaves out the NG tables of a restructuring, and a register's change and totals tables.
	tableName = regexp.MustCompile(`(?i)^((_InfoRg\d+|_Reference\d+)(_VT\d+)?)(X1)?$`)
	fieldName = regexp.MustCompile(`(?i)^(_Fld\d+)(RRef)?$`)
	lineName  = regexp.MustCompile(`(?i)^_LineNo\d+$`)
)

// column is a column of a table, with what the metadata says of it.
type column struct {
	name, sqlType string
	id, object    string
}

// table is the storage of one metadata object.
type table struct {
	schema string
	// name has no X1 suffix; extended says that the twin exists, and columns are then the twin's.
	name     string
	extended bool
	kind     tableKind
	// owner is a tabular section's catalog.
	owner      string
	columns    []column
	id, object string
}

// label is how a candidate is shown to the user.
func (t *table) label() string {
	if t.object == "" {
		return t.name
	}
	return fmt.Sprintf("%s (%s)", t.name, t.object)
}

// fields returns the columns that hold the object's own fields, without data separators.
func (t *table) fields() []column {
	return slices.DeleteFunc(slices.Clone(t.columns), func(c column) bool {
		return !fieldName.MatchString(c.name) || c.sqlType == "numeric(7,0)"
	})
}

// columnRow is one row of columns.sql.
type columnRow struct {
	schema, table, column, typeName string
	length, precision, scale        int
}

// sqlType spells the type as known.go does. Old platforms made datetime columns, and the
// precision of datetime2 depends on the version, so neither tells tables apart.
func (r columnRow) sqlType() string {
	switch r.typeName {
	case "numeric", "decimal":
		return fmt.Sprintf("numeric(%d,%d)", r.precision, r.scale)
	case "nvarchar", "nchar":
		if r.length < 0 {
			return "nvarchar(max)"
		}
		return fmt.Sprintf("nvarchar(%d)", r.length/2)
	case "binary":
		return fmt.Sprintf("binary(%d)", r.length)
	case "datetime":
		return "datetime2"
	}
	return r.typeName
}

// groupTables turns column rows into tables. Where an extension has made an X1 twin, the rows are
// there, so its columns count.
func groupTables(rows []columnRow) []*table {
	var tables []*table
	byName := map[string]*table{}
	for _, row := range rows {
		parts := tableName.FindStringSubmatch(row.table)
		if parts == nil {
			continue
		}
		key := strings.ToLower(row.schema + "." + parts[1])
		t := byName[key]
		if t == nil {
			t = &table{schema: row.schema, name: parts[1], kind: catalog}
			if parts[3] != "" {
				t.kind, t.owner = tabularSection, parts[2]
			} else if strings.HasPrefix(strings.ToLower(t.name), "_inforg") {
				t.kind = infoRegister
			}
			byName[key] = t
			tables = append(tables, t)
		}
		twin := parts[4] != ""
		if twin && !t.extended {
			t.extended, t.columns = true, nil
		}
		if twin == t.extended {
			t.columns = append(t.columns, column{name: row.column, sqlType: row.sqlType()})
		}
	}
	return tables
}

// identify gives the table and its columns their UUIDs.
func (t *table) identify(ids dbNames) {
	t.id = ids[strings.ToLower(strings.TrimPrefix(t.name, t.owner))]
	for i, c := range t.columns {
		if parts := fieldName.FindStringSubmatch(c.name); parts != nil {
			t.columns[i].id = ids[strings.ToLower(parts[1])]
		}
	}
}

// describe gives the table and its columns their names in 1C.
func (t *table) describe(names map[string]string) {
	t.object = names[t.id]
	for i, c := range t.columns {
		t.columns[i].object = names[c.id]
	}
}
