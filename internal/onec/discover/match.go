package discover

import (
	"fmt"
	"slices"
	"strings"
)

// Method is the evidence on which a table was chosen.
type Method string

// The methods, in the order in which they are tried.
const (
	ByChoice Method = "your choice"
	ByName   Method = "its name"
	ByUUID   Method = "its UUID"
	ByShape  Method = "its columns"
)

// AmbiguousError says that several tables fit equally well, or that only look-alikes exist.
type AmbiguousError struct {
	// What is the object sought, in words, and Flag the option of init that settles it.
	What, Flag string
	Candidates []string
}

func (e *AmbiguousError) Error() string {
	return fmt.Sprintf("cannot tell which table is the %s. The candidates are:\n  %s\n"+
		"In 1C, ПолучитьСтруктуруХраненияБазыДанных() (GetDBStorageStructureInfo) shows which it is; name it with %s",
		e.What, strings.Join(e.Candidates, "\n  "), e.Flag)
}

// find returns the object's table, or nil when nothing resembles it.
func (o object) find(tables []*table, choice, flag string) (*Table, error) {
	if choice != "" {
		parts := tableName.FindStringSubmatch(choice[strings.LastIndexByte(choice, '.')+1:])
		chosen := o.filter(tables, func(t *table) bool { return parts != nil && strings.EqualFold(t.name, parts[1]) })
		if len(chosen) == 0 {
			return nil, fmt.Errorf("%s %s: the database has no such table that could be the %s", flag, choice, o.title)
		}
		return o.bind(chosen[0], ByChoice)
	}
	for _, step := range []struct {
		method Method
		fits   func(*table) bool
	}{
		{ByName, func(t *table) bool { return o.named(t.object) }},
		{ByUUID, func(t *table) bool { return o.has(t.id) && !t.retired() && o.complete(t) }},
		{ByShape, func(t *table) bool { return !t.retired() && o.shaped(t) == len(o.fields) }},
	} {
		switch found := o.filter(tables, step.fits); len(found) {
		case 0:
		case 1:
			return o.bind(found[0], step.method)
		default:
			return nil, o.ambiguous(found, flag)
		}
	}
	alike := o.filter(tables, func(t *table) bool { return o.has(t.id) || o.shaped(t) >= max(len(o.fields)-1, 5) })
	if len(alike) > 0 {
		return nil, o.ambiguous(alike, flag)
	}
	return nil, nil
}

// retired follows 1C's convention for objects that are kept only until their data has moved.
func (t *table) retired() bool {
	return strings.HasPrefix(t.object, "Удалить") || strings.HasPrefix(t.object, "Delete")
}

func (o object) filter(tables []*table, keep func(*table) bool) []*table {
	return slices.DeleteFunc(slices.Clone(tables), func(t *table) bool { return t.kind != o.kind || !keep(t) })
}

func (o object) ambiguous(tables []*table, flag string) error {
	e := &AmbiguousError{What: o.title, Flag: flag}
	for _, t := range tables {
		e.Candidates = append(e.Candidates, fmt.Sprintf("%s, %d fields", t.label(), len(t.fields())))
	}
	return e
}

// shaped counts the table's leading fields that have the standard types in the standard order.
func (o object) shaped(t *table) int {
	columns, n := t.fields(), 0
	for n < len(columns) && n < len(o.fields) && columns[n].sqlType == o.fields[n].sqlType {
		n++
	}
	return n
}

// complete reports whether the table has every column that the product reads.
func (o object) complete(t *table) bool {
	for i, f := range o.fields {
		if _, ok := o.column(t, i); f.key != "" && !ok {
			return false
		}
	}
	return true
}

// column finds field i by name, by UUID, and last by its place in a table of the standard shape.
func (o object) column(t *table, i int) (column, bool) {
	f, columns := o.fields[i], t.fields()
	at := slices.IndexFunc(columns, func(c column) bool { return f.named(c.object) })
	if at < 0 {
		at = slices.IndexFunc(columns, func(c column) bool { return f.has(c.id) })
	}
	if n := o.shaped(t); at < 0 && i < n && n >= len(o.fields)-1 && !o.claims(columns[i]) {
		at = i
	}
	if at < 0 {
		return column{}, false
	}
	return columns[at], true
}

// claims reports whether the metadata says that c is one of the standard fields.
func (o object) claims(c column) bool {
	return slices.ContainsFunc(o.fields, func(f field) bool { return f.named(c.object) || f.has(c.id) })
}

// bind maps the object's fields to the table's columns, and checks their types.
func (o object) bind(t *table, method Method) (*Table, error) {
	found := &Table{Schema: t.schema, Name: t.name, Extended: t.extended, Object: t.object, FoundBy: method, owner: t.owner}
	if at := slices.IndexFunc(t.columns, func(c column) bool { return lineName.MatchString(c.name) }); at >= 0 {
		found.Columns = append(found.Columns, Column{Key: "line", Name: t.columns[at].name, Field: "НомерСтроки"})
	}
	for i, f := range o.fields {
		if f.key == "" {
			continue
		}
		c, ok := o.column(t, i)
		switch {
		case ok && family(c.sqlType) == family(f.sqlType):
			found.Columns = append(found.Columns, f.bound(c))
		case !f.required:
		case ok:
			return nil, fmt.Errorf("%s is the %s, but its field %s (%s) is %s where %s is expected: "+
				"that is the layout of an old standard subsystems library; 2.4 or later is needed",
				t.label(), o.title, f.russian, c.name, c.sqlType, f.sqlType)
		default:
			return nil, fmt.Errorf("%s should be the %s, but has no field %s (%s): "+
				"run init with no connection for a template, and fill it in", t.label(), o.title, f.russian, f.english)
		}
	}
	return found, nil
}

func (f field) bound(c column) Column {
	if c.object == "" {
		c.object = f.russian
	}
	return Column{Key: f.key, Name: c.name, Field: c.object}
}

// family ignores the lengths that a site may have changed.
func family(sqlType string) string {
	if name, _, _ := strings.Cut(sqlType, "("); name != "binary" {
		return name
	}
	return sqlType
}
