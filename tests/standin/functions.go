package standin

import (
	"slices"
	"strings"
	"time"

	"github.com/google/uuid"
	"github.com/sqlc-dev/teesql/ast"

	"github.com/apdex-stream/apdex-stream/tests/standin/sqlval"
)

var longText = sqlval.Of(sqlval.NVarChar, sqlval.Max)

// function compiles a call. The functions here are those whose type depends on their arguments'.
func (sc *scope) function(call *ast.FunctionCall) expression {
	name := fold(call.FunctionName.Value)
	if target, ok := call.CallTarget.(*ast.MultiPartIdentifierCallTarget); ok {
		name = fold(nameFrom(texts(target.MultiPartIdentifier.Identifiers)).object) + "." + name
	}
	switch {
	case call.OverClause != nil:
		panic(unsupported("window functions"))
	case slices.Contains(aggregateNames, name):
		return sc.aggregate(name, call)
	case slices.Contains([]string{"dateadd", "datediff", "datediff_big", "datepart"}, name):
		return sc.dateFunction(name, call.Parameters)
	}
	args := sc.scalars(call.Parameters)
	switch name {
	case "isnull":
		first, second := args[0], args[1].as(args[0].typ)
		return expression{typ: first.typ, eval: func() value {
			if v := first.eval(); !v.IsNull() {
				return v
			}
			return second.eval()
		}}
	case "abs":
		return derived(args[0].typ, args, func(v []value) any { return v[0].Decimal().Abs() })
	case "datalength":
		return derived(sqlval.Of(sqlval.BigInt), args, func(v []value) any {
			if typ := args[0].typ; typ.Sized() || typ.IsLegacyLOB() {
				return len(sqlval.Convert(v[0], typ, sqlval.Of(sqlval.VarBinary, sqlval.Max), 0).Str)
			}
			return args[0].typ.Size()
		})
	case "substring":
		if args[0].typ.Kind() == sqlval.KindBinary {
			return derived(sqlval.Of(sqlval.VarBinary, 8000), args, func(v []value) any { return part([]byte(v[0].Str), v[1].Int, v[2].Int) })
		}
	case "concat":
		joined := constant(sqlval.FromGo(""))
		for _, e := range args {
			piece := e.as(longText)
			joined = arithmetic("Add", joined, expression{typ: longText, eval: func() value { return sqlval.FromText(piece.eval().Str) }})
		}
		return joined
	}
	return sc.callFunction(name, args)
}

// derived is a function that gives NULL when any argument is NULL.
func derived(typ sqlval.Type, args []expression, compute func([]value) any) expression {
	return expression{typ: typ, eval: func() value {
		values := make([]value, len(args))
		for i, e := range args {
			if values[i] = e.eval(); values[i].IsNull() {
				return value{}
			}
		}
		return fromGo(compute(values), typ)
	}}
}

func part[T any](all []T, start, length int64) []T {
	size := int64(len(all))
	return all[min(max(start-1, 0), size):min(max(start-1+length, 0), size)]
}

var dateUnits = map[string]time.Duration{
	"day": 24 * time.Hour, "dd": 24 * time.Hour, "hour": time.Hour, "hh": time.Hour, "minute": time.Minute, "mi": time.Minute,
	"second": time.Second, "ss": time.Second, "millisecond": time.Millisecond, "ms": time.Millisecond, "microsecond": time.Microsecond,
}

func (sc *scope) dateFunction(name string, parameters []ast.ScalarExpression) expression {
	unitName := ""
	switch n := parameters[0].(type) {
	case *ast.ColumnReferenceExpression:
		unitName = fold(n.MultiPartIdentifier.Identifiers[0].Value)
	case *ast.IdentifierLiteral:
		unitName = fold(n.Value)
	}
	args := sc.scalars(parameters[1:])
	for i, e := range args {
		if e.typ.Kind() != sqlval.KindTime && (name != "dateadd" || i > 0) {
			args[i] = e.as(sqlval.Of(sqlval.DateTime))
		}
	}
	unit := int64(dateUnits[unitName] / 100)
	switch {
	case name == "datepart" && (unitName == "tz" || unitName == "tzoffset"):
		return derived(sqlval.Of(sqlval.Int), args, func(v []value) any { return int(v[0].Offset) })
	case name == "datepart" || unit == 0:
		panic(unsupported(name + " of " + unitName))
	case name == "dateadd":
		args[0] = args[0].as(sqlval.Of(sqlval.Int))
		return derived(args[1].typ, args, func(v []value) any {
			v[1].Int += v[0].Int * unit
			return v[1]
		})
	}
	typ := sqlval.Of(sqlval.Int)
	if name == "datediff_big" {
		typ = sqlval.Of(sqlval.BigInt)
	}
	return derived(typ, args, func(v []value) any { return v[1].Int/unit - v[0].Int/unit })
}

