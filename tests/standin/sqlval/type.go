// Package sqlval holds SQL Server's data types and values, with its rules for comparing and
// converting them.
package sqlval

import (
	"fmt"
	"strconv"
	"strings"
)

// Base is a system type. The order is SQL Server's type precedence, lowest first.
type Base uint8

// The system types. Untyped is the type of the literal NULL.
const (
	Untyped Base = iota
	Binary
	VarBinary
	Char
	VarChar
	NChar
	NVarChar
	GUID
	Timestamp
	Image
	Text
	NText
	Bit
	TinyInt
	SmallInt
	Int
	BigInt
	SmallMoney
	Money
	Decimal
	Numeric
	Real
	Float
	Time
	Date
	SmallDateTime
	DateTime
	DateTime2
	DateTimeOffset
	XML
	Variant
	HierarchyID
	Geometry
	Geography
)

// Max is the Length of varchar(max) and its kin.
const Max = -1

// Type is a system type with its size.
type Type struct {
	Base Base
	// Length counts characters for text and bytes for binary types.
	Length           int
	Precision, Scale int
}

type baseInfo struct {
	name string
	// id is user_type_id in sys.types, and size the storage size of a fixed type.
	id, size         int
	precision, scale int
	kind             Kind
}

var bases = [...]baseInfo{
	Untyped:        {"int", 56, 4, 10, 0, KindNumber},
	Binary:         {"binary", 173, 0, 0, 0, KindBinary},
	VarBinary:      {"varbinary", 165, 0, 0, 0, KindBinary},
	Char:           {"char", 175, 0, 0, 0, KindText},
	VarChar:        {"varchar", 167, 0, 0, 0, KindText},
	NChar:          {"nchar", 239, 0, 0, 0, KindText},
	NVarChar:       {"nvarchar", 231, 0, 0, 0, KindText},
	GUID:           {"uniqueidentifier", 36, 16, 0, 0, KindGUID},
	Timestamp:      {"timestamp", 189, 8, 0, 0, KindBinary},
	Image:          {"image", 34, 16, 0, 0, KindBinary},
	Text:           {"text", 35, 16, 0, 0, KindText},
	NText:          {"ntext", 99, 16, 0, 0, KindText},
	Bit:            {"bit", 104, 1, 1, 0, KindNumber},
	TinyInt:        {"tinyint", 48, 1, 3, 0, KindNumber},
	SmallInt:       {"smallint", 52, 2, 5, 0, KindNumber},
	Int:            {"int", 56, 4, 10, 0, KindNumber},
	BigInt:         {"bigint", 127, 8, 19, 0, KindNumber},
	SmallMoney:     {"smallmoney", 122, 4, 10, 4, KindNumber},
	Money:          {"money", 60, 8, 19, 4, KindNumber},
	Decimal:        {"decimal", 106, 0, 18, 0, KindNumber},
	Numeric:        {"numeric", 108, 0, 18, 0, KindNumber},
	Real:           {"real", 59, 4, 24, 0, KindFloat},
	Float:          {"float", 62, 8, 53, 0, KindFloat},
	Time:           {"time", 41, 0, 8, 7, KindTime},
	Date:           {"date", 40, 3, 10, 0, KindTime},
	SmallDateTime:  {"smalldatetime", 58, 4, 16, 0, KindTime},
	DateTime:       {"datetime", 61, 8, 23, 3, KindTime},
	DateTime2:      {"datetime2", 42, 0, 19, 7, KindTime},
	DateTimeOffset: {"datetimeoffset", 43, 0, 26, 7, KindTime},
	XML:            {"xml", 241, Max, 0, 0, KindText},
	Variant:        {"sql_variant", 98, 8016, 0, 0, KindNull},
	HierarchyID:    {"hierarchyid", 128, 892, 0, 0, KindBinary},
	Geometry:       {"geometry", 129, Max, 0, 0, KindBinary},
	Geography:      {"geography", 130, Max, 0, 0, KindBinary},
}

// Of returns base with the given arguments, as in numeric(15,3), or with its defaults.
func Of(base Base, args ...int) Type {
	t := Type{Base: base, Precision: bases[base].precision, Scale: bases[base].scale}
	switch {
	case t.Sized():
		t.Length = 1
		if len(args) > 0 {
			t.Length = args[0]
		}
	case base == Timestamp:
		t.Length = 8
	case len(args) == 0:
	case base == Float && args[0] <= 24:
		return Of(Real)
	case t.IsDecimal():
		t.Precision = args[0]
		if len(args) > 1 {
			t.Scale = args[1]
		}
	case t.HasFraction():
		t.Scale = args[0]
	}
	return t
}

