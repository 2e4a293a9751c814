package sqlval

import (
	"encoding/binary"
	"encoding/hex"
	"math"
	"strconv"
	"strings"
	"time"
	"unicode/utf16"

	"github.com/google/uuid"
	"github.com/shopspring/decimal"
	"golang.org/x/text/encoding/charmap"
)

// CheckImplicit refuses the conversions that SQL Server makes only when told to.
func CheckImplicit(from, to Type) {
	if from.Base == Untyped || from.Base == to.Base || to.Base == Variant || to.Base >= HierarchyID {
		return
	}
	f, t := from.Kind(), to.Kind()
	if from.Base == Variant || t == KindBinary && (f == KindText || f == KindTime) || f == KindTime && t == KindNumber {
		panic(Errorf(257, "Implicit conversion from data type %s to %s is not allowed.", from.Name(), to.Name()))
	}
}

// Store converts v for a column, where cutting a string short is an error.
func Store(v Value, from, to Type) Value {
	if to.Sized() && to.Length != Max && len(v.Str) > to.Length && v.Kind == to.Kind() {
		if v.Kind == KindBinary || len(utf16.Encode([]rune(strings.TrimRight(v.Str, " ")))) > to.Length {
			panic(Errorf(8152, "String or binary data would be truncated."))
		}
	}
	return Convert(v, from, to, 0)
}

// Convert is CONVERT(to, v, style).
func Convert(v Value, from, to Type, style int) Value {
	if v.IsNull() || to.Base == Untyped {
		return v
	}
	if from.Base == Variant {
		from, v.Inner = v.InnerType(), Untyped
	}
	switch to.Kind() {
	case KindNumber:
		return toNumber(v, from, to)
	case KindFloat:
		if v.Kind != KindFloat {
			v = FromDecimal(decimalOf(v, from, to))
		}
		if to.Base == Real {
			return FromFloat(float64(float32(v.Float())))
		}
		return FromFloat(v.Float())
	case KindText:
		return FromText(fitText(format(v, from, to, style), to))
	case KindBinary:
		return toBinary(v, from, to, style)
	case KindGUID:
		return toGUID(v, from, to)
	case KindTime:
		return toTime(v, from, to)
	}
	v.Inner = from.Base
	return v
}

func clash(from, to Type) *Error {
	return Errorf(206, "Operand type clash: %s is incompatible with %s", from.Name(), to.Name())
}

func decimalOf(v Value, from, to Type) decimal.Decimal {
	switch v.Kind {
	case KindNumber, KindFloat:
		return v.Decimal()
	case KindBinary:
		padded := append(make([]byte, 8), v.Str...)
		return decimal.NewFromInt(int64(binary.BigEndian.Uint64(padded[len(padded)-8:])))
	case KindText:
		d, err := decimal.NewFromString(strings.TrimSpace(v.Str))
		if err != nil || to.IsInteger() && d.Exponent() != 0 {
			panic(Errorf(245, "Conversion failed when converting the %s value '%s' to data type %s.", from.Name(), v.Str, to.Name()))
		}
		return d
	}
	panic(clash(from, to))
}

func toNumber(v Value, from, to Type) Value {
	if v.Kind != KindNumber || int(v.Scale) != to.Scale {
		d := decimalOf(v, from, to)
		if to.IsInteger() {
			d = d.Truncate(0)
		}
		v = FromDecimal(d.Round(int32(to.Scale)))
	}
	fits := v.Str == ""
	switch to.Base {
	case Bit:
		if v.Int != 0 || !fits {
			return FromInt(1)
		}
	case TinyInt:
		fits = fits && v.Int == int64(uint8(v.Int))
	case SmallInt:
		fits = fits && v.Int == int64(int16(v.Int))
	case Int, SmallMoney:
		fits = fits && v.Int == int64(int32(v.Int))
	case Decimal, Numeric:
		digits := v.Str
		if fits {
			digits = strconv.FormatInt(v.Int, 10)
		}
		fits = len(strings.TrimPrefix(digits, "-")) <= to.Precision
	}
	if !fits {
		panic(Errorf(8115, "Arithmetic overflow error converting %s to data type %s.", from.Name(), to.Name()))
	}
	return v
}

