package standin

import (
	"slices"

	"github.com/sqlc-dev/teesql/ast"

	"github.com/apdex-stream/apdex-stream/tests/standin/sqlval"
)

// seek narrows the scan of a stored table to the key range that its conditions allow. It only
// saves time: every row found is still put to the whole condition.
type seek struct {
	table   *table
	rows    rowSet
	current *record
	// branches is the condition as an OR of ANDs, without the parts that say nothing of the key.
	branches   [][]limit
	descending bool
	// sought and found remember the last look-up by a whole key, which a join repeats for many rows.
	sought value
	found  *record
}

// limit compares one key column with a value. One with a guard instead does not depend on the row.
type limit struct {
	part    int
	outcome [3]bool
	operand expression
	guard   predicate
}

const maxBranches = 64

// narrow adds a condition that every wanted row of b meets.
func (sc *scope) narrow(b *binding, condition ast.BooleanExpression) {
	if b.seek != nil && condition != nil {
		b.seek.branches = product(b.seek.branches, sc.branches(b, condition))
	}
}

func product(a, b [][]limit) (all [][]limit) {
	if len(a)*len(b) > maxBranches {
		return a
	}
	for _, x := range a {
		for _, y := range b {
			all = append(all, slices.Concat(x, y))
		}
	}
	return all
}

func (sc *scope) branches(b *binding, node ast.BooleanExpression) [][]limit {
	switch n := node.(type) {
	case *ast.BooleanParenthesisExpression:
		return sc.branches(b, n.Expression)
	case *ast.BooleanTernaryExpression:
		if n.TernaryExpressionType == "Between" {
			return sc.branches(b, between(n))
		}
	case *ast.BooleanBinaryExpression:
		first, second := sc.branches(b, n.FirstExpression), sc.branches(b, n.SecondExpression)
		if n.BinaryExpressionType == "And" {
			return product(first, second)
		}
		return append(first, second...)
	case *ast.BooleanComparisonExpression:
		outcome := outcomes[n.ComparisonType]
		if l, ok := sc.limit(b, n.FirstExpression, n.SecondExpression, outcome); ok {
			return [][]limit{{l}}
		}
		if l, ok := sc.limit(b, n.SecondExpression, n.FirstExpression, [3]bool{outcome[2], outcome[1], outcome[0]}); ok {
			return [][]limit{{l}}
		}
	}
	var guard predicate
	if sc.knownBefore(b, func() { guard = sc.predicate(node) }) {
		return [][]limit{{{guard: guard}}}
	}
	return [][]limit{nil}
}

func (sc *scope) limit(b *binding, columnNode, operandNode ast.ScalarExpression, outcome [3]bool) (limit, bool) {
	var operand expression
	known := sc.knownBefore(b, func() { operand = sc.scalar(operandNode) })
	key, operand := aligned(sc.scalar(columnNode), operand)
	part := slices.Index(b.seek.table.key, key.at)
	return limit{part: part, outcome: outcome, operand: operand}, known && key.from == b && part >= 0
}

// knownBefore reports whether what compile refers to has its value before b is scanned.
func (sc *scope) knownBefore(b *binding, compile func()) bool {
	uses := func() (n int) {
		for _, later := range sc.bindings[slices.Index(sc.bindings, b):] {
			n += later.uses
		}
		return n
	}
	start := uses()
	compile()
	return uses() == start
}

func (k *seek) scan(yield func(*record) bool) {
	if l, single := k.lookUp(); single {
		if v := l.operand.eval(); v != k.sought {
			k.sought, k.found = v, nil
			k.rows.scan(before(v), after(v), false, func(r *record) bool {
				k.found = r
				return false
			})
		}
		if k.found != nil {
			yield(k.found)
		}
		return
	}
	from, to := after(), before()
	for _, limits := range k.branches {
		if slices.ContainsFunc(limits, func(l limit) bool { return l.guard != nil && l.guard() != yes }) {
			continue
		}
		if edge := k.edge(limits, -1); compareRecords(edge, from) < 0 {
			from = edge
		}
		if edge := k.edge(limits, 1); compareRecords(edge, to) > 0 {
			to = edge
		}
	}
	k.rows.scan(from, to, k.descending, yield)
}

// lookUp returns the limit that names one row of a table with a key of one column.
func (k *seek) lookUp() (*limit, bool) {
	if len(k.branches) == 1 && k.table.unique && len(k.table.key) == 1 {
		for i, l := range k.branches[0] {
			if l.outcome == [3]bool{false, true, false} {
				return &k.branches[0][i], true
			}
		}
	}
	return nil, false
}

// edge returns the lower (-1) or the upper (1) end of a branch's range.
func (k *seek) edge(limits []limit, side int) *record {
	var prefix []value
	strict := false
	for part := 0; part == len(prefix) && !strict; part++ {
		for _, l := range limits {
			if l.guard != nil || l.part != part || l.outcome[1+side] {
				continue
			}
			v := l.operand.eval()
			if len(prefix) == part {
				prefix = append(prefix, v)
			}
			switch sqlval.Compare(v, prefix[part]) {
			case -side:
				prefix[part], strict = v, !l.outcome[1]
			case 0:
				strict = strict || !l.outcome[1]
			}
		}
	}
	if strict == (side < 0) {
		return after(prefix...)
	}
	return before(prefix...)
}
