package tds

import (
	"math"
	"slices"

	"github.com/apdex-stream/apdex-stream/tests/standin/sqlval"
)

const typeNull = 0x1F

// wireTypes holds the nullable form of each type.
var wireTypes = [...]byte{
	sqlval.Untyped: 0x26, sqlval.Bit: 0x68, sqlval.GUID: 0x24,
	sqlval.TinyInt: 0x26, sqlval.SmallInt: 0x26, sqlval.Int: 0x26, sqlval.BigInt: 0x26,
	sqlval.SmallMoney: 0x6E, sqlval.Money: 0x6E, sqlval.Decimal: 0x6A, sqlval.Numeric: 0x6C,
	sqlval.Real: 0x6D, sqlval.Float: 0x6D,
	sqlval.Binary: 0xAD, sqlval.VarBinary: 0xA5, sqlval.Timestamp: 0xAD,
	sqlval.Char: 0xAF, sqlval.VarChar: 0xA7, sqlval.NChar: 0xEF, sqlval.NVarChar: 0xE7,
	sqlval.Image: 0x22, sqlval.Text: 0x23, sqlval.NText: 0x63,
	sqlval.Time: 0x29, sqlval.Date: 0x28, sqlval.SmallDateTime: 0x6F, sqlval.DateTime: 0x6F,
	sqlval.DateTime2: 0x2A, sqlval.DateTimeOffset: 0x2B,
	sqlval.XML: 0xF1, sqlval.Variant: 0x62,
	sqlval.HierarchyID: 0xF0, sqlval.Geometry: 0xF0, sqlval.Geography: 0xF0,
}

// collation is Cyrillic_General_CI_AS, the usual one under 1C.
var collation = []byte{0x19, 0x04, 0xD0, 0x00, 0x00}

func appendType(dst []byte, t sqlval.Type) []byte {
	dst = append(dst, wireTypes[t.Base])
	switch {
	case t.Sized() || t.Base == sqlval.Timestamp:
		return appendCollation(appendInt(dst, 2, int64(t.Size())), t)
	case t.IsLegacyLOB():
		dst = appendCollation(appendInt(dst, 4, math.MaxInt32), t)
		return appendName(append(dst, 1), 2, "table")
	case t.Base == sqlval.XML:
		return append(dst, 0)
	case t.Base == sqlval.Variant:
		return appendInt(dst, 4, 8009)
	case t.Base >= sqlval.HierarchyID:
		dst = appendName(appendName(appendInt(dst, 2, int64(t.Size())), 1, "master"), 1, "sys")
		return appendName(appendName(dst, 1, t.Name()), 2, "Microsoft.SqlServer.Types")
	case t.Base == sqlval.Date:
		return dst
	case t.HasFraction():
		return append(dst, byte(t.Scale))
	case t.IsDecimal():
		return append(dst, byte(t.Size()), byte(t.Precision), byte(t.Scale))
	}
	return append(dst, byte(t.Size()))
}

func appendCollation(dst []byte, t sqlval.Type) []byte {
	if t.Kind() == sqlval.KindText {
		return append(dst, collation...)
	}
	return dst
}

func (c *Conn) appendValue(dst []byte, v *sqlval.Value, t *sqlval.Type) []byte {
	switch {
	case t.Length == sqlval.Max || t.Base == sqlval.XML || t.Base >= sqlval.HierarchyID:
		if v.IsNull() {
			return appendInt(dst, 8, -1)
		}
		raw := c.appendString(nil, v, t)
		dst = appendInt(dst, 8, int64(len(raw)))
		for chunk := range slices.Chunk(raw, 8000) {
			dst = append(appendInt(dst, 4, int64(len(chunk))), chunk...)
		}
		return appendInt(dst, 4, 0)
	case t.Sized() || t.Base == sqlval.Timestamp:
		if v.IsNull() {
			return appendInt(dst, 2, -1)
		}
		at := len(dst)
		dst = c.appendString(append(dst, 0, 0), v, t)
		le.PutUint16(dst[at:], uint16(len(dst)-at-2))
		return dst
	case t.Base == sqlval.Variant:
		raw := c.variant(v)
		return append(appendInt(dst, 4, int64(len(raw))), raw...)
	case v.IsNull():
		return append(dst, 0)
	case t.IsLegacyLOB():
		// A text pointer and a timestamp come first; clients ignore both.
		raw := c.appendString(nil, v, t)
		dst = append(append(dst, 16), make([]byte, 24)...)
		return append(appendInt(dst, 4, int64(len(raw))), raw...)
	}
	size := t.Size()
	return appendFixed(append(dst, byte(size)), v, t, size)
}

