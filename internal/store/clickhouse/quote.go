package clickhouse

import (
	"strings"
	"text/template"
)

// The characters that clickhouse-go takes for placeholders (?, $1, @name, {name:Type}) are written
// as hex escapes, so that quoted text is safe in a statement that also has arguments.
var escaper = strings.NewReplacer(
	`\`, `\\`, "`", `\x60`, `'`, `\x27`, "\x00", `\0`, "\n", `\n`,
	`?`, `\x3F`, `$`, `\x24`, `@`, `\x40`, `{`, `\x7B`,
)

// Quote returns a name as an SQL identifier.
func Quote(name string) string { return "`" + escaper.Replace(name) + "`" }

// Literal returns text as an SQL string.
func Literal(text string) string { return "'" + escaper.Replace(text) + "'" }

// Statement is SQL with {{.placeholders}} for parts that cannot be arguments. They are quoted by the caller.
type Statement struct{ *template.Template }

// NewStatement parses SQL that is a part of the program.
func NewStatement(text string) Statement {
	return Statement{template.Must(template.New("").Option("missingkey=error").Parse(text))}
}

// Fill returns the SQL. A missing part is a mistake in the program.
func (s Statement) Fill(parts map[string]string) string {
	var text strings.Builder
	if err := s.Execute(&text, parts); err != nil {
		panic(err)
	}
	return text.String()
}
