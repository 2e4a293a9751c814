package dba_test

import (
	"strings"
	"testing"

	"github.com/sqlc-dev/teesql/parser"
	"github.com/stretchr/testify/require"

	"github.com/apdex-stream/apdex-stream/internal/source/cdc/dba"
	"github.com/apdex-stream/apdex-stream/internal/source/mssql"
)

func TestEveryScriptIsOneValidBatchWhateverTheNames(t *testing.T) {
	plan := dba.Plan{Database: "База ]'--", Login: `DOM\o'neil]`, Tables: []mssql.Name{{Schema: "d'b]o", Table: "_InfoRg1"}, {Schema: "dbo", Table: "_Reference2"}}}
	// steps.sql is inside a string in the job's script, where the parser does not look.
	for name, statements := range map[string]int{dba.Enable: 30, dba.RestoreJob: 15, dba.Remove: 13, dba.Pause: 8, dba.Resume: 15, dba.FreeLog: 12, dba.InitGrants: 5, dba.Grant: 15, "parts/steps.sql": 20} {
		text, err := plan.Script(name)
		require.NoError(t, err)
		script, err := parser.Parse(t.Context(), strings.NewReader(text))
		require.NoError(t, err, name)
		require.Len(t, script.Batches, 1, name)
		require.GreaterOrEqual(t, len(script.Batches[0].Statements), statements, name)
	}
}
