package standin

import (
	"github.com/shopspring/decimal"

	"github.com/apdex-stream/apdex-stream/tests/standin/sqlval"
)

func arithmetic(op string, a, b expression) expression {
	typ := sqlval.Common(a.typ, b.typ)
	joins := op == "Add" && typ.Sized()
	switch {
	case joins:
		if typ.Base == sqlval.Binary || typ.Base == sqlval.Char || typ.Base == sqlval.NChar {
			typ.Base++
		}
		if typ.Length != sqlval.Max {
			typ.Length = min(4000, a.typ.Length+b.typ.Length)
		}
	case typ.IsDecimal():
		// The precision is wider than a real server's, and the scale the same but for division.
		scale := map[string]int{"Multiply": a.typ.Scale + b.typ.Scale, "Divide": max(6, typ.Scale)}[op]
		typ = sqlval.Of(typ.Base, 38, max(scale, typ.Scale))
	case typ.Base == sqlval.Untyped:
		return a
	case typ.Kind() != sqlval.KindNumber && typ.Kind() != sqlval.KindFloat || typ.Base == sqlval.Bit && op[0] != 'B':
		fail(8117, "Operand data type %s is invalid for %s operator.", typ.Name(), op)
	}
	a, b = a.as(typ), b.as(typ)
	return expression{typ: typ, eval: func() value {
		x, y := a.eval(), b.eval()
		if x.IsNull() || y.IsNull() {
			return value{}
		}
		if joins {
			x.Str += y.Str
		} else {
			x = sqlval.FromDecimal(calculate(op, x.Decimal(), y.Decimal()))
		}
		return sqlval.Convert(x, typ, typ, 0)
	}}
}

func calculate(op string, x, y decimal.Decimal) decimal.Decimal {
	if y.IsZero() && (op == "Divide" || op == "Modulo") {
		fail(8134, "Divide by zero error encountered.")
	}
	switch op {
	case "Add":
		return x.Add(y)
	case "Subtract":
		return x.Sub(y)
	case "Multiply":
		return x.Mul(y)
	case "Divide":
		return x.Div(y)
	case "Modulo":
		return x.Mod(y)
	case "BitwiseAnd":
		return decimal.NewFromInt(x.IntPart() & y.IntPart())
	case "BitwiseOr":
		return decimal.NewFromInt(x.IntPart() | y.IntPart())
	case "BitwiseXor":
		return decimal.NewFromInt(x.IntPart() ^ y.IntPart())
	}
	panic(unsupported("the operator " + op))
}
