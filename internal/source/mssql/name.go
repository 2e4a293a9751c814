package mssql

import (
	"fmt"
	"regexp"
	"strings"

	"github.com/apdex-stream/apdex-stream/internal/change"
)

// Name is a table's name, unquoted.
type Name struct{ Schema, Table string }

const namePart = `(\[(?:[^\]]|\]\])+\]|[^.\[\]]+)`

var twoPartName = regexp.MustCompile(`^(?:` + namePart + `\.)?` + namePart + `$`)

// ParseName reads table, schema.table or [schema].[table]. The schema is dbo when not given.
func ParseName(text string) (Name, error) {
	parts := twoPartName.FindStringSubmatch(strings.TrimSpace(text))
	if parts == nil {
		return Name{}, fmt.Errorf("%q is not a table name: write schema.table, with [brackets] around a part that has a dot", text)
	}
	if parts[1] == "" {
		parts[1] = "dbo"
	}
	return Name{Schema: unquote(parts[1]), Table: unquote(parts[2])}, nil
}

func unquote(part string) string {
	if part[0] != '[' {
		return part
	}
	return strings.ReplaceAll(part[1:len(part)-1], "]]", "]")
}

// Quote returns an identifier in brackets.
func Quote(identifier string) string { return "[" + strings.ReplaceAll(identifier, "]", "]]") + "]" }

// Literal returns text as a Unicode string constant.
func Literal(text string) string { return "N'" + strings.ReplaceAll(text, "'", "''") + "'" }

// Quoted returns the name as a statement needs it.
func (n Name) Quoted() string { return Quote(n.Schema) + "." + Quote(n.Table) }

func (n Name) String() string { return n.Schema + "." + n.Table }

// Candidates returns the tables that may hold n's rows, the likeliest first. When an extension
// changes one of 1C's tables, whose names begin with an underscore, the rows move to a twin with
// the suffix X1, and move back when the extension is removed.
func (n Name) Candidates() []Name {
	if !strings.HasPrefix(n.Table, "_") {
		return []Name{n}
	}
	base := change.WithoutTwin(n.Table)
	return []Name{{n.Schema, base + change.TwinSuffix}, {n.Schema, base}}
}

// Same reports whether two names stand for the same rows.
func (n Name) Same(other Name) bool { return change.SameTable(n.String(), other.String()) }
