package e2e

import (
	"encoding/json"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/apdex-stream/apdex-stream/internal/doctor"
	"github.com/apdex-stream/apdex-stream/internal/mssql"
	"github.com/apdex-stream/apdex-stream/tests/chtest"
	"github.com/apdex-stream/apdex-stream/tests/harness"
	"github.com/apdex-stream/apdex-stream/tests/infobase"
	"github.com/apdex-stream/apdex-stream/tests/standin"
	"github.com/apdex-stream/apdex-stream/tests/workload"
)

// filesIn returns the content of every file below a folder, by its path there.
func filesIn(t *testing.T, dir string) map[string]string {
	files := map[string]string{}
	require.NoError(t, fs.WalkDir(os.DirFS(dir), ".", func(path string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		text, err := os.ReadFile(filepath.Join(dir, path))
		files[path] = string(text)
		return err
	}))
	return files
}

func TestInitsStepsLeadToAPipelineWithLeastRightsThatOutlivesARestructuring(t *testing.T) {
	t.Parallel()
	const password = `p@ss#;'"Word1`
	source, store := standin.NewStandIn(t, standin.WithoutCDC()), chtest.Limited(t, doctor.Grants("apdex", false)...)
	work := workload.New(source, workload.Options{Seed: 6, Operations: 20, NoCapture: true})
	work.History(300, time.Now().Add(-24*time.Hour), time.Now())
	require.NoError(t, infobase.AddMetadata(t.Context(), source.SQL))
	env := harness.Env{Dir: t.TempDir(), Vars: map[string]string{"ORDERS_MSSQL_DSN": source.DSN(), "CLICKHOUSE_DSN": store}}

	said := env.Output(t, "init", "--domain", "orders")
	files := filesIn(t, env.Dir)
	admin, err := mssql.ParseDSN(source.DSN())
	require.NoError(t, err)
	for path, text := range files {
		require.NotContains(t, text+said, admin.Password, path)
	}
	env.Output(t, "test", "pipelines")
	require.Contains(t, env.Output(t, "preview", "pipelines/orders.yaml"), "measurements (3 of ")
	early := env.Run(t, "doctor")
	require.Equal(t, 1, early.Code)
	require.Contains(t, early.Stdout, "have a sysadmin run sql/orders/enable.sql")
	require.Equal(t, files, filesIn(t, env.Dir))

	for _, name := range []string{"enable", "restore-job"} {
		script := strings.TrimPrefix(files["sql/orders/"+name+".sql"], "\ufeff")
		source.Exec(strings.Replace(script, "nvarchar(128) = N''", "nvarchar(128) = "+mssql.Literal(password), 1))
	}
	_, printed, _ := strings.Cut(said, "ORDERS_MSSQL_DSN='")
	printed, _, _ = strings.Cut(printed, "PASSWORD'")
	env.Vars["ORDERS_MSSQL_DSN"] = printed + password
	var findings []struct{ Level, What string }
	require.NoError(t, json.Unmarshal([]byte(env.Output(t, "doctor", "--format", "json")), &findings))
	require.Greater(t, len(findings), 10)
	for _, f := range findings {
		require.Contains(t, []string{"ok", "skipped"}, f.Level, f.What)
	}

	pipeline := env.Start(t, "-c", "pipelines/orders.yaml", "-s", "input.mssql_cdc.check_interval=200ms")
	db := chtest.Connect(t, store)
	pipeline.Eventually(func() error { return work.Compare(t.Context(), db, "orders") })
	source.Control().Restructure(workload.MeasurementsTable)
	work.Step(30)
	source.Exec("EXEC msdb.dbo.sp_start_job N'apdex-stream: restore capture in infobase'")
	pipeline.Eventually(func() error { return work.Compare(t.Context(), db, "orders") })
	env.Output(t, "doctor")
	env.Output(t, "report")
	env.Output(t, "status")
	env.Output(t, "verify", "pipelines/orders.yaml")
}

func TestEveryFormThatInitWritesPassesLintAndItsUnitTests(t *testing.T) {
	t.Parallel()
	source := standin.New(t)
	register := infobase.Register()
	register.Fields = register.Fields[:8]
	base := infobase.Base{Objects: []infobase.Object{register}, English: true}
	require.NoError(t, base.CreateTables(t.Context(), source.SQL))
	require.NoError(t, base.CreateMetadata(t.Context(), source.SQL))

	env := harness.Env{Dir: t.TempDir()}
	require.Contains(t, env.Output(t, "init", "--domain", "blank"), "GRANT SELECT ON dbo.Params")
	env.Output(t, "init", "--domain", "blank-kafka", "--kafka")
	require.Contains(t, env.Output(t, "init", "--domain", "no", "--dsn", source.DSN()), "TimeMeasurements, by its name")
	env.Output(t, "init", "--domain", "topics", "--kafka", "--dsn", source.DSN(), "--time-zone", "Asia/Omsk")

	files := filesIn(t, env.Dir)
	require.Contains(t, files["pipelines/topics.yaml"], "year_offset: 0")
	require.Contains(t, files["debezium/topics.json"], `"dbo\\._InfoRg29771(X1)?"`)
	require.Equal(t, env.Output(t, "schema"), files["pipeline.schema.json"])
	require.Equal(t, 4, strings.Count(env.Output(t, "test", "pipelines"), "succeeded"))
	env.Vars = map[string]string{"BLANK_MSSQL_DSN": source.DSN(), "NO_MSSQL_DSN": source.DSN(), "BLANK_KAFKA_KAFKA_BROKERS": "127.0.0.1:9092", "TOPICS_KAFKA_BROKERS": "127.0.0.1:9092"}
	env.Output(t, "lint", "pipelines")

	again := env.Run(t, "init", "--domain", "blank")
	require.Equal(t, 1, again.Code)
	require.Contains(t, again.Stderr, "nothing was written")
	require.Equal(t, files, filesIn(t, env.Dir))
}

func TestInitWritesNothingWhenItCannotConnectOrIsInDoubt(t *testing.T) {
	t.Parallel()
	source := standin.New(t)
	base := infobase.Base{Objects: []infobase.Object{infobase.Technological()}}
	require.NoError(t, base.CreateTables(t.Context(), source.SQL))
	require.NoError(t, base.CreateMetadata(t.Context(), source.SQL))
	env := harness.Env{Dir: t.TempDir()}
	for want, args := range map[string][]string{
		"_InfoRg25587 (ЗамерыВремениТехнологические)": {"--domain", "orders", "--dsn", source.DSN()},
		"check the user and the password":             {"--domain", "orders", "--dsn", source.DSNAs("sa", "Wrong-pass-1")},
		"Latin letters":                               {"--domain", "../orders"},
		"IANA name":                                   {"--domain", "orders", "--time-zone", "MSK"},
		"init --domain orders":                        {"orders"},
	} {
		result := env.Run(t, append([]string{"init"}, args...)...)
		require.Equal(t, 1, result.Code, want)
		require.Contains(t, result.Stderr, want)
		require.NotContains(t, result.Stderr, "Wrong-pass-1")
	}
	require.Empty(t, filesIn(t, env.Dir))
}
