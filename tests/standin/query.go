package standin

import (
	"fmt"
	"iter"
	"math"
	"slices"
	"strings"

	"github.com/sqlc-dev/teesql/ast"

	"github.com/apdex-stream/apdex-stream/tests/standin/sqlval"
	"github.com/apdex-stream/apdex-stream/tests/standin/tds"
)

func (sc *scope) inner() *scope { return &scope{s: sc.s, outer: sc} }

func (sc *scope) subquery(node ast.QueryExpression) relation {
	if q, plain := node.(*ast.QuerySpecification); plain && q.OrderByClause != nil && q.TopRowFilter == nil && q.OffsetClause == nil {
		fail(1033, "The ORDER BY clause is invalid in subqueries unless TOP or OFFSET is also specified.")
	}
	return sc.query(node)
}

func (sc *scope) query(node ast.QueryExpression) relation {
	switch n := node.(type) {
	case *ast.QueryParenthesisExpression:
		return sc.query(n.QueryExpression)
	case *ast.QuerySpecification:
		return sc.inner().specification(n)
	case *ast.BinaryQueryExpression:
		return sc.union(n)
	}
	panic(unsupported(node))
}

func (sc *scope) specification(q *ast.QuerySpecification) relation {
	if q.ForClause != nil {
		panic(unsupported("FOR XML and FOR JSON"))
	}
	var tables []ast.TableReference
	if q.FromClause != nil {
		tables = q.FromClause.TableReferences
	}
	rows := sc.from(tables, q.WhereClause)
	group := sc.startGrouping(q.GroupByClause)
	columns, outputs := sc.selectList(q.SelectElements)
	order := sc.ordering(q.OrderByClause, columns, outputs)
	var having ast.BooleanExpression
	if q.HavingClause != nil {
		having = q.HavingClause.SearchCondition
	}
	rows = sc.finishGrouping(group, rows, sc.predicate(having))
	if !group.active() && sc.scanInOrder(order) {
		order = nil
	}

	// The sort keys ride behind the selected columns.
	for _, key := range order {
		outputs = append(outputs, key.expression)
	}
	result := iter.Seq[[]value](func(yield func([]value) bool) {
		out := make([]value, len(outputs))
		rows(func() bool {
			for i := range outputs {
				if e := &outputs[i]; e.from != nil {
					out[i] = e.from.row[e.at]
				} else {
					out[i] = e.eval()
				}
			}
			return yield(out)
		})
	})
	if order != nil {
		result = sorted(result, order)
	}
	if q.UniqueRowFilter == "Distinct" {
		result = distinct(result)
	}
	return relation{columns, sc.limited(result, q)}
}

func (sc *scope) selectList(elements []ast.SelectElement) (columns []tds.Column, outputs []expression) {
	add := func(name string, e expression) {
		if name == "" && e.from != nil {
			name = e.from.columns[e.at].Name
		}
		columns, outputs = append(columns, tds.Column{Name: name, Type: e.typ}), append(outputs, e)
	}
	for _, element := range elements {
		switch n := element.(type) {
		case *ast.SelectScalarExpression:
			name := ""
			if n.ColumnName != nil {
				name = n.ColumnName.Value
			}
			add(name, sc.scalar(n.Expression))
		case *ast.SelectSetVariable:
			add("", sc.scalar(n.Expression))
		case *ast.SelectStarExpression:
			for _, b := range sc.bindings {
				if n.Qualifier != nil && !strings.EqualFold(nameFrom(texts(n.Qualifier.Identifiers)).object, b.alias) {
					continue
				}
				for at := range b.columns {
					add("", sc.reference(b, at))
				}
			}
		}
	}
	return columns, outputs
}

type sortKey struct {
	expression
	descending bool
}

func (sc *scope) ordering(clause *ast.OrderByClause, columns []tds.Column, outputs []expression) (keys []sortKey) {
	if clause == nil {
		return nil
	}
	for _, element := range clause.OrderByElements {
		at := -1
		switch n := element.Expression.(type) {
		case *ast.IntegerLiteral:
			at = int(literal(n).eval().Int) - 1
		case *ast.ColumnReferenceExpression:
			if parts := n.MultiPartIdentifier.Identifiers; len(parts) == 1 {
				at = slices.IndexFunc(columns, func(c tds.Column) bool { return strings.EqualFold(c.Name, parts[0].Value) })
			}
		}
		key := sortKey{descending: element.SortOrder == "Descending"}
		if at >= 0 {
			key.expression = outputs[at]
		} else {
			key.expression = sc.scalar(element.Expression)
		}
		keys = append(keys, key)
	}
	return keys
}

