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

	"github.com/apdex-stream/apdex-stream/internal/app/doctor"
	"github.com/apdex-stream/apdex-stream/internal/source/mssql"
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

// runScript runs one of the scripts that init wrote, as it is.
func runScript(t *testing.T, source *standin.Source, dir, name string) {
	script, err := os.ReadFile(filepath.Join(dir, "sql", name))
	require.NoError(t, err)
	source.Exec(strings.TrimPrefix(string(script), "\ufeff"))
}

func TestThreeInfobasesTakeNineSteps(t *testing.T) {
	long(t)
	t.Parallel()
	store := chtest.DSN(t)
	env, secrets := harness.Env{Dir: t.TempDir()}, "# Ours.\r\nCLICKHOUSE_DSN="+store+"\r\n"
	server := standin.NewStandIn(t, standin.WithoutCDC()).Control().Server
	domains, sources, works := []string{"orders", "sales", "hr"}, map[string]*standin.Source{}, map[string]*workload.Workload{}
	for i, domain := range domains {
		source := server.CreateDatabase(domain).Source(t)
		sources[domain], works[domain] = source, workload.New(source, workload.Options{Seed: uint64(i + 1), Operations: 5, NoCapture: true})
		works[domain].History(50, time.Now().Add(-time.Hour), time.Now())
		require.NoError(t, infobase.AddMetadata(t.Context(), source.SQL))
		secrets += strings.ToUpper(domain) + "_MSSQL_DSN=" + source.DSN() + "\r\n"
	}

	harness.WriteFile(t, env.Dir, "secrets.env", secrets)
	env.Output(t, "init", "--domain", "orders", "--time-zone", "Asia/Omsk")
	env.Output(t, "init", "--domain", "sales")
	env.Output(t, "init", "--domain", "hr", "-e", "secrets.env")
	runScript(t, sources["orders"], env.Dir, "orders/enable.sql")
	runScript(t, sources["sales"], env.Dir, "sales/enable.sql")
	runScript(t, sources["hr"], env.Dir, "hr/enable.sql")
	require.Contains(t, env.Output(t, "doctor"), "Problems: 0. Warnings: 0.")
	process := env.Start(t, "streams", "pipelines")

	db, files := chtest.Connect(t, store), filesIn(t, env.Dir)
	admin, err := mssql.ParseDSN(sources["hr"].DSN())
	require.NoError(t, err)
	require.NotContains(t, files["secrets.env"], admin.Password)
	for _, domain := range domains {
		process.Eventually(func() error { return works[domain].Compare(t.Context(), db, domain) })
		require.Contains(t, files["pipelines/"+domain+".yaml"], "time_zone: Asia/Omsk")
	}
}

func TestInitsExampleOfMaskingWorksAsItStands(t *testing.T) {
	t.Parallel()
	env := harness.Env{Dir: t.TempDir()}
	env.Output(t, "init", "--domain", "orders")
	text := strings.NewReplacer("# - mutation: 'root.user", "- mutation: 'root.user", "# dead_letters_secret", "dead_letters_secret",
		"# keep_history", "keep_history").Replace(filesIn(t, env.Dir)["pipelines/orders.yaml"])
	harness.WriteFile(t, env.Dir, "pipelines/orders.yaml", text)
	env.Vars = map[string]string{"ORDERS_MSSQL_DSN": "Server=.;Database=orders", "ORDERS_MASK_SECRET": "a long and random secret"}
	env.Output(t, "lint", "pipelines")
	env.Output(t, "test", "pipelines")
	const hmac = `== "1084111020e87fb460f4bc1d38e3f7ffb98835e86b92535f9641c99364bb7541"` // of the name, from Python
	tests := filesIn(t, env.Dir)["pipelines/orders_benthos_test.yaml"]
	require.Contains(t, tests, `this.user != ""`)
	harness.WriteFile(t, env.Dir, "pipelines/orders_benthos_test.yaml", strings.Replace(tests, `!= ""`, hmac, 1))
	env.Output(t, "test", "pipelines")
}

func TestInitMirrorsAnOrdinaryTableOfEveryType(t *testing.T) {
	t.Parallel()
	source, store := standin.NewStandIn(t, standin.WithoutCDC()), chtest.DSN(t)
	source.Exec(`CREATE TABLE dbo.orders (shop smallint NOT NULL, id uniqueidentifier NOT NULL, [Имя клиента] nvarchar(50) NULL, sign bit NOT NULL,
			n tinyint, total numeric(15,2), fee money, ratio real, day date, at datetime2(7), old datetime, small smalldatetime, zoned datetimeoffset(3),
			clock time(0), raw varbinary(8), version rowversion, twice AS n * 2, PRIMARY KEY (shop, id));
		INSERT INTO dbo.orders (shop, id, sign) VALUES (1, NEWID(), 0);
		INSERT INTO dbo.orders (shop, id, [Имя клиента], sign, n, total, fee, ratio, day, at, old, small, zoned, clock, raw)
		VALUES (1, NEWID(), N'Иванов', 1, 200, 12.34, 0.0001, 0.1, '2026-03-02', '2026-03-02T11:00:00.1234567', '2026-03-02T11:00:00.123',
			'2026-03-02T11:00:00', '2026-03-02T14:00:00+03:00', '11:00:00', 0x0102)`)
	env := harness.Env{Dir: t.TempDir(), Vars: map[string]string{"CLICKHOUSE_DSN": store}}
	require.Contains(t, env.Output(t, "init", "--table", "dbo.orders", "--dsn", source.DSN()), "--create")
	require.Contains(t, filesIn(t, env.Dir)["clickhouse/orders.sql"], "ORDER BY (`shop`, `id`)")
	runScript(t, source, env.Dir, "orders/enable.sql")
	env.Output(t, "init", "--table", "dbo.orders", "--create")
	env.Output(t, "doctor")

	db, process := chtest.Connect(t, store), env.Start(t, "streams", "pipelines")
	var row string
	process.Eventually(func() error {
		return db.QueryRow(t.Context(), "SELECT toString((`Имя клиента`, n, total, fee, day, at, zoned)) FROM orders WHERE sign").Scan(&row)
	})
	require.Equal(t, "('Иванов',200,12.34,0.0001,'2026-03-02','2026-03-02 11:00:00.1234567','2026-03-02 11:00:00.000')", row)
	env.Output(t, "verify", "pipelines/orders.yaml")
}

func TestInitsStepsLeadToAPipelineWithLeastRightsThatOutlivesARestructuring(t *testing.T) {
	t.Parallel()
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

	runScript(t, source, env.Dir, "orders/enable.sql")
	require.Contains(t, said, "unset ORDERS_MSSQL_DSN")
	delete(env.Vars, "ORDERS_MSSQL_DSN")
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
