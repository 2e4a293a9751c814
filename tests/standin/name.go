package standin

import (
	"regexp"
	"strings"

	"github.com/sqlc-dev/teesql/ast"
)

// objectName is a name of up to three parts. Missing parts are empty.
type objectName struct{ database, schema, object string }

func nameOf(n *ast.SchemaObjectName) objectName {
	return objectName{text(n.DatabaseIdentifier), text(n.SchemaIdentifier), text(n.BaseIdentifier)}
}

func text(id *ast.Identifier) string {
	if id == nil {
		return ""
	}
	return id.Value
}

func texts(ids []*ast.Identifier) []string {
	var all []string
	for _, id := range ids {
		all = append(all, text(id))
	}
	return all
}

var namePart = regexp.MustCompile(`(?:\[((?:[^\]]|\]\])*)\]|"([^"]*)"|([^.]*))(?:\.|$)`)

// parseName reads a name given as text, as OBJECT_ID does.
func parseName(name string) objectName { return nameFrom(nameParts(name)) }

func nameParts(name string) (parts []string) {
	for _, m := range namePart.FindAllStringSubmatch(name, -1) {
		parts = append(parts, strings.ReplaceAll(m[1], "]]", "]")+m[2]+m[3])
	}
	return parts
}

func nameFrom(parts []string) objectName {
	parts = append([]string{"", "", ""}, parts...)
	parts = parts[len(parts)-3:]
	return objectName{parts[0], parts[1], parts[2]}
}

// key identifies the object in its database.
func (n objectName) key() string { return fold(n.schemaOrDefault() + "." + n.object) }

func (n objectName) schemaOrDefault() string {
	if n.schema == "" {
		return "dbo"
	}
	return n.schema
}

func (n objectName) String() string {
	return strings.TrimLeft(n.database+"."+n.schema+"."+n.object, ".")
}

func quote(name string) string { return "[" + strings.ReplaceAll(name, "]", "]]") + "]" }

func (n objectName) quoted() string { return quote(n.schemaOrDefault()) + "." + quote(n.object) }
