package standin

import (
	"slices"

	"github.com/sqlc-dev/teesql/ast"

	"github.com/apdex-stream/apdex-stream/tests/standin/sqlval"
)

type columnOf struct {
	binding *binding
	at      int
}

type grouping struct {
	keys       []expression
	aggregates []*aggregate
	// bare lists the columns used outside aggregates; the first grouped of them are the keys'.
	bare    []columnOf
	grouped int
}

type aggregate struct {
	name     string
	operand  expression
	distinct bool
	typ      sqlval.Type
	result   value
}

// tally is an aggregate's state in one group.
type tally struct {
	count int64
	value value
	seen  map[string]bool
}

var aggregateNames = []string{"count", "count_big", "sum", "avg", "min", "max"}

func (g *grouping) active() bool { return len(g.keys)+len(g.aggregates) > 0 }

func (sc *scope) startGrouping(clause *ast.GroupByClause) *grouping {
	g := &grouping{}
	sc.group = g
	if clause != nil {
		for _, spec := range clause.GroupingSpecifications {
			plain, ok := spec.(*ast.ExpressionGroupingSpecification)
			if !ok {
				panic(unsupported(spec))
			}
			g.keys = append(g.keys, sc.scalar(plain.Expression))
		}
	}
	g.grouped = len(g.bare)
	return g
}

func (sc *scope) aggregate(name string, call *ast.FunctionCall) expression {
	g := sc.group
	if g == nil {
		fail(147, "An aggregate may not appear in this clause.")
	}
	a := &aggregate{name: name, distinct: call.UniqueRowFilter == "Distinct", operand: constant(sqlval.FromGo(1))}
	if star, ok := call.Parameters[0].(*ast.ColumnReferenceExpression); !ok || star.ColumnType != "Wildcard" {
		sc.group = nil
		a.operand = sc.scalar(call.Parameters[0])
		sc.group = g
	}
	switch a.typ = a.operand.typ; {
	case name == "count":
		a.typ = sqlval.Of(sqlval.Int)
	case name == "count_big":
		a.typ = sqlval.Of(sqlval.BigInt)
	case a.typ.Base == sqlval.Bit:
		fail(8117, "Operand data type bit is invalid for %s operator.", name)
	case name == "min" || name == "max":
	case a.typ.IsDecimal():
		a.typ.Precision = 38
	default:
		a.typ = sqlval.Common(a.typ, sqlval.Of(sqlval.Int))
	}
	g.aggregates = append(g.aggregates, a)
	return expression{typ: a.typ, eval: func() value { return a.result }}
}

func (a *aggregate) add(t *tally) {
	v := a.operand.eval()
	if v.IsNull() {
		return
	}
	if a.distinct {
		if t.seen == nil {
			t.seen = map[string]bool{}
		}
		t.seen[identity([]value{v})] = true
		if int64(len(t.seen)) == t.count {
			return
		}
	}
	switch t.count++; {
	case t.count == 1, a.name == "min" && sqlval.Compare(v, t.value) < 0, a.name == "max" && sqlval.Compare(v, t.value) > 0:
		t.value = v
	case a.name == "sum" || a.name == "avg":
		t.value = sqlval.FromDecimal(t.value.Decimal().Add(v.Decimal()))
	}
}

func (a *aggregate) finish(t tally) {
	switch {
	case a.name == "count" || a.name == "count_big":
		t.value = sqlval.FromInt(t.count)
	case a.name == "avg" && t.count > 0:
		t.value = sqlval.FromDecimal(t.value.Decimal().Div(sqlval.FromInt(t.count).Decimal()))
	}
	a.result = sqlval.Convert(t.value, a.typ, a.typ, 0)
}

// finishGrouping turns a loop over rows into a loop over groups, each shown by its first row.
func (sc *scope) finishGrouping(g *grouping, rows loop, having predicate) loop {
	sc.group = nil
	if !g.active() {
		return rows
	}
	for _, c := range g.bare {
		if !slices.Contains(g.bare[:g.grouped], c) {
			fail(8120, "Column '%s' is not contained in either an aggregate function or the GROUP BY clause.", c.binding.columns[c.at].Name)
		}
	}
	// A lone MIN or MAX of the leading key column is the first row of a scan.
	firstOnly := false
	if len(g.keys) == 0 && len(g.aggregates) == 1 {
		a := g.aggregates[0]
		firstOnly = (a.name == "min" || a.name == "max") && sc.scanInOrder([]sortKey{{a.operand, a.name == "max"}})
	}
	type group struct {
		rows    [][]value
		tallies []tally
	}
	return func(yield func() bool) bool {
		var groups []*group
		byKey, key := map[string]*group{}, make([]value, len(g.keys))
		rows(func() bool {
			for i, e := range g.keys {
				key[i] = e.eval()
			}
			current := byKey[identity(key)]
			if current == nil {
				current = &group{tallies: make([]tally, len(g.aggregates))}
				for _, b := range sc.bindings {
					current.rows = append(current.rows, slices.Clone(b.row))
				}
				byKey[identity(key)], groups = current, append(groups, current)
			}
			for i, a := range g.aggregates {
				a.add(&current.tallies[i])
			}
			return !firstOnly || current.tallies[0].count == 0
		})
		if len(groups) == 0 && len(g.keys) == 0 {
			groups = []*group{{tallies: make([]tally, len(g.aggregates))}}
		}
		for _, current := range groups {
			for i, row := range current.rows {
				sc.bindings[i].row = row
			}
			for i, a := range g.aggregates {
				a.finish(current.tallies[i])
			}
			if having() == yes && !yield() {
				return false
			}
		}
		return true
	}
}