// addPure registers a function of its arguments alone, which gives NULL when the first is NULL.
func addPure(name, result string, compute func(args []value) any) {
	addFunction(name, result, func(_ *session, args []value) (any, error) {
		if args[0].IsNull() {
			return nil, nil
		}
		return compute(args), nil
	})
}

// addProperty registers a function that cannot fail.
func addProperty(names, result string, compute func(s *session, args []value) any) {
	for name := range strings.FieldsSeq(names) {
		addFunction(name, result, func(s *session, args []value) (any, error) { return compute(s, args), nil })
	}
}

func init() {
	const text = "nvarchar(max)"
	addPure("LOWER", text, func(a []value) any { return strings.ToLower(a[0].Str) })
	addPure("UPPER", text, func(a []value) any { return strings.ToUpper(a[0].Str) })
	addPure("LTRIM", text, func(a []value) any { return strings.TrimLeft(a[0].Str, " ") })
	addPure("RTRIM", text, func(a []value) any { return strings.TrimRight(a[0].Str, " ") })
	addPure("LEN", "int", func(a []value) any { return len([]rune(strings.TrimRight(a[0].Str, " "))) })
	addPure("NCHAR", "nchar(1)", func(a []value) any { return string(rune(a[0].Int)) })
	addPure("CHAR", "char(1)", func(a []value) any { return sqlval.DecodeCodePage([]byte{byte(a[0].Int)}) })
	addPure("REPLICATE", text, func(a []value) any { return strings.Repeat(a[0].Str, int(a[1].Int)) })
	addPure("REPLACE", text, func(a []value) any { return strings.ReplaceAll(a[0].Str, a[1].Str, a[2].Str) })
	addPure("SUBSTRING", text, func(a []value) any { return string(part([]rune(a[0].Str), a[1].Int, a[2].Int)) })
	addPure("LEFT", text, func(a []value) any { return string(part([]rune(a[0].Str), 1, a[1].Int)) })
	addPure("RIGHT", text, func(a []value) any {
		all := []rune(a[0].Str)
		return string(all[max(0, len(all)-int(a[1].Int)):])
	})
	addPure("CHARINDEX", "int", func(a []value) any {
		head, _, found := strings.Cut(fold(a[1].Str), fold(a[0].Str))
		if !found {
			return 0
		}
		return len([]rune(head)) + 1
	})
	addPure("QUOTENAME", "nvarchar(258)", func(a []value) any {
		quoted := quote(a[0].Str)
		if mark := a[1].Str; mark == "'" || mark == `"` {
			quoted = mark + strings.ReplaceAll(a[0].Str, mark, mark+mark) + mark
		}
		return when(len([]rune(a[0].Str)) <= 128, quoted)
	})
	addPure("PARSENAME", "sysname", func(a []value) any {
		parts := nameParts(a[0].Str)
		if at := len(parts) - int(a[1].Int); at >= 0 && at < len(parts) {
			return parts[at]
		}
		return nil
	})
	addPure("SWITCHOFFSET", "datetimeoffset", func(a []value) any {
		a[0].Offset = offsetOf(a[1])
		return a[0]
	})
	addPure("TODATETIMEOFFSET", "datetimeoffset", func(a []value) any {
		a[0].Offset = offsetOf(a[1])
		a[0].Int -= int64(a[0].Offset) * 60 * sqlval.TicksPerSecond
		return a[0]
	})

	local := func(s *session, _ []value) any { return s.server.now() }
	utc := func(s *session, _ []value) any { return s.server.now().UTC() }
	addProperty("GETDATE CurrentTimestamp", "datetime", local)
	addProperty("SYSDATETIME", "datetime2", local)
	addProperty("SYSDATETIMEOFFSET", "datetimeoffset", local)
	addProperty("GETUTCDATE", "datetime", utc)
	addProperty("SYSUTCDATETIME", "datetime2", utc)
	addProperty("NEWID", "uniqueidentifier", func(*session, []value) any { return uuid.New() })
}

// offsetOf reads minutes, or text such as +03:00.
func offsetOf(v value) int16 {
	if v.Kind == sqlval.KindText {
		return fromGo("2000-01-01 00:00:00"+v.Str, sqlval.Of(sqlval.DateTimeOffset)).Offset
	}
	return int16(v.Int)
}
