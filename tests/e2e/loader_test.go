package e2e

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/apdex-stream/apdex-stream/tests/chtest"
	"github.com/apdex-stream/apdex-stream/tests/harness"
)

const shippedOutput = "output:\n  clickhouse_collapse:\n    migrations: apdex\n"

func TestEveryCommandTakesAFileThatNeedsResourcesAndATemplateAndNestsItsOutput(t *testing.T) {
	t.Parallel()
	s := newUpkeepSite(t, false)
	limit := func(session string) {
		harness.WriteFile(t, s.env.Dir, "shared.yaml", "processor_resources:\n  - label: limit\n    mutation: 'root = if this.session.or(0) > "+session+" { throw(\"too high\") }'\n")
	}
	harness.WriteFile(t, s.env.Dir, "store.yaml", "name: store\ntype: output\nmapping: 'root.clickhouse_collapse.migrations = \"apdex\"'\n")
	s.edit("\n"+shippedOutput, "    - resource: limit\n\noutput:\n  broker:\n    outputs: [{store: {}}]\n")
	flags := []string{"-r", "shared.yaml", "-t", "store.yaml"}
	limit("1")
	s.record(time.Hour, 1, 2, 3)
	s.source.WaitCaptured()
	process := s.env.Start(t, append(flags, "-c", "orders.yaml")...)
	s.awaitStored(process, 1)
	process.WaitLog("rows travel as single messages")
	s.stop(process)

	limit("9")
	require.Contains(t, s.expect(0, append(flags, "dead-letters", "replay", "orders.yaml")...), "2 replayed")
	s.requireExact()
	for _, command := range []string{"preview", "verify", "rebuild", "lint"} {
		s.expect(0, append([]string{command, "orders.yaml"}, flags...)...)
	}
	require.NotContains(t, s.env.Run(t, append(flags, "doctor", "orders.yaml")...).Stdout, "limit")
	s.requireExact()
}

func TestAFileInASubfolderHasOneNameForItsRunnerAndForCommands(t *testing.T) {
	t.Parallel()
	s := newUpkeepSite(t, false)
	path := filepath.Join("pipelines", "east", "sales.yaml")
	place := func(oldNew ...string) {
		s.edit(oldNew...)
		require.NoError(t, os.MkdirAll(filepath.Join(s.env.Dir, filepath.Dir(path)), 0o755))
		require.NoError(t, os.Rename(filepath.Join(s.env.Dir, "orders.yaml"), filepath.Join(s.env.Dir, path)))
	}
	place("\noutput:", "    - mutation: 'root = if this.session.or(0) > 1 { throw(\"too high\") }'\n\noutput:")
	s.record(time.Hour, 1, 2)
	s.source.WaitCaptured()
	process := s.env.Start(t, "streams", "pipelines")
	s.awaitStored(process, 1)
	s.stop(process)

	place()
	require.Contains(t, s.expect(0, "dead-letters", "replay", path), "1 replayed")
	s.expect(0, "verify", path)
	require.Equal(t, 1, s.count("SELECT count() FROM verifications WHERE pipeline = 'east_sales'"))
	require.Regexp(t, `(?s)east_sales.*equal`, s.env.Run(t, "status").Stdout)
}

func TestFilesOfOneNameDoNotTakeEachOthersDeadLetters(t *testing.T) {
	t.Parallel()
	dsn := chtest.DSN(t)
	db := chtest.Connect(t, dsn)
	env := harness.Env{Dir: t.TempDir(), Vars: map[string]string{"CLICKHOUSE_DSN": dsn}}
	for site, column := range map[string]string{"east": "UInt8", "west": "Int32"} {
		require.NoError(t, db.Exec(t.Context(), "CREATE TABLE "+site+" (id "+column+", sign Int8) ENGINE = CollapsingMergeTree(sign) ORDER BY id"))
		harness.WriteFile(t, env.Dir, site+"/sales.yaml", "input: {stdin: {}}\npipeline: {processors: [debezium_to_sign: {}]}\noutput: {clickhouse_collapse: {table: "+site+"}}")
	}
	env.Stdin = `{"after":{"id":300},"source":{"lsn":1},"op":"c"}`
	env.Output(t, "-c", "east/sales.yaml")
	require.Contains(t, env.Output(t, "dead-letters", "replay", "west/sales.yaml"), "0 replayed")
	require.Contains(t, env.Output(t, "dead-letters", "discard", "--all", "west/sales.yaml"), "removed: 0")
	require.Contains(t, env.Output(t, "dead-letters", "list", "east/sales.yaml"), "Dead letters: 1")
}

func TestSetBeforeACommandChoosesItsStore(t *testing.T) {
	t.Parallel()
	wanted := chtest.DSN(t)
	require.NoError(t, chtest.Connect(t, wanted).Exec(t.Context(), "CREATE VIEW mark AS SELECT 'the wanted store'"))
	env := harness.Env{Dir: t.TempDir(), Vars: map[string]string{"CLICKHOUSE_DSN": chtest.DSN(t)}}
	require.Contains(t, env.Output(t, "--set", "clickhouse.dsn="+wanted, "sql", "SELECT * FROM mark"), "the wanted store")
	require.NotZero(t, env.Run(t, "sql", "SELECT * FROM mark").Code)
	require.Contains(t, env.Run(t, "--set", "input.file.paths=[a]", "status").Stderr, "this command reads no pipeline file")
}

func TestATemplateDoesNotHideASecondFileOfADomain(t *testing.T) {
	t.Parallel()
	env := harness.Env{Dir: t.TempDir()}
	harness.WriteFile(t, env.Dir, "ours.yaml", `name: ours
type: processor
fields: [{name: site, type: string}]
mapping: |
  root.onec_apdex = {"domain": this.site, "year_offset": 0, "measurements": {"table": "t", "operation": "a", "started_at": "b", "session": "c", "duration": "d", "recorded_at": "e"}}
`)
	file := "input: {stdin: {}}\npipeline: {processors: [{debezium_to_sign: {}}, {ours: {site: orders}}]}\n" + shippedOutput
	harness.WriteFile(t, env.Dir, "pipelines/a.yaml", file)
	harness.WriteFile(t, env.Dir, "pipelines/b.yaml", file)
	require.Regexp(t, `domain.*orders`, env.Run(t, "lint", "-t", "ours.yaml").Stderr)
	harness.WriteFile(t, env.Dir, "pipelines/b.yaml", strings.Replace(file, "orders", "sales", 1))
	env.Output(t, "lint", "-t", "ours.yaml")
}
