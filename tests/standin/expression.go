package standin

import (
	"encoding/hex"
	"math"
	"strconv"
	"strings"

	"github.com/shopspring/decimal"
	"github.com/sqlc-dev/teesql/ast"

	"github.com/apdex-stream/apdex-stream/tests/standin/sqlval"
	"github.com/apdex-stream/apdex-stream/tests/standin/tds"
)

// expression is a compiled scalar. It reads the current rows of the bindings it was compiled in.
type expression struct {
	typ  sqlval.Type
	eval func() value
	// from and at are set when the expression is a bare column.
	from *binding
	at   int
}

// scope holds the names that a query can see.
type scope struct {
	s        *session
	outer    *scope
	bindings []*binding
	with     []*ast.CommonTableExpression
	// group collects aggregates while a select list is compiled.
	group *grouping
}

// binding is a table in a FROM clause, with its current row.
type binding struct {
	alias   string
	columns []tds.Column
	row     []value
	// uses counts references to its columns, which tells what an expression depends on.
	uses int
	// seek is set for a stored table.
	seek *seek
}

func (s *session) scope() *scope { return &scope{s: s} }

// evaluate runs an expression that needs no row.
func (s *session) evaluate(e ast.ScalarExpression) value { return s.scope().scalar(e).eval() }

func constant(v value, typ sqlval.Type) expression {
	return expression{typ: typ, eval: func() value { return v }}
}

// as converts implicitly.
func (e expression) as(to sqlval.Type) expression {
	if e.typ == to {
		return e
	}
	sqlval.CheckImplicit(e.typ, to)
	return expression{typ: to, eval: func() value { return sqlval.Convert(e.eval(), e.typ, to, 0) }}
}

func (sc *scope) scalars(nodes []ast.ScalarExpression) []expression {
	all := make([]expression, len(nodes))
	for i, node := range nodes {
		all[i] = sc.scalar(node)
	}
	return all
}

func (sc *scope) scalar(node ast.ScalarExpression) expression {
	switch n := node.(type) {
	case *ast.ColumnReferenceExpression:
		if n.MultiPartIdentifier == nil {
			panic(unsupported(n.ColumnType + " here"))
		}
		return sc.column(texts(n.MultiPartIdentifier.Identifiers))
	case *ast.VariableReference:
		v := sc.s.variable(n.Name)
		return expression{typ: v.typ, eval: func() value { return v.value }}
	case *ast.GlobalVariableExpression:
		return sc.callFunction(n.Name, nil)
	case *ast.ParameterlessCall:
		return sc.callFunction(n.ParameterlessCallType, nil)
	case *ast.FunctionCall:
		return sc.function(n)
	case *ast.LeftFunctionCall:
		return sc.callFunction("LEFT", sc.scalars(n.Parameters))
	case *ast.RightFunctionCall:
		return sc.callFunction("RIGHT", sc.scalars(n.Parameters))
	case *ast.ParenthesisExpression:
		return sc.scalar(n.Expression)
	case *ast.UnaryExpression:
		e := sc.scalar(n.Expression)
		if n.UnaryExpressionType == "Positive" {
			return e
		}
		left := map[string]int64{"Negative": 0, "BitwiseNot": -1}[n.UnaryExpressionType]
		return arithmetic("Subtract", constant(sqlval.FromInt(left), sqlval.Of(sqlval.Int)), e)
	case *ast.BinaryExpression:
		return arithmetic(n.BinaryExpressionType, sc.scalar(n.FirstExpression), sc.scalar(n.SecondExpression))
	case *ast.CastCall:
		return sc.cast(n.Parameter, n.DataType, nil)
	case *ast.ConvertCall:
		return sc.cast(n.Parameter, n.DataType, n.Style)
	case *ast.TryCastCall:
		return orNull(sc.cast(n.Parameter, n.DataType, nil))
	case *ast.TryConvertCall:
		return orNull(sc.cast(n.Parameter, n.DataType, n.Style))
	case *ast.ScalarSubquery:
		return sc.scalarSubquery(n.QueryExpression)
	case *ast.CoalesceExpression, *ast.NullIfExpression, *ast.IIfCall, *ast.SearchedCaseExpression, *ast.SimpleCaseExpression:
		return sc.conditional(n)
	}
	return literal(node)
}

func literal(node ast.ScalarExpression) expression {
	number := func(digits string) expression {
		v := sqlval.FromDecimal(decimal.RequireFromString(strings.TrimLeft(digits, "$")))
		if !strings.Contains(digits, ".") && v.Str == "" && v.Int <= math.MaxInt32 {
			return constant(v, sqlval.Of(sqlval.Int))
		}
		return constant(v, sqlval.Of(sqlval.Numeric, min(38, len(strings.Replace(digits, ".", "", 1))), int(v.Scale)))
	}
	length := func(n int) int {
		if n > 4000 {
			return sqlval.Max
		}
		return max(n, 1)
	}
	switch n := node.(type) {
	case *ast.NullLiteral:
		return constant(value{}, sqlval.Type{})
	case *ast.IntegerLiteral:
		return number(n.Value)
	case *ast.NumericLiteral:
		return number(n.Value)
	case *ast.MoneyLiteral:
		return number(n.Value).as(sqlval.Of(sqlval.Money))
	case *ast.RealLiteral:
		f, err := strconv.ParseFloat(n.Value, 64)
		check(err)
		return constant(sqlval.FromGo(f))
	case *ast.BinaryLiteral:
		raw, err := hex.DecodeString(strings.Repeat("0", len(n.Value)%2) + n.Value[2:])
		check(err)
		return constant(sqlval.FromBytes(raw), sqlval.Of(sqlval.VarBinary, length(len(raw))))
	case *ast.StringLiteral:
		typ := sqlval.Of(sqlval.VarChar, length(len(n.Value)))
		if n.IsNational {
			typ.Base = sqlval.NVarChar
		}
		return constant(sqlval.Convert(sqlval.FromText(n.Value), typ, typ, 0), typ)
	}
	panic(unsupported(node))
}

