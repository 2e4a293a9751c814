package standin

import (
	"iter"
	"slices"
	"strings"

	"github.com/sqlc-dev/teesql/ast"

	"github.com/apdex-stream/apdex-stream/tests/standin/sqlval"
	"github.com/apdex-stream/apdex-stream/tests/standin/tds"
)

// relation is a compiled query. A row is valid only until the next one.
type relation struct {
	columns []tds.Column
	rows    iter.Seq[[]value]
}

// loop sets the rows of some bindings to each of their combinations. It returns false when yield did.
type loop func(yield func() bool) bool

// from binds a FROM clause in sc, and returns the loop over the rows that meet where.
func (sc *scope) from(tables []ast.TableReference, where *ast.WhereClause) loop {
	rows := loop(func(yield func() bool) bool { return yield() })
	var required []*binding
	for _, node := range tables {
		outer, inner := rows, sc.source(node, &required)
		rows = func(yield func() bool) bool { return outer(func() bool { return inner(yield) }) }
	}
	if where == nil {
		return rows
	}
	meets := sc.predicate(where.SearchCondition)
	for _, b := range required {
		sc.narrow(b, where.SearchCondition)
	}
	return func(yield func() bool) bool { return rows(func() bool { return meets() != yes || yield() }) }
}

// source binds one item of a FROM clause, and adds to required the bindings that are never padded
// with NULLs.
func (sc *scope) source(node ast.TableReference, required *[]*binding) loop {
	var (
		query relation
		alias *ast.Identifier
		names []*ast.Identifier
		b     binding
	)
	switch n := node.(type) {
	case *ast.JoinParenthesisTableReference:
		return sc.source(n.Join, required)
	case *ast.QualifiedJoin:
		return sc.join(n.QualifiedJoinType, n.FirstTableReference, n.SecondTableReference, n.SearchCondition, required)
	case *ast.UnqualifiedJoin:
		return sc.join(n.UnqualifiedJoinType, n.FirstTableReference, n.SecondTableReference, nil, required)
	case *ast.NamedTableReference:
		b.alias, alias = nameOf(n.SchemaObject).object, n.Alias
		query, b.seek = sc.named(nameOf(n.SchemaObject))
	case *ast.VariableTableReference:
		alias = n.Alias
		query, b.seek = sc.stored(sc.s.tableVariable(n.Variable.Name))
	case *ast.QueryDerivedTable:
		query, alias, names = sc.subquery(n.QueryExpression), n.Alias, n.Columns
	case *ast.InlineDerivedTable:
		query, alias, names = sc.values(n.RowValues), n.Alias, n.Columns
	case *ast.SchemaObjectFunctionTableReference:
		query, alias = sc.tableFunction(nameOf(n.SchemaObject), sc.scalars(n.Parameters)), n.Alias
	default:
		panic(unsupported(node))
	}
	if alias != nil {
		b.alias = alias.Value
	}
	b.columns = renamed(query.columns, names)
	sc.bindings, *required = append(sc.bindings, &b), append(*required, &b)
	return func(yield func() bool) (more bool) {
		more = true
		query.rows(func(row []value) bool {
			b.row = row
			more = yield()
			return more
		})
		return more
	}
}

func renamed(columns []tds.Column, names []*ast.Identifier) []tds.Column {
	columns = slices.Clone(columns)
	for i, name := range names {
		columns[i].Name = name.Value
	}
	for i, c := range columns {
		if c.Name == "" {
			fail(8155, "No column name was specified for column %d.", i+1)
		}
	}
	return columns
}

func (sc *scope) join(kind string, leftNode, rightNode ast.TableReference, on ast.BooleanExpression, required *[]*binding) loop {
	switch kind {
	case "RightOuter":
		leftNode, rightNode = rightNode, leftNode
	case "FullOuter":
		panic(unsupported("FULL JOIN"))
	}
	left, first := sc.source(leftNode, required), len(sc.bindings)
	var joined []*binding
	right := sc.source(rightNode, &joined)
	meets, padded, pads := sc.predicate(on), sc.bindings[first:], strings.Contains(kind, "Outer")
	for _, b := range joined {
		sc.narrow(b, on)
	}
	if !pads {
		*required = append(*required, joined...)
	}
	return func(yield func() bool) bool {
		matched := false
		pair := func() bool {
			if meets() != yes {
				return true
			}
			matched = true
			return yield()
		}
		return left(func() bool {
			matched = false
			if more := right(pair); !more || matched || !pads {
				return more
			}
			for _, b := range padded {
				b.row = make([]value, len(b.columns))
			}
			return yield()
		})
	}
}

func (sc *scope) named(name objectName) (relation, *seek) {
	for level := sc; level != nil && name.schema == ""; level = level.outer {
		for i, cte := range level.with {
			if strings.EqualFold(cte.ExpressionName.Value, name.object) {
				query := (&scope{s: sc.s, with: level.with[:i]}).subquery(cte.QueryExpression)
				return relation{renamed(query.columns, cte.Columns), query.rows}, nil
			}
		}
	}
	s, db := sc.s, sc.s.database(name)
	s.reads = append(s.reads, name.key())
	if v, known := db.view(name); known {
		return s.readView(db, name, v), nil
	}
	t := db.mustTable(name)
	s.require(db, "SELECT", t.id, t.fullName())
	return sc.stored(t)
}

// stored reads a table. With no ORDER BY the rows come backwards, since a real server promises no
// order either.
func (sc *scope) stored(t *table) (relation, *seek) {
	k := &seek{table: t, rows: sc.s.visible(t), branches: [][]limit{nil}, descending: true}
	return relation{t.resultColumns(), func(yield func([]value) bool) {
		k.scan(func(r *record) bool {
			k.current = r
			return yield(r.values)
		})
	}}, k
}

func (sc *scope) values(nodes []*ast.RowValue) relation {
	var rows [][]expression
	columns := make([]tds.Column, len(nodes[0].ColumnValues))
	for _, node := range nodes {
		rows = append(rows, sc.scalars(node.ColumnValues))
		for i, e := range rows[len(rows)-1] {
			columns[i].Type = sqlval.Common(columns[i].Type, e.typ)
		}
	}
	return relation{columns, func(yield func([]value) bool) {
		for _, row := range rows {
			out := make([]value, len(row))
			for i, e := range row {
				out[i] = e.as(columns[i].Type).eval()
			}
			if !yield(out) {
				return
			}
		}
	}}
}
