package clickhouse

import "strings"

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