// appendString remembers the UTF-16 of the strings it has sent: 1C's comments repeat, and
// encoding them is most of the cost of a row.
func (c *Conn) appendString(dst []byte, v *sqlval.Value, t *sqlval.Type) []byte {
	switch {
	case v.Kind != sqlval.KindText:
		return append(dst, v.Str...)
	case !t.IsUnicode():
		return sqlval.AppendCodePage(dst, v.Str)
	}
	raw, known := c.encoded[v.Str]
	if !known {
		if len(c.encoded) > 4096 {
			clear(c.encoded)
		}
		raw = sqlval.AppendUTF16(nil, v.Str)
		c.encoded[v.Str] = raw
	}
	return append(dst, raw...)
}

func appendFixed(dst []byte, v *sqlval.Value, t *sqlval.Type, size int) []byte {
	switch t.Base {
	case sqlval.GUID:
		return append(dst, v.Str...)
	case sqlval.Money:
		return appendInt(appendInt(dst, 4, v.Int>>32), 4, v.Int)
	case sqlval.Real:
		return le.AppendUint32(dst, math.Float32bits(float32(v.Float())))
	case sqlval.Decimal, sqlval.Numeric:
		var magnitude [16]byte
		sign := byte(1)
		if v.Str == "" && v.Int >= 0 {
			le.PutUint64(magnitude[:], uint64(v.Int))
		} else {
			digits := v.Digits()
			sign = byte(max(0, digits.Sign()))
			raw := digits.Bytes()
			slices.Reverse(raw)
			copy(magnitude[:], raw)
		}
		return append(append(dst, sign), magnitude[:size-1]...)
	}
	if v.Kind != sqlval.KindTime {
		return appendInt(dst, size, v.Int)
	}
	day, clock := v.Int/sqlval.TicksPerDay, v.Int%sqlval.TicksPerDay
	switch t.Base {
	case sqlval.Date:
		return appendInt(dst, 3, day)
	case sqlval.SmallDateTime:
		return appendInt(appendInt(dst, 2, day-sqlval.Day1900), 2, clock/(60*sqlval.TicksPerSecond))
	case sqlval.DateTime:
		return appendInt(appendInt(dst, 4, day-sqlval.Day1900), 4, (clock*300+sqlval.TicksPerSecond/2)/sqlval.TicksPerSecond)
	}
	clockSize := sqlval.Type{Base: sqlval.Time, Scale: t.Scale}.Size()
	dst = appendInt(dst, clockSize, clock/sqlval.TickUnit(t.Scale))
	return appendInt(dst, size-clockSize, day|int64(v.Offset)<<24)
}

// variant returns a sql_variant: the fixed form of the inner type, its properties, and the value.
func (c *Conn) variant(v *sqlval.Value) []byte {
	if v.IsNull() {
		return nil
	}
	t := v.InnerType()
	id, fixed := map[sqlval.Base]byte{
		sqlval.Bit: 0x32, sqlval.TinyInt: 0x30, sqlval.SmallInt: 0x34, sqlval.Int: 0x38, sqlval.BigInt: 0x7F,
		sqlval.SmallMoney: 0x7A, sqlval.Money: 0x3C, sqlval.Real: 0x3B, sqlval.Float: 0x3E,
		sqlval.SmallDateTime: 0x3A, sqlval.DateTime: 0x3D,
	}[t.Base]
	if !fixed {
		id = wireTypes[t.Base]
	}
	var properties []byte
	switch {
	case t.Sized():
		properties = appendInt(appendCollation(nil, t), 2, 8000)
		return c.appendString(append([]byte{id, byte(len(properties))}, properties...), v, &t)
	case t.IsDecimal():
		properties = []byte{byte(t.Precision), byte(t.Scale)}
	case t.HasFraction():
		properties = []byte{byte(t.Scale)}
	}
	return appendFixed(append([]byte{id, byte(len(properties))}, properties...), v, &t, t.Size())
}
