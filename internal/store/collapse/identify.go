package collapse

import (
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/apdex-stream/apdex-stream/internal/store/columnar"
)

// Script is the text of a pipeline's processors. They may rename columns, and all that is known of
// them without running them is which names they mention.
type Script string

// Mentions reports whether a column's name stands in the script as a whole word.
func (s Script) Mentions(column string) bool {
	return s != "" && regexp.MustCompile(`(?i)(^|[^\pL\pN_])`+regexp.QuoteMeta(column)+`($|[^\pL\pN_])`).MatchString(string(s))
}

// SameColumn reports whether two names differ only as OrderID and order_id do.
func SameColumn(a, b string) bool {
	return strings.EqualFold(strings.ReplaceAll(a, "_", ""), strings.ReplaceAll(b, "_", ""))
}

// Source is a source table whose rows go to a table.
type Source struct {
	Name    string
	Columns []string
	// Keys are its unique keys, the preferred one first.
	Keys [][]string
}

// lossless matches the parts of a sorting key that keep apart all values of the columns in them.
var lossless = regexp.MustCompile(`^(-|negate\(|toString\(|assumeNotNull\(|tuple\(|[a-zA-Z]+Hash(64|128)\()?[^()+*/%-]+\)?$`)

// Identifies refuses a sorting key under which two of the source's rows would count as one. A
// source with no key passes, and so does a key column that the script computes.
func (t *Table) Identifies(source Source, script Script) error {
	var carriers []string
	for _, name := range t.KeyColumns() {
		if slices.ContainsFunc(t.key, func(part string) bool {
			return columnar.Unquote(part) == name || lossless.MatchString(part) && Script(part).Mentions(name)
		}) {
			carriers = append(carriers, name)
		}
	}
	lost := func(column string) bool {
		return !slices.ContainsFunc(carriers, func(carrier string) bool { return script.mayCarry(carrier, column, source.Columns) })
	}
	if len(source.Keys) == 0 || slices.ContainsFunc(source.Keys, func(key []string) bool { return !slices.ContainsFunc(key, lost) }) {
		return nil
	}
	key := source.Keys[0]
	return fmt.Errorf("%w %s.%s: its sorting key (%s) does not identify the rows of %s, whose key is (%s), so rows that differ in %s "+
		"would replace each other; create it again with that column in ORDER BY",
		ErrUnsuitable, t.db.Database, t.Name, t.Key(), source.Name, strings.Join(key, ", "), key[slices.IndexFunc(key, lost)])
}

// assignments returns each expression that the script gives a column, as far as its first line goes.
func (s Script) assignments(column string) (expressions []string) {
	name := regexp.QuoteMeta(column)
	pattern := regexp.MustCompile(`(?:root\."?` + name + `"?\s*=|"` + name + `"\s*:)\s*((?:"[^"\n]*"|\([^()\n]*\)|\[[^][\n]*\]|\{[^{}\n]*\}|[^#,}\n])*)`)
	for _, found := range pattern.FindAllStringSubmatch(commentLine.ReplaceAllString(string(s), ""), -1) {
		expressions = append(expressions, strings.TrimSpace(found[1]))
	}
	return expressions
}

// mayCarry reports whether a stored column can hold the value of a source column.
func (s Script) mayCarry(stored, column string, columns []string) bool {
	assignments := s.assignments(stored)
	for _, assignment := range assignments {
		var copied string
		if found := copying.FindStringSubmatch(assignment); found != nil {
			copied = found[1]
		}
		if SameColumn(copied, column) || !slices.Contains(columns, copied) && s.Mentions(column) {
			return true
		}
	}
	if len(assignments) > 0 {
		return false
	}
	if slices.ContainsFunc(columns, func(c string) bool { return SameColumn(c, stored) }) {
		return SameColumn(stored, column)
	}
	return s.Mentions(column)
}

// Marks is what a script puts into the key that no source column gives.
type Marks struct {
	// Constants are such as a site's name.
	Constants string
	// Table says that the key holds the source table's name, and Origin that it depends on more of where a row came from.
	Table, Origin bool
}

// Marks returns what the script puts into t's key.
func (t *Table) Marks(script Script) (m Marks) {
	for _, column := range t.KeyColumns() {
		assignments := script.assignments(column)
		for _, assignment := range assignments {
			constant := literal.FindString(assignment)
			m.Constants += constant
			m.Table = m.Table || ofTable.MatchString(assignment)
			m.Origin = m.Origin || ofOrigin.MatchString(assignment) || constant != "" && len(assignments) > 1
		}
	}
	return m
}

var (
	copying     = regexp.MustCompile(`^this\.([\pL\pN_]+)(?:\.\w+\(\))*$`)
	literal     = regexp.MustCompile(`^("[^"]*"|\d+\b)`)
	commentLine = regexp.MustCompile(`(?m)^\s*#.*`)
	// A method may well make the names of two sources equal.
	ofTable  = regexp.MustCompile(`(@|\bmeta(data)?\(")source_table("\))?\s*($|\+)`)
	ofOrigin = regexp.MustCompile(`(@|\bmeta(data)?\(")\w*(topic|schema|database)("\))?\s*($|\+)`)
)
