// Package columnar turns JSON values into columns in ClickHouse's Native format.
//
// It is exact: a value that the type cannot hold is an error, where the server and the driver
// would wrap, clamp or round it. It writes the bytes itself, which BenchmarkRow finds about seven
// times as fast as decoding each value for the driver.
package columnar

import (
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/apdex-stream/apdex-stream/internal/rawjson"
)

// Column is a growing column of one type.
type Column interface {
	// Append adds a value. After an error, Truncate removes whatever part of it was added.
	Append(v rawjson.Value) error
	// AppendZero adds the type's empty value, or NULL.
	AppendZero()
	// Truncate keeps the first rows.
	Truncate(rows int)
	// Bytes is about how much memory the column holds.
	Bytes() int
	// encode appends the parts, which are columns of this one's type, as one column.
	encode(dst []byte, parts []Column) []byte
}

// Type is a ClickHouse type that can be filled from JSON.
type Type struct {
	// Wire is the type that is sent. The server converts it to the declared one without loss.
	Wire string
	// New returns an empty column with room for some rows.
	New func(rows int) Column
	// Clock is set for a date or a time that cannot be NULL.
	Clock *Clock
	// Counting is set for a type that holds times anywhere inside.
	Counting *Counting
}

var errNull = errors.New("is null, and the column is not Nullable")

// ParseType reads a type as system.columns shows it.
func ParseType(declared string) (Type, error) {
	if declared == "LowCardinality(String)" {
		return Type{Wire: declared, New: func(rows int) Column {
			return &dictionary{index: map[string]uint32{}, rows: make([]uint32, 0, rows)}
		}}, nil
	}
	return parseType(declared, &Counting{})
}

func parseType(declared string, counting *Counting) (Type, error) {
	name, inner, _ := strings.Cut(declared, "(")
	args := SplitList(strings.TrimSuffix(inner, ")"))
	number := func(i int) int {
		n, _ := strconv.Atoi(args[i])
		return n
	}
	scalar := func(width int, parse parser) (Type, error) {
		return fixedType(declared, make([]byte, width), parse), nil
	}
	switch name {
	case "String":
		return Type{Wire: declared, New: func(rows int) Column { return &text{ends: make([]int, 0, rows)} }}, nil
	case "LowCardinality", "SimpleAggregateFunction":
		return parseType(args[len(args)-1], counting)
	case "Nullable", "Array", "Map", "Tuple":
		return compositeType(name, args, counting)
	case "Date", "Date32", "DateTime", "DateTime64":
		clock := newClock(name, args, counting)
		t, err := scalar(clock.width, clock.parse)
		t.Clock, t.Counting = clock, counting
		return t, err
	case "Enum8", "Enum16":
		return enumType(declared, name, args)
	case "Decimal":
		return scalar(decimalParser(number(0), number(1)))
	case "FixedString":
		return scalar(number(0), fixedStringParser(number(0)))
	case "Float32":
		return scalar(4, floatParser(32))
	case "Float64":
		return scalar(8, floatParser(64))
	case "Bool":
		return scalar(1, parseBool)
	case "UUID":
		return scalar(16, parseUUID)
	case "IPv4":
		return scalar(4, parseIPv4)
	case "IPv6":
		return scalar(16, parseIPv6)
	}
	if digits, ok := strings.CutPrefix(strings.TrimPrefix(name, "U"), "Int"); ok {
		if bits, err := strconv.Atoi(digits); err == nil {
			return scalar(bits/8, integerParser(bits, name[0] != 'U'))
		}
	}
	return Type{}, fmt.Errorf("the type %s cannot be filled from JSON", declared)
}

// SplitList splits SQL at the commas that are outside brackets and quotes.
func SplitList(sql string) []string {
	var (
		items        []string
		depth, start int
		quote        byte
	)
	for i := 0; i < len(sql); i++ {
		switch c := sql[i]; {
		case quote != 0 && c == '\\':
			i++
		case quote != 0:
			if c == quote {
				quote = 0
			}
		case c == '\'' || c == '`':
			quote = c
		case c == '(' || c == '[':
			depth++
		case c == ')' || c == ']':
			depth--
		case c == ',' && depth == 0:
			items, start = append(items, strings.TrimSpace(sql[start:i])), i+1
		}
	}
	items = append(items, strings.TrimSpace(sql[start:]))
	return slices.DeleteFunc(items, func(item string) bool { return item == "" })
}

var unescaper = strings.NewReplacer(`\\`, `\`, `\'`, `'`, "\\`", "`", `\n`, "\n", `\t`, "\t", `\r`, "\r", `\0`, "\x00", `\b`, "\b", `\f`, "\f")

// Unquote returns a name or a string as the server prints it, without its quotes.
func Unquote(sql string) string {
	if last := len(sql) - 1; last > 0 && (sql[0] == '`' || sql[0] == '\'') && sql[last] == sql[0] {
		return unescaper.Replace(sql[1:last])
	}
	return sql
}
