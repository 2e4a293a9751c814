package postgres

import (
	"cmp"
	"context"
	"encoding/hex"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/jackc/pgx/v5"

	"github.com/apdex-stream/apdex-stream/internal/source/mssql"
)

// types has SQL Server's name for each type that is not read as text. 1C's own mvarchar is read as text.
var types = map[string]string{
	"bytea": "binary", "numeric": "numeric", "timestamp": "datetime2", "bool": "bit", "int2": "bigint", "int4": "bigint", "int8": "bigint",
}

// Resolve describes the table that holds the named one's rows: itself, or its X1 twin. Letter case does
// not count, and the schema dbo stands for those on the search path.
func Resolve(ctx context.Context, q mssql.Querier, name mssql.Name) (t mssql.Table, _ error) {
	var candidates []string
	for _, candidate := range name.Candidates() {
		candidates = append(candidates, candidate.Table, strings.ToLower(candidate.Table))
	}
	if err := one(ctx, q, "table", []any{name.Schema, candidates}, &t.ID, &t.Name.Schema, &t.Name.Table); err != nil {
		return t, err
	}
	if t.ID == 0 {
		return t, fmt.Errorf("%s: %w", name, mssql.ErrNoTable)
	}
	var (
		c     mssql.Column
		place int
		key   = map[int]mssql.Column{}
	)
	err := each(ctx, q, statement("columns"), []any{t.ID}, []any{&c.ID, &c.Name, &c.Type, &c.Nullable, &place}, func() {
		c.Type = cmp.Or(types[c.Type], "nvarchar")
		t.Columns = append(t.Columns, c)
		if place >= 0 {
			key[place] = c
		}
	})
	for place := range len(key) {
		t.Key = append(t.Key, mssql.KeyColumn{Column: key[place]})
	}
	t.Order = t.Key
	return t, err
}

// Indexed reports whether an index begins with a column.
func Indexed(ctx context.Context, q mssql.Querier, t mssql.Table, c mssql.Column) (indexed bool, _ error) {
	err := one(ctx, q, "indexed", []any{t.ID, c.ID}, &indexed)
	return indexed, err
}

// EstimateRows returns the planner's count of a table's rows.
func EstimateRows(ctx context.Context, q mssql.Querier, t mssql.Table) (rows uint64, _ error) {
	err := one(ctx, q, "row_count", []any{t.ID}, &rows)
	return rows, err
}

// ReadPage is mssql.Page.Read for an ascending order of columns that hold no NULL.
func ReadPage(ctx context.Context, q mssql.Querier, p mssql.Page, visit mssql.Visitor) (last bool, _ error) {
	text, args, err := render(p)
	if err != nil {
		return false, err
	}
	rows, err := q.QueryContext(ctx, text, args...)
	if err != nil {
		return false, fmt.Errorf("read %s: %w", p.Table, err)
	}
	defer func() { _ = rows.Close() }()
	values, dest := make([]any, len(p.Columns)), make([]any, len(p.Columns))
	for i := range dest {
		dest[i] = &values[i]
	}
	count := 0
	for ; rows.Next(); count++ {
		if err := rows.Scan(dest...); err != nil {
			return false, err
		}
		for i := range values {
			if text, isText := values[i].(string); isText && p.Columns[i].Type == "numeric" {
				values[i] = []byte(text)
			}
		}
		if more, err := visit(values); err != nil || !more {
			return false, err
		}
	}
	if err := rows.Err(); err != nil {
		return false, fmt.Errorf("read %s: %w", p.Table, err)
	}
	return count < p.Limit, nil
}

func quote(c mssql.Column) string { return "c." + pgx.Identifier{c.Name}.Sanitize() }

func render(p mssql.Page) (text string, args []any, err error) {
	// A parameter takes the type of the column that it is compared with.
	parameter := func(c mssql.Column, value *string) string {
		var arg any
		if value != nil {
			arg = *value
		}
		if value != nil && c.Kind() == mssql.Binary && err == nil {
			arg, err = hex.DecodeString(*value)
		}
		args = append(args, arg)
		return "$" + strconv.Itoa(len(args))
	}
	var selected, order, after []string
	for _, c := range p.Columns {
		if c.Kind() == mssql.Text {
			selected = append(selected, quote(c)+"::text")
		} else {
			selected = append(selected, quote(c))
		}
	}
	for i, c := range p.Order {
		order = append(order, quote(c.Column))
		if i < len(p.After) {
			after = append(after, parameter(c.Column, p.After[i]))
		}
	}
	where := []string{"true"}
	if after != nil {
		where = append(where, "("+strings.Join(order[:len(after)], ", ")+") > ("+strings.Join(after, ", ")+")")
	}
	for _, c := range p.Filter {
		// Given two lower bounds, the index would start at this one, and pass over all earlier pages.
		if after == nil || c.Column != p.Order[0].Column || !slices.Contains([]string{">", ">="}, c.Operator) {
			where = append(where, quote(c.Column)+" "+c.Operator+" "+parameter(c.Column, c.Value))
		}
	}
	return fmt.Sprintf("SELECT %s FROM %s AS c WHERE %s ORDER BY %s LIMIT %d", strings.Join(selected, ", "),
		pgx.Identifier{p.Table.Schema, p.Table.Table}.Sanitize(), strings.Join(where, " AND "), strings.Join(order, ", "), p.Limit), args, err
}
