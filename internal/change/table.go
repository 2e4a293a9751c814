package change

import "strings"

// TwinSuffix ends the name of the table that takes over a 1C table's rows when an extension changes it.
const TwinSuffix = "X1"

// WithoutTwin returns a table's name without TwinSuffix. Only 1C's tables, whose names begin with an
// underscore, have twins.
func WithoutTwin(table string) string {
	if n := len(table) - len(TwinSuffix); n > 1 && table[0] == '_' && strings.EqualFold(table[n:], TwinSuffix) {
		return table[:n]
	}
	return table
}

// SameTable reports whether two names stand for the same rows. Letter case, quoting and TwinSuffix
// do not count, and a schema counts only when both names have one.
func SameTable(a, b string) bool {
	schemaA, tableA := splitTable(a)
	schemaB, tableB := splitTable(b)
	return strings.EqualFold(WithoutTwin(tableA), WithoutTwin(tableB)) && (schemaA == "" || schemaB == "" || strings.EqualFold(schemaA, schemaB))
}

func splitTable(name string) (schema, table string) {
	dot := strings.LastIndexByte(name, '.')
	return unquote(name[:max(dot, 0)]), unquote(name[dot+1:])
}

func unquote(part string) string {
	if n := len(part) - 1; n > 0 && (part[n] == ']' || part[n] == '"') {
		return strings.TrimLeft(part[:n], `["`)
	}
	return part
}