func (sc *scope) column(parts []string) expression {
	name := nameFrom(parts)
	for level := sc; level != nil; level = level.outer {
		var found []expression
		for _, b := range level.bindings {
			for at, c := range b.columns {
				if strings.EqualFold(c.Name, name.object) && (name.schema == "" || strings.EqualFold(name.schema, b.alias)) {
					found = append(found, level.reference(b, at))
				}
			}
		}
		if len(found) > 1 {
			fail(209, "Ambiguous column name '%s'.", name.object)
		}
		if len(found) == 1 {
			return found[0]
		}
	}
	panic(sqlval.Errorf(207, "Invalid column name '%s'.", name.object))
}

func (sc *scope) reference(b *binding, at int) expression {
	b.uses++
	if sc.group != nil {
		sc.group.bare = append(sc.group.bare, columnOf{b, at})
	}
	return expression{typ: b.columns[at].Type, eval: func() value { return b.row[at] }, from: b, at: at}
}

// typeOf reads a data type; length is that of a string type which names none.
func typeOf(node ast.DataTypeReference, length int) sqlval.Type {
	var (
		name       *ast.SchemaObjectName
		parameters []ast.ScalarExpression
	)
	switch n := node.(type) {
	case *ast.SqlDataTypeReference:
		name, parameters = n.Name, n.Parameters
	case *ast.UserDataTypeReference:
		name, parameters = n.Name, n.Parameters
	default:
		return sqlval.Of(sqlval.XML)
	}
	// In a DECLARE the parser drops the name of any type that is not a system type's.
	if name == nil {
		return sqlval.Named("sysname")
	}
	var args []int
	for _, p := range parameters {
		if size, isNumber := p.(*ast.IntegerLiteral); isNumber {
			args = append(args, int(literal(size).eval().Int))
		} else {
			args = append(args, sqlval.Max)
		}
	}
	base := nameOf(name).object
	if len(args) == 0 && sqlval.Named(base).Sized() {
		args = []int{length}
	}
	return sqlval.Named(base, args...)
}

func (sc *scope) cast(operand ast.ScalarExpression, to ast.DataTypeReference, styleNode ast.ScalarExpression) expression {
	e, typ, style := sc.scalar(operand), typeOf(to, 30), 0
	if styleNode != nil {
		style = int(sc.s.evaluate(styleNode).Int)
	}
	return expression{typ: typ, eval: func() value { return sqlval.Convert(e.eval(), e.typ, typ, style) }}
}

func orNull(e expression) expression {
	return expression{typ: e.typ, eval: func() (v value) {
		_ = attempt(func() { v = e.eval() })
		return v
	}}
}

func (sc *scope) oneColumn(node ast.QueryExpression) relation {
	query := sc.subquery(node)
	if len(query.columns) != 1 {
		fail(116, "Only one expression can be specified in the select list when the subquery is not introduced with EXISTS.")
	}
	return query
}

func (sc *scope) scalarSubquery(node ast.QueryExpression) expression {
	query := sc.oneColumn(node)
	return expression{typ: query.columns[0].Type, eval: func() (v value) {
		seen := false
		for row := range query.rows {
			if seen {
				fail(512, "Subquery returned more than 1 value.")
			}
			v, seen = row[0], true
		}
		return v
	}}
}

// conditional compiles CASE and its shorthands.
func (sc *scope) conditional(node ast.ScalarExpression) expression {
	var (
		tests     []predicate
		results   []expression
		otherwise ast.ScalarExpression
	)
	when := func(test predicate, result expression) { tests, results = append(tests, test), append(results, result) }
	switch n := node.(type) {
	case *ast.CoalesceExpression:
		for _, e := range sc.scalars(n.Expressions) {
			when(func() truth { return truthOf(!e.eval().IsNull()) }, e)
		}
	case *ast.NullIfExpression:
		when(comparison("Equals", sc.scalar(n.FirstExpression), sc.scalar(n.SecondExpression)), constant(value{}, sqlval.Type{}))
		otherwise = n.FirstExpression
	case *ast.IIfCall:
		when(sc.predicate(n.Predicate), sc.scalar(n.ThenExpression))
		otherwise = n.ElseExpression
	case *ast.SearchedCaseExpression:
		for _, clause := range n.WhenClauses {
			when(sc.predicate(clause.WhenExpression), sc.scalar(clause.ThenExpression))
		}
		otherwise = n.ElseExpression
	case *ast.SimpleCaseExpression:
		for _, clause := range n.WhenClauses {
			when(comparison("Equals", sc.scalar(n.InputExpression), sc.scalar(clause.WhenExpression)), sc.scalar(clause.ThenExpression))
		}
		otherwise = n.ElseExpression
	}
	if otherwise != nil {
		when(always, sc.scalar(otherwise))
	}
	var typ sqlval.Type
	for _, e := range results {
		typ = sqlval.Common(typ, e.typ)
	}
	for i, e := range results {
		results[i] = e.as(typ)
	}
	return expression{typ: typ, eval: func() value {
		for i, test := range tests {
			if test() == yes {
				return results[i].eval()
			}
		}
		return value{}
	}}
}