// Named returns the type of that name.
func Named(name string, args ...int) Type {
	switch name = strings.ToLower(name); name {
	case "sysname":
		return Of(NVarChar, 128)
	case "rowversion":
		return Of(Timestamp)
	case "integer":
		return Of(Int)
	}
	for _, t := range All() {
		if t.Name() == name {
			return Of(t.Base, args...)
		}
	}
	panic(Errorf(2715, "Cannot find data type %s.", name))
}

// Parse reads a type as it is written in T-SQL.
func Parse(text string) Type {
	words := strings.FieldsFunc(text, func(r rune) bool { return strings.ContainsRune("(), ", r) })
	var args []int
	for _, word := range words[1:] {
		n, err := strconv.Atoi(word)
		if err != nil {
			n = Max
		}
		args = append(args, n)
	}
	return Named(words[0], args...)
}

// All lists the system types.
func All() []Type {
	var all []Type
	for base := Binary; base <= Geography; base++ {
		all = append(all, Of(base))
	}
	return all
}

// Name is the type's name in sys.types.
func (t Type) Name() string { return bases[t.Base].name }

// UserID is the type's user_type_id.
func (t Type) UserID() int { return bases[t.Base].id }

// SystemID is the type's system_type_id, which the CLR types share.
func (t Type) SystemID() int {
	if t.Base >= HierarchyID {
		return 240
	}
	return t.UserID()
}

// Kind tells how values of the type are held.
func (t Type) Kind() Kind { return bases[t.Base].kind }

// Sized reports whether the type takes a length.
func (t Type) Sized() bool { return t.Base >= Binary && t.Base <= NVarChar }

// IsInteger reports whether the type is bit or an integer.
func (t Type) IsInteger() bool { return t.Base >= Bit && t.Base <= BigInt }

// IsDecimal reports whether the type is decimal or numeric.
func (t Type) IsDecimal() bool { return t.Base == Decimal || t.Base == Numeric }

// IsLegacyLOB reports whether the type is text, ntext or image.
func (t Type) IsLegacyLOB() bool { return t.Base >= Image && t.Base <= NText }

// IsUnicode reports whether the type holds UTF-16.
func (t Type) IsUnicode() bool {
	return t.Base == NChar || t.Base == NVarChar || t.Base == NText || t.Base == XML
}

// HasFraction reports whether the type takes a number of fractional second digits.
func (t Type) HasFraction() bool {
	return t.Base == Time || t.Base == DateTime2 || t.Base == DateTimeOffset
}

// Size is max_length in sys.columns.
func (t Type) Size() int {
	clock := [...]int{3, 3, 3, 4, 4, 5, 5, 5}
	switch {
	case t.Sized() && t.IsUnicode() && t.Length != Max:
		return 2 * t.Length
	case t.Sized():
		return t.Length
	case t.IsDecimal():
		return 5 + 4*(min(t.Precision/10, 2)+min(t.Precision/29, 1))
	case t.Base == Time:
		return clock[t.Scale]
	case t.Base == DateTime2:
		return clock[t.Scale] + 3
	case t.Base == DateTimeOffset:
		return clock[t.Scale] + 5
	}
	return bases[t.Base].size
}

// Digits is precision in sys.columns.
func (t Type) Digits() int {
	if t.HasFraction() && t.Scale > 0 {
		return t.Precision + 1 + t.Scale
	}
	return t.Precision
}

// Common returns the type that a and b are both converted to when they meet in an expression.
func Common(a, b Type) Type {
	if a.Base < b.Base {
		a, b = b, a
	}
	switch {
	case b.Base == Untyped:
	case a.Sized() && (a.Length == Max || b.Length == Max):
		a.Length = Max
	case a.Sized():
		a.Length = max(a.Length, b.Length)
	case a.IsDecimal() && b.Kind() == KindNumber:
		whole := max(a.Precision-a.Scale, b.Precision-b.Scale)
		a.Scale = max(a.Scale, b.Scale)
		a.Precision = min(38, whole+a.Scale)
	case a.HasFraction():
		a.Scale = max(a.Scale, b.Scale)
	}
	return a
}

// Error is a numbered server error. Evaluation raises it as a panic, which the statement's runner
// recovers.
type Error struct {
	Number int
	Format string
	Args   []any
}

// Errorf returns the error with that number.
func Errorf(number int, format string, args ...any) *Error {
	return &Error{Number: number, Format: format, Args: args}
}

func (e *Error) Error() string { return fmt.Sprintf(e.Format, e.Args...) }