// scanInOrder turns the first table's scan to give the wanted order, when its key can.
func (sc *scope) scanInOrder(order []sortKey) bool {
	if len(order) == 0 || len(sc.bindings) == 0 || sc.bindings[0].seek == nil {
		return false
	}
	b := sc.bindings[0]
	key := b.seek.table.key
	for i, by := range order {
		if i >= len(key) || by.from != b || by.at != key[i] || by.descending != order[0].descending {
			return false
		}
	}
	b.seek.descending = order[0].descending
	return true
}

// sorted orders rows by their last columns, and drops those.
func sorted(rows iter.Seq[[]value], order []sortKey) iter.Seq[[]value] {
	return func(yield func([]value) bool) {
		all := collect(rows)
		slices.SortStableFunc(all, func(a, b []value) int {
			for i, key := range order {
				at := len(a) - len(order) + i
				if c := sqlval.Compare(a[at], b[at]); c != 0 && key.descending {
					return -c
				} else if c != 0 {
					return c
				}
			}
			return 0
		})
		for _, row := range all {
			if !yield(row[:len(row)-len(order)]) {
				return
			}
		}
	}
}

func collect(rows iter.Seq[[]value]) (all [][]value) {
	for row := range rows {
		all = append(all, slices.Clone(row))
	}
	return all
}

// identity is equal for rows that compare equal.
func identity(row []value) string {
	var id []byte
	for _, v := range row {
		if v.Kind == sqlval.KindText {
			v.Str = fold(strings.TrimRight(v.Str, " "))
		}
		id = fmt.Appendf(id, "%d %d %q", v.Kind, v.Int, v.Str)
	}
	return string(id)
}

func distinct(rows iter.Seq[[]value]) iter.Seq[[]value] {
	return func(yield func([]value) bool) {
		seen := map[string]bool{}
		for row := range rows {
			id := identity(row)
			if !seen[id] && !yield(row) {
				return
			}
			seen[id] = true
		}
	}
}

// count compiles the number after TOP, OFFSET or FETCH.
func (sc *scope) count(node ast.ScalarExpression, otherwise int64) func() int64 {
	if node == nil {
		return func() int64 { return otherwise }
	}
	e := sc.scalar(node)
	return func() int64 {
		n := e.eval()
		if !e.typ.IsInteger() || n.IsNull() || n.Int < 0 {
			fail(1014, "A TOP or FETCH clause contains an invalid value.")
		}
		return n.Int
	}
}

func (sc *scope) top(filter *ast.TopRowFilter) func() int64 {
	if filter == nil {
		return sc.count(nil, math.MaxInt64)
	}
	// The parser lets this mistake through.
	if _, bare := filter.Expression.(*ast.VariableReference); bare {
		fail(102, "Incorrect syntax near TOP: a variable needs brackets.")
	}
	if filter.Percent || filter.WithTies {
		panic(unsupported("PERCENT and WITH TIES"))
	}
	return sc.count(filter.Expression, 0)
}

func (sc *scope) limited(rows iter.Seq[[]value], q *ast.QuerySpecification) iter.Seq[[]value] {
	offset, fetch := sc.count(nil, 0), sc.top(q.TopRowFilter)
	if clause := q.OffsetClause; clause != nil {
		offset, fetch = sc.count(clause.OffsetExpression, 0), sc.count(clause.FetchExpression, math.MaxInt64)
	}
	return func(yield func([]value) bool) {
		skip, left := offset(), fetch()
		if left == 0 {
			return
		}
		rows(func(row []value) bool {
			if skip--; skip >= 0 {
				return true
			}
			left--
			return yield(row) && left > 0
		})
	}
}

func (sc *scope) union(q *ast.BinaryQueryExpression) relation {
	if q.BinaryQueryExpressionType != "Union" {
		panic(unsupported(q.BinaryQueryExpressionType))
	}
	parts := []relation{sc.query(q.FirstQueryExpression), sc.query(q.SecondQueryExpression)}
	if len(parts[0].columns) != len(parts[1].columns) {
		fail(205, "All queries combined using a UNION operator must have an equal number of expressions.")
	}
	b, own := &binding{columns: slices.Clone(parts[0].columns)}, sc.inner()
	var outputs []expression
	for i, c := range parts[1].columns {
		b.columns[i].Type = sqlval.Common(b.columns[i].Type, c.Type)
		outputs = append(outputs, own.reference(b, i))
	}
	order := own.ordering(q.OrderByClause, b.columns, outputs)
	rows := iter.Seq[[]value](func(yield func([]value) bool) {
		for _, part := range parts {
			for row := range part.rows {
				b.row = nil
				for i, v := range row {
					b.row = append(b.row, sqlval.Convert(v, part.columns[i].Type, b.columns[i].Type, 0))
				}
				for _, key := range order {
					b.row = append(b.row, key.eval())
				}
				if !yield(b.row) {
					return
				}
			}
		}
	})
	if !q.All {
		rows = distinct(rows)
	}
	if order != nil {
		rows = sorted(rows, order)
	}
	return relation{b.columns, rows}
}
