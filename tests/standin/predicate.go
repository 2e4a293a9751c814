package standin

import (
	"regexp"
	"strings"

	"github.com/sqlc-dev/teesql/ast"

	"github.com/apdex-stream/apdex-stream/tests/standin/sqlval"
)

// truth is ordered so that AND is the minimum and OR the maximum.
type truth uint8

const (
	no truth = iota
	unknown
	yes
)

type predicate func() truth

func always() truth { return yes }

func truthOf(b bool) truth {
	if b {
		return yes
	}
	return no
}

func negated(p predicate, negate bool) predicate {
	if !negate {
		return p
	}
	return func() truth { return yes - p() }
}

func both(a, b predicate) predicate {
	return func() truth {
		if first := a(); first != no {
			return min(first, b())
		}
		return no
	}
}

func either(a, b predicate) predicate {
	return func() truth {
		if first := a(); first != yes {
			return max(first, b())
		}
		return yes
	}
}

func (sc *scope) predicate(node ast.BooleanExpression) predicate {
	switch n := node.(type) {
	case nil:
		return always
	case *ast.BooleanParenthesisExpression:
		return sc.predicate(n.Expression)
	case *ast.BooleanNotExpression:
		return negated(sc.predicate(n.Expression), true)
	case *ast.BooleanBinaryExpression:
		if n.BinaryExpressionType == "And" {
			return both(sc.predicate(n.FirstExpression), sc.predicate(n.SecondExpression))
		}
		return either(sc.predicate(n.FirstExpression), sc.predicate(n.SecondExpression))
	case *ast.BooleanComparisonExpression:
		return comparison(n.ComparisonType, sc.scalar(n.FirstExpression), sc.scalar(n.SecondExpression))
	case *ast.BooleanTernaryExpression:
		return negated(sc.predicate(between(n)), n.TernaryExpressionType != "Between")
	case *ast.BooleanIsNullExpression:
		e := sc.scalar(n.Expression)
		return func() truth { return truthOf(e.eval().IsNull() != n.IsNot) }
	case *ast.BooleanInExpression:
		return negated(sc.in(n), n.NotDefined)
	case *ast.BooleanLikeExpression:
		return negated(sc.like(n), n.NotDefined)
	case *ast.ExistsPredicate:
		query := sc.subquery(n.Subquery)
		return func() truth {
			for range query.rows {
				return yes
			}
			return no
		}
	}
	panic(sqlval.Errorf(4145, "An expression of non-boolean type specified in a context where a condition is expected."))
}

func between(n *ast.BooleanTernaryExpression) ast.BooleanExpression {
	side := func(op string, limit ast.ScalarExpression) ast.BooleanExpression {
		return &ast.BooleanComparisonExpression{ComparisonType: op, FirstExpression: n.FirstExpression, SecondExpression: limit}
	}
	return and(side("GreaterThanOrEqualTo", n.SecondExpression), side("LessThanOrEqualTo", n.ThirdExpression))
}

func and(a, b ast.BooleanExpression) ast.BooleanExpression {
	return &ast.BooleanBinaryExpression{BinaryExpressionType: "And", FirstExpression: a, SecondExpression: b}
}

// outcomes tells, for each operator, whether less, equal and greater satisfy it.
var outcomes = map[string][3]bool{
	"Equals":                {false, true, false},
	"NotEqualToBrackets":    {true, false, true},
	"NotEqualToExclamation": {true, false, true},
	"LessThan":              {true, false, false},
	"LessThanOrEqualTo":     {true, true, false},
	"NotGreaterThan":        {true, true, false},
	"GreaterThan":           {false, false, true},
	"GreaterThanOrEqualTo":  {false, true, true},
	"NotLessThan":           {false, true, true},
}

// aligned converts one side when the two cannot be compared as they are.
func aligned(a, b expression) (expression, expression) {
	if a.typ.IsLegacyLOB() || b.typ.IsLegacyLOB() || a.typ.Base == sqlval.XML {
		fail(402, "The data types %s and %s are incompatible in a comparison.", a.typ.Name(), b.typ.Name())
	}
	typ := sqlval.Common(a.typ, b.typ)
	if a.typ.Kind() == b.typ.Kind() || a.typ.Base == sqlval.Untyped || b.typ.Base == sqlval.Untyped || typ.Base == sqlval.Variant {
		return a, b
	}
	if a.typ.Base == typ.Base {
		return a, b.as(typ)
	}
	return a.as(typ), b
}

func comparison(op string, a, b expression) predicate {
	outcome, known := outcomes[op]
	if !known {
		panic(unsupported("the comparison " + op))
	}
	a, b = aligned(a, b)
	return func() truth {
		x, y := a.eval(), b.eval()
		if x.IsNull() || y.IsNull() {
			return unknown
		}
		return truthOf(outcome[sqlval.Compare(x, y)+1])
	}
}

func (sc *scope) in(n *ast.BooleanInExpression) predicate {
	e := sc.scalar(n.Expression)
	if n.Subquery == nil {
		found := predicate(func() truth { return no })
		for _, item := range sc.scalars(n.Values) {
			found = either(found, comparison("Equals", e, item))
		}
		return found
	}
	query, item := sc.oneColumn(n.Subquery), value{}
	equals := comparison("Equals", e, expression{typ: query.columns[0].Type, eval: func() value { return item }})
	return func() (found truth) {
		for row := range query.rows {
			item = row[0]
			found = max(found, equals())
		}
		return found
	}
}

func (sc *scope) like(n *ast.BooleanLikeExpression) predicate {
	e, pattern, escape := sc.scalar(n.FirstExpression).as(longText), sc.scalar(n.SecondExpression), ""
	if n.EscapeExpression != nil {
		escape = sc.s.evaluate(n.EscapeExpression).Str
	}
	compiled := map[string]*regexp.Regexp{}
	return func() truth {
		v, p := e.eval(), pattern.eval()
		if v.IsNull() || p.IsNull() {
			return unknown
		}
		if compiled[p.Str] == nil {
			compiled[p.Str] = likePattern(p.Str, escape)
		}
		return truthOf(compiled[p.Str].MatchString(v.Str))
	}
}

func likePattern(pattern, escape string) *regexp.Regexp {
	var out strings.Builder
	inSet, escaped := false, false
	for _, c := range strings.Split(pattern, "") {
		switch {
		case escaped:
			c, escaped = regexp.QuoteMeta(c), false
		case c == escape:
			c, escaped = "", true
		case inSet && (c == "]" || c == "^"), !inSet && c == "[":
			inSet = c != "]"
		case c == "%" && !inSet:
			c = ".*"
		case c == "_" && !inSet:
			c = "."
		default:
			c = regexp.QuoteMeta(c)
		}
		out.WriteString(c)
	}
	return regexp.MustCompile("(?is)^" + out.String() + " *$")
}
