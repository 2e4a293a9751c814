package mssql

import (
	"io/fs"
	"strings"
	"testing"

	"github.com/sqlc-dev/teesql/parser"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestEveryStatementIsValidTSQL(t *testing.T) {
	page := Page{Table: Name{"dbo", "t]x"}, Columns: []Column{{Name: "v", Type: "sql_variant"}}}
	for _, c := range []Column{
		{Type: "int"}, {Type: "binary"}, {Type: "numeric", Precision: 14}, {Type: "datetime2"}, {Type: "datetime"},
		{Type: "uniqueidentifier"}, {Type: "nvarchar"}, {Type: "varchar", Collation: "Cyrillic_General_CI_AS"},
	} {
		c.Name, c.Nullable = "a "+c.Type, true
		page.Order, page.After = append(page.Order, KeyColumn{c, len(page.Order)%2 == 0}), append(page.After, new("10"))
	}
	files, err := fs.Glob(statements, "sql/*.sql")
	require.NoError(t, err)
	require.NotEmpty(t, files)
	for _, file := range files {
		for _, seek := range page.seeks() {
			text, _, err := page.render(statement(strings.TrimSuffix(file[len("sql/"):], ".sql")), 10, seek)
			require.NoError(t, err)
			script, err := parser.Parse(t.Context(), strings.NewReader(text))
			require.NoError(t, err, text)
			assert.NotEmpty(t, script.Batches, text)
		}
	}
}
