package mssql

import (
	"context"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/apdex-stream/apdex-stream/internal/store/clickhouse"
)

// "The rows after key (a, b, c)" is usually written as one statement with ORs. Whether that seeks
// is up to the optimiser, and when it seeks on a alone, paging through a transaction of millions of
// rows is quadratic. So a page is read as a series of plain seeks, until it is full:
//
//	a = @a AND b = @b AND c > @c
//	a = @a AND b > @b
//	a > @a

// Key is a place in an index: Column.Format's text for each of its leading columns, nil for NULL.
// A key shorter than the index stands after all the rows that begin with it.
type Key []*string

// Condition compares a column with a value.
type Condition struct {
	Column Column
	// Operator is =, <, <=, > or >=. With a nil Value it is IS NULL or IS NOT NULL.
	Operator string
	Value    *string
}

// Page asks for the next rows of a table in the order of a unique index.
type Page struct {
	Table   Name
	Columns []Column
	Order   []KeyColumn
	// After is empty for the first page.
	After  Key
	Filter []Condition
	Limit  int
}

// Visitor takes a row's values, in a slice that is reused, and returns false to end the page early.
type Visitor func(values []any) (bool, error)

// VariantValue is a sql_variant, whose driver value alone does not tell a decimal from a binary.
type VariantValue struct {
	Type  string
	Value any
}

// Read visits the page's rows, and reports whether it saw the last one that there is. After an
// error the rows visited so far are only a part of the page.
func (p Page) Read(ctx context.Context, q Querier, visit Visitor) (last bool, err error) {
	return p.read(ctx, q, statement("rows"), 0, visit)
}

// read is Read for a statement that selects `extra` values of its own before the columns.
func (p Page) read(ctx context.Context, q Querier, template string, extra int, visit Visitor) (bool, error) {
	if len(p.Order) == 0 {
		return false, fmt.Errorf("%s has no primary key or unique index to be read by: add one", p.Table)
	}
	if len(p.After) > len(p.Order) {
		return false, fmt.Errorf("%s: the saved key does not fit the table's index", p.Table)
	}
	left := p.Limit
	for _, seek := range p.seeks() {
		text, args, err := p.render(template, left, slices.Concat(seek, p.Filter))
		if err == nil {
			left, err = p.run(ctx, q, text, args, extra, left, visit)
		}
		if err != nil {
			return false, fmt.Errorf("read %s: %w", p.Table, err)
		}
		if left == 0 {
			return false, nil
		}
	}
	return true, nil
}

// seeks returns the ranges that follow p.After, in index order. NULL sorts lowest.
func (p Page) seeks() (seeks [][]Condition) {
	if len(p.After) == 0 {
		return [][]Condition{nil}
	}
	var equal []Condition
	for i, value := range p.After {
		column := p.Order[i]
		add := func(operator string, value *string) {
			seeks = append(seeks, append(slices.Clone(equal), Condition{column.Column, operator, value}))
		}
		switch {
		case value == nil && !column.Descending:
			add("IS NOT NULL", nil)
		case value != nil && !column.Descending:
			add(">", value)
		case value != nil:
			if column.Nullable {
				add("IS NULL", nil)
			}
			add("<", value)
		}
		if value == nil {
			equal = append(equal, Condition{column.Column, "IS NULL", nil})
		} else {
			equal = append(equal, Condition{column.Column, "=", value})
		}
	}
	slices.Reverse(seeks)
	return seeks
}

func (p Page) render(template string, limit int, conditions []Condition) (string, []any, error) {
	var selected, types, where, order []string
	for _, c := range p.Columns {
		selected = append(selected, "c."+Quote(c.Name))
		if c.Kind() == Variant {
			types = append(types, "CAST(SQL_VARIANT_PROPERTY(c."+Quote(c.Name)+", 'BaseType') AS nvarchar(128))")
		}
	}
	args := []any{int64(limit)}
	for _, c := range conditions {
		term := "c." + Quote(c.Column.Name) + " " + c.Operator
		if c.Value != nil {
			expr, arg, err := c.Column.operand("@p"+strconv.Itoa(len(args)+1), *c.Value)
			if err != nil {
				return "", nil, err
			}
			term, args = term+" "+expr, append(args, arg)
		}
		where = append(where, term)
	}
	if where == nil {
		where = []string{"1 = 1"}
	}
	for _, c := range p.Order {
		term := "c." + Quote(c.Name)
		if c.Descending {
			term += " DESC"
		}
		order = append(order, term)
	}
	return clickhouse.NewStatement(template).Fill(map[string]string{
		"columns": strings.Join(slices.Concat(selected, types), ", "), "table": p.Table.Quoted(),
		"where": strings.Join(where, " AND "), "order": strings.Join(order, ", "),
	}), args, nil
}

// run visits one statement's rows and returns how many more the page has room for.
func (p Page) run(ctx context.Context, q Querier, text string, args []any, extra, left int, visit Visitor) (int, error) {
	var variants []int
	for i, c := range p.Columns {
		if c.Kind() == Variant {
			variants = append(variants, extra+i)
		}
	}
	width := extra + len(p.Columns)
	values := make([]any, width+len(variants))
	dest := make([]any, len(values))
	for i := range dest {
		dest[i] = cell{&values[i]}
	}
	rows, err := q.QueryContext(ctx, text, args...)
	if err != nil {
		return 0, err
	}
	defer func() { _ = rows.Close() }()
	for rows.Next() {
		if err := rows.Scan(dest...); err != nil {
			return 0, err
		}
		for i, at := range variants {
			if base, ok := values[width+i].(string); ok {
				values[at] = VariantValue{base, values[at]}
			}
		}
		if more, err := visit(values[:width]); err != nil || !more {
			return 0, err
		}
		left--
	}
	return left, rows.Err()
}

// cell takes the driver's value as it is. Scanning into *any would copy each []byte, which this
// driver has already made anew.
type cell struct{ value *any }

func (c cell) Scan(value any) error {
	*c.value = value
	return nil
}

// KeyOf returns the key of a row whose values for the index's columns are given.
func KeyOf(index []KeyColumn, values []any) (Key, error) {
	key := make(Key, len(index))
	for i, c := range index {
		if values[i] == nil {
			continue
		}
		text, err := c.Format(values[i])
		if err != nil {
			return nil, err
		}
		key[i] = &text
	}
	return key, nil
}