func format(v Value, from, to Type, style int) string {
	switch v.Kind {
	case KindNumber:
		return v.Decimal().StringFixed(int32(v.Scale))
	case KindFloat:
		return strconv.FormatFloat(v.Float(), 'g', 6, 64)
	case KindGUID:
		return strings.ToUpper(uuid.UUID([]byte(swapGUID(v.Str))).String())
	case KindTime:
		return v.Time().Format(layout(from, style))
	case KindBinary:
		switch digits := strings.ToUpper(hex.EncodeToString([]byte(v.Str))); {
		case style == 1:
			return "0x" + digits
		case style == 2:
			return digits
		case to.IsUnicode():
			return DecodeUTF16([]byte(v.Str))
		}
		return DecodeCodePage([]byte(v.Str))
	}
	return v.Str
}

func layout(t Type, style int) string {
	clock := "15:04:05"
	if t.Scale > 0 && style != 120 && style != 20 {
		clock += "." + strings.Repeat("0", t.Scale)
	}
	if t.Base == DateTimeOffset {
		clock += " -07:00"
	}
	switch {
	case t.Base == Date || style == 23:
		return time.DateOnly
	case t.Base == Time:
		return clock
	case style == 126 || style == 127:
		return "2006-01-02T" + strings.ReplaceAll(clock, " ", "")
	case style == 0 && !t.HasFraction():
		return "Jan _2 2006 3:04PM"
	}
	return "2006-01-02 " + clock
}

func fitText(s string, to Type) string {
	if !to.IsUnicode() {
		s = DecodeCodePage(AppendCodePage(nil, s))
	}
	fixed := to.Base == Char || to.Base == NChar
	if !to.Sized() || to.Length == Max || !fixed && len(s) <= to.Length {
		return s
	}
	units := utf16.Encode([]rune(s))
	if len(units) > to.Length {
		return string(utf16.Decode(units[:to.Length]))
	}
	if fixed {
		s += strings.Repeat(" ", to.Length-len(units))
	}
	return s
}

func toBinary(v Value, from, to Type, style int) Value {
	s := v.Str
	switch {
	case v.Kind == KindText && style > 0:
		raw, err := hex.DecodeString(strings.TrimPrefix(s, "0x"))
		if err != nil {
			panic(Errorf(8114, "Error converting data type %s to %s.", from.Name(), to.Name()))
		}
		s = string(raw)
	case v.Kind == KindText && from.IsUnicode():
		s = string(AppendUTF16(nil, s))
	case v.Kind == KindText:
		s = string(AppendCodePage(nil, s))
	case from.IsInteger():
		// Integers are padded and cut on the left.
		raw, size := binary.BigEndian.AppendUint64(make([]byte, max(0, to.Length)), uint64(v.Int)), from.Size()
		if to.Base == Binary || to.Length != Max && to.Length < size {
			size = to.Length
		}
		s = string(raw[len(raw)-size:])
	case v.Kind != KindBinary && v.Kind != KindGUID:
		panic(clash(from, to))
	}
	if to.Length > 0 && len(s) > to.Length {
		s = s[:to.Length]
	}
	if to.Base == Binary || to.Base == Timestamp {
		s += strings.Repeat("\x00", to.Length-len(s))
	}
	return Value{Kind: KindBinary, Str: s}
}

func toGUID(v Value, from, to Type) Value {
	switch v.Kind {
	case KindGUID, KindBinary:
		return Value{Kind: KindGUID, Str: (v.Str + strings.Repeat("\x00", 16))[:16]}
	case KindText:
		id, err := uuid.Parse(v.Str)
		if err != nil {
			panic(Errorf(8169, "Conversion failed when converting from a character string to uniqueidentifier."))
		}
		v, _ = FromGo(id)
		return v
	}
	panic(clash(from, to))
}

