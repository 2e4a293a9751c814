package sqlval

import (
	"cmp"
	"fmt"
	"math"
	"math/big"
	"strings"
	"time"
	"unicode"
	"unicode/utf8"

	"github.com/google/uuid"
	"github.com/shopspring/decimal"
)

// Kind tells which fields of a Value are in use.
type Kind uint8

// The kinds of value.
const (
	KindNull   Kind = iota
	KindNumber      // Int scaled by Scale, or the digits in Str when they do not fit
	KindFloat       // the bits in Int
	KindText        // Str, in UTF-8
	KindBinary      // Str
	KindGUID        // Str, in wire order
	KindTime        // Int in ticks of UTC since the year 1, shown at Offset minutes
)

// The length of a tick is 100 ns, the finest unit of SQL Server's clocks.
const (
	TicksPerSecond = 10_000_000
	TicksPerDay    = 86_400 * TicksPerSecond
	// Day1900 is the day from which datetime counts.
	Day1900 = 693_595

	secondsTo1970 = 62_135_596_800
)

// Value is one SQL value. The zero Value is NULL. It is a struct so that rows cost no allocation
// per cell.
type Value struct {
	Kind  Kind
	Scale uint8
	// Inner is the type of the value that a sql_variant holds.
	Inner  Base
	Offset int16
	Int    int64
	Str    string
}

// FromInt returns an integer.
func FromInt(n int64) Value { return Value{Kind: KindNumber, Int: n} }

// FromFloat returns a float.
func FromFloat(f float64) Value { return Value{Kind: KindFloat, Int: int64(math.Float64bits(f))} }

// FromText returns a string.
func FromText(s string) Value { return Value{Kind: KindText, Str: s} }

// FromBytes returns a binary value.
func FromBytes(b []byte) Value { return Value{Kind: KindBinary, Str: string(b)} }

// FromDecimal returns an exact number.
func FromDecimal(d decimal.Decimal) Value {
	scale := max(0, -d.Exponent())
	digits := d.Shift(scale).BigInt()
	if digits.IsInt64() {
		return Value{Kind: KindNumber, Scale: uint8(scale), Int: digits.Int64()}
	}
	return Value{Kind: KindNumber, Scale: uint8(scale), Str: digits.String()}
}

// FromTime returns the instant t with its offset.
func FromTime(t time.Time) Value {
	_, offset := t.Zone()
	ticks := (t.Unix()+secondsTo1970)*TicksPerSecond + int64(t.Nanosecond()/100)
	return Value{Kind: KindTime, Int: ticks, Offset: int16(offset / 60)}
}

// FromGo returns the value that x stands for, and the type it would have as a parameter.
func FromGo(x any) (Value, Type) {
	switch x := x.(type) {
	case nil:
		return Value{}, Type{}
	case Value:
		return x, x.natural()
	case bool:
		if x {
			return FromInt(1), Of(Bit)
		}
		return FromInt(0), Of(Bit)
	case int:
		return FromInt(int64(x)), Of(Int)
	case int64:
		return FromInt(x), Of(BigInt)
	case float64:
		return FromFloat(x), Of(Float)
	case decimal.Decimal:
		return FromGo(FromDecimal(x))
	case string:
		return FromText(x), Of(NVarChar, Max)
	case []byte:
		return FromBytes(x), Of(VarBinary, Max)
	case time.Time:
		return FromTime(x), Of(DateTimeOffset)
	case uuid.UUID:
		return Value{Kind: KindGUID, Str: swapGUID(string(x[:]))}, Of(GUID)
	}
	panic(fmt.Sprintf("sqlval: no SQL type for %T", x))
}

func (v Value) natural() Type {
	switch v.Kind {
	case KindNumber:
		return Of(Numeric, 38, int(v.Scale))
	case KindFloat:
		return Of(Float)
	case KindText:
		return Of(NVarChar, 4000)
	case KindBinary:
		return Of(VarBinary, 8000)
	case KindGUID:
		return Of(GUID)
	case KindTime:
		return Of(DateTimeOffset)
	}
	return Type{}
}

// InnerType returns the type of the value that a sql_variant holds.
func (v Value) InnerType() Type {
	if t := Of(v.Inner); !t.Sized() && !t.IsDecimal() {
		return t
	}
	t := v.natural()
	t.Base = v.Inner
	return t
}

// swapGUID turns wire order into the order shown, and back.
func swapGUID(s string) string {
	return string([]byte{s[3], s[2], s[1], s[0], s[5], s[4], s[7], s[6]}) + s[8:]
}

// IsNull reports whether v is NULL.
func (v Value) IsNull() bool { return v.Kind == KindNull }

// Digits returns a number without its decimal point.
func (v Value) Digits() *big.Int {
	if n, ok := new(big.Int).SetString(v.Str, 10); ok {
		return n
	}
	return big.NewInt(v.Int)
}

// Decimal returns a number or a float.
func (v Value) Decimal() decimal.Decimal {
	if v.Kind == KindFloat {
		return decimal.NewFromFloat(v.Float())
	}
	return decimal.NewFromBigInt(v.Digits(), -int32(v.Scale))
}

// Float returns a number or a float.
func (v Value) Float() float64 {
	if v.Kind == KindFloat {
		return math.Float64frombits(uint64(v.Int))
	}
	return v.Decimal().InexactFloat64()
}

// Time returns a date or time at its offset.
func (v Value) Time() time.Time {
	t := time.Unix(v.Int/TicksPerSecond-secondsTo1970, v.Int%TicksPerSecond*100).UTC()
	if v.Offset != 0 {
		t = t.In(time.FixedZone("", int(v.Offset)*60))
	}
	return t
}

// Compare orders two values of comparable types as a case-insensitive collation does. NULL is lowest.
func Compare(a, b Value) int {
	switch {
	case a.Kind == KindNull || b.Kind == KindNull:
		return cmp.Compare(a.Kind, b.Kind)
	case a.Kind == KindFloat || b.Kind == KindFloat:
		return cmp.Compare(a.Float(), b.Float())
	case a.Kind == KindNumber && (a.Scale != b.Scale || a.Str != "" || b.Str != ""):
		return a.Decimal().Cmp(b.Decimal())
	case a.Kind == KindText:
		return compareText(strings.TrimRight(a.Str, " "), strings.TrimRight(b.Str, " "))
	case a.Kind == KindBinary && len(a.Str) == len(b.Str):
		return strings.Compare(a.Str, b.Str)
	case a.Kind == KindBinary:
		return strings.Compare(strings.TrimRight(a.Str, "\x00"), strings.TrimRight(b.Str, "\x00"))
	case a.Kind == KindGUID:
		// SQL Server sorts GUIDs by their groups from the right.
		order := func(s string) string { return s[10:] + s[8:10] + s[6:8] + s[4:6] + s[:4] }
		return strings.Compare(order(a.Str), order(b.Str))
	}
	return cmp.Compare(a.Int, b.Int)
}

func compareText(a, b string) int {
	for a != "" && b != "" {
		x, n := utf8.DecodeRuneInString(a)
		y, m := utf8.DecodeRuneInString(b)
		if c := cmp.Compare(unicode.ToLower(x), unicode.ToLower(y)); c != 0 {
			return c
		}
		a, b = a[n:], b[m:]
	}
	return cmp.Compare(len(a), len(b))
}
