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

// mayCarry reports whether a stored column can hold the value of a source column.
func (s Script) mayCarry(stored, column string, columns []string) bool {
	name := regexp.QuoteMeta(stored)
	assignments := regexp.MustCompile(`(?m)(?:root\."?`+name+`"?\s*=|"`+name+`"\s*:)\s*(?:this\.([\pL\pN_]+)(?:\.\w+\(\))*[ \t]*(?:[,}#]|$))?`).FindAllStringSubmatch(string(s), -1)
	for _, assignment := range assignments {
		copied := assignment[1]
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

// Marks returns what the script puts into the key that no source column gives, such as a site's name. bySource
// says that this depends on where a row came from, and so keeps the rows of different source tables apart.
func (t *Table) Marks(script Script) (marks string, bySource bool) {
	for _, column := range t.KeyColumns() {
		name := regexp.QuoteMeta(column)
		assignments := regexp.MustCompile(`(?:root\."?`+name+`"?\s*=|"`+name+`"\s*:)\s*(.*)`).FindAllStringSubmatch(string(script), -1)
		for _, assignment := range assignments {
			constant := literal.FindString(assignment[1])
			bySource = bySource || metadata.MatchString(assignment[1]) || constant != "" && len(assignments) > 1
			marks += constant
		}
	}
	return marks, bySource
}

var (
	literal  = regexp.MustCompile(`^("[^"]*"|\d+\b)`)
	metadata = regexp.MustCompile(`(@|\bmeta(data)?\(")\w*(table|topic|schema|database)\b`)
)