func parseTime(text string) Value {
	text = strings.Replace(strings.TrimSpace(text), "T", " ", 1)
	for _, day := range []string{"2006-01-02 ", "20060102 ", ""} {
		for _, clock := range []string{"15:04:05", "15:04:05Z07:00", "15:04:05 Z07:00", "15:04", ""} {
			if t, err := time.Parse(strings.TrimSpace(day+clock), text); err == nil {
				if day == "" {
					t = t.AddDate(1900, 0, 0)
				}
				return FromTime(t)
			}
		}
	}
	panic(Errorf(241, "Conversion failed when converting date and/or time from character string."))
}

func toTime(v Value, from, to Type) Value {
	switch {
	case v.Kind == KindText:
		v = parseTime(v.Str)
	case v.Kind == KindNumber && (to.Base == DateTime || to.Base == SmallDateTime):
		v = Value{Kind: KindTime, Int: Day1900*TicksPerDay + int64(v.Float()*TicksPerDay)}
	case v.Kind != KindTime:
		panic(clash(from, to))
	case from.Base == Time && to.Base != Time:
		v.Int += Day1900 * TicksPerDay
	}
	if to.Base != DateTimeOffset {
		v.Int, v.Offset = v.Int+int64(v.Offset)*60*TicksPerSecond, 0
	}
	round := func(unit int64) int64 { return (v.Int + unit/2) / unit * unit }
	switch to.Base {
	case Date:
		v.Int -= v.Int % TicksPerDay
	case SmallDateTime:
		v.Int = round(60 * TicksPerSecond)
	case DateTime:
		// A datetime counts three-hundredths of a second.
		part := v.Int % TicksPerSecond
		v.Int += ((part*300+TicksPerSecond/2)/TicksPerSecond*TicksPerSecond+150)/300 - part
	case Time:
		v.Int = round(TickUnit(to.Scale)) % TicksPerDay
	default:
		v.Int = round(TickUnit(to.Scale))
	}
	if year := v.Time().Year(); to.Base == DateTime && year < 1753 || to.Base == SmallDateTime && (year < 1900 || year > 2079) {
		panic(Errorf(242, "The conversion of a %s data type to a %s data type resulted in an out-of-range value.", from.Name(), to.Name()))
	}
	return v
}

// TickUnit returns the ticks in the last digit of a time with that scale.
func TickUnit(scale int) int64 { return int64(math.Pow10(7 - scale)) }

// AppendUTF16 appends s in little-endian UTF-16.
func AppendUTF16(dst []byte, s string) []byte {
	for _, r := range s {
		if r > 0xFFFF {
			var high rune
			high, r = utf16.EncodeRune(r)
			dst = append(dst, byte(high), byte(high>>8))
		}
		dst = append(dst, byte(r), byte(r>>8))
	}
	return dst
}

// DecodeUTF16 reads little-endian UTF-16.
func DecodeUTF16(b []byte) string {
	units := make([]uint16, len(b)/2)
	for i := range units {
		units[i] = binary.LittleEndian.Uint16(b[2*i:])
	}
	return string(utf16.Decode(units))
}

// AppendCodePage appends s in Windows-1251, the code page of the server's collation.
func AppendCodePage(dst []byte, s string) []byte {
	for _, r := range s {
		b, ok := charmap.Windows1251.EncodeRune(r)
		if !ok {
			b = '?'
		}
		dst = append(dst, b)
	}
	return dst
}

// DecodeCodePage reads Windows-1251.
func DecodeCodePage(b []byte) string {
	var s strings.Builder
	for _, c := range b {
		s.WriteRune(charmap.Windows1251.DecodeByte(c))
	}
	return s.String()
}
