package main

import (
	"bytes"
	"os"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/apdex-stream/apdex-stream/tests/harness"
)

// inFolder runs a command in a folder that holds the given files.
func inFolder(t *testing.T, files map[string]string, args ...string) (output string, err error) {
	t.Helper()
	dir := t.TempDir()
	for name, content := range files {
		harness.WriteFile(t, dir, name, content)
	}
	t.Chdir(dir)
	var out bytes.Buffer
	app := newApp()
	app.Writer, app.ErrWriter = &out, &out
	err = execute(t.Context(), app, args...)
	return out.String(), err
}

// shippedOrders returns pipelines/orders.yaml with pairs of old and new text replaced.
func shippedOrders(t *testing.T, edits ...string) string {
	t.Helper()
	t.Setenv("ORDERS_MSSQL_DSN", "sqlserver://sa:x@127.0.0.1:1?database=orders")
	text, err := os.ReadFile(harness.Root("pipelines", "orders.yaml"))
	require.NoError(t, err)
	return strings.NewReplacer(edits...).Replace(string(text))
}

func lineOf(text, part string) string {
	return strconv.Itoa(1 + slices.IndexFunc(strings.Split(text, "\n"), func(line string) bool { return strings.Contains(line, part) }))
}

func TestLintAcceptsTheShippedFiles(t *testing.T) {
	output, err := inFolder(t, nil, "lint", harness.Root("pipelines"), harness.Root("config.yaml"),
		harness.Root("deploy", "package", "config.yaml"), "--skip-env-var-check", "--verbose")
	require.NoError(t, err)
	require.Contains(t, output, "orders.yaml: OK")
	require.NotContains(t, output, "_benthos_test")
}

func TestLintGivesTheLineOfEachMistake(t *testing.T) {
	for _, c := range []struct{ old, mistake, at, want string }{
		{"stream_snapshot:", "stream_snapshots:", "stream_snapshots", "field stream_snapshots not recognised"},
		{"table: _Reference105", "table: _Reference106", "_Reference106", "operations.table is _Reference106, which the input does not read"},
		{"ORDERS_MSSQL_DSN", "NO_SUCH_DSN", "{NO_SUCH_DSN}", "the environment variable NO_SUCH_DSN is not set"},
		{"- debezium_to_sign: {}", "- noop: {}", "- onec_apdex:", "onec_apdex reads signed rows"},
		{"time_zone: UTC", "time_zone: Mars/Base", "- onec_apdex:", "Mars/Base"},
		{"\noutput:", "\n    - mutation: |\n        root.a = 1\n        root.b = nope()\noutput:", "nope()", "unrecognised function 'nope'"},
		{"\noutput:", "\nbuffer: {memory: {}}\noutput:", "buffer:", "a crash would lose them"},
	} {
		t.Run(c.at, func(t *testing.T) {
			text := shippedOrders(t, c.old, c.mistake)
			_, err := inFolder(t, map[string]string{"pipelines/orders.yaml": text}, "lint")
			require.ErrorContains(t, err, "orders.yaml:"+lineOf(text, c.at)+": ")
			require.ErrorContains(t, err, c.want)
			require.NotContains(t, err.Error(), "\n", "one mistake gets one message")
		})
	}
}

func TestLintFindsACopiedFileThatKeptItsNames(t *testing.T) {
	text := shippedOrders(t)
	_, err := inFolder(t, map[string]string{"p/orders.yaml": text, "p/sales.yaml": text}, "lint", "p/...")
	require.ErrorContains(t, err, "sales.yaml:"+lineOf(text, "domain: orders")+`: domain "orders" is also used by`)
	require.ErrorContains(t, err, "sales.yaml:"+lineOf(text, "checkpoint_key:")+`: checkpoint_key "orders" is also used by`)
}

func TestLintChecksConfigYAMLUnasked(t *testing.T) {
	for config, want := range map[string]string{
		"clickhouse:\n  dns: x\n":           "config.yaml:2: clickhouse.dns is not a setting",
		"\nmetrics:\n  statsd: {}\n":        "config.yaml:3: unable to infer component type",
		"http: {address: '0.0.0.0:4195'}\n": "set http.password",
	} {
		_, err := inFolder(t, map[string]string{"config.yaml": config, "pipelines/orders.yaml": shippedOrders(t)}, "lint")
		require.ErrorContains(t, err, want)
	}
}

func TestEchoShowsNoPassword(t *testing.T) {
	text := shippedOrders(t, "\noutput:", "\n    - http: {url: 'http://u:k 1@127.0.0.1:1', headers: {Authorization: k2}}\noutput:")
	t.Setenv("ORDERS_MSSQL_DSN", `server=127.0.0.1;user id=sa;password=k3'#@`)
	t.Setenv("CLICKHOUSE_DSN", "clickhouse://apdex:k4@127.0.0.1:1/apdex")
	output, err := inFolder(t, map[string]string{"orders.yaml": text}, "echo", "orders.yaml", "-s", "http.password=k5")

	require.NoError(t, err)
	require.Contains(t, output, "clickhouse://apdex:***@127.0.0.1:1/apdex")
	require.Contains(t, output, "checkpoint_key: orders")
	require.NotRegexp(t, `k ?\d`, output)
}

func TestLintChecksTopicsOnlyWhenTheyNameTables(t *testing.T) {
	const rest = `
pipeline:
  processors:
    - debezium_to_sign: {}
    - onec_apdex:
        domain: payments
        year_offset: 0
        measurements: {table: _InfoRg7, operation: a, started_at: b, session: c, duration: d, recorded_at: e}
output: {drop: {}}
`
	for topics, wrong := range map[string]bool{
		`topics: [p.db.dbo._InfoRg77]`:                       true,
		`regexp_topics_include: ['^p\..+\._InfoRg8(X1)?$']`:  true,
		`topics: [p.public._inforg7x1]`:                      false,
		`topics: [p.db.dbo._Reference5, everything]`:         false,
		`regexp_topics_include: ['\._InfoRg7$|\._InfoRg8$']`: false,
	} {
		input := "input: {kafka: {seed_brokers: ['127.0.0.1:1'], consumer_group: g, " + topics + "}}"
		_, err := inFolder(t, map[string]string{"pipelines/payments.yaml": input + rest}, "lint")
		if wrong {
			require.ErrorContains(t, err, "payments.yaml:8: measurements.table is _InfoRg7, which the input does not read")
		} else {
			require.NoError(t, err, topics)
		}
	}
}

func TestAQuotedNumberIsRefusedInTheUsersOwnTerms(t *testing.T) {
	text := shippedOrders(t, "year_offset: 2000", "year_offset: '2000'")
	output, err := inFolder(t, map[string]string{"orders.yaml": text}, "lint", "orders.yaml")
	require.Error(t, err)
	require.Contains(t, output+err.Error(), "orders.yaml:"+lineOf(text, "- onec_apdex")+": field 'year_offset': `2000` is text, not int: write a number")
}

func TestDoctorChecksTheClickHouseThatALoneFileNames(t *testing.T) {
	address := harness.FreeAddress(t)
	text := "input: {stdin: {}}\noutput: {drop: {}}\nclickhouse: {dsn: 'clickhouse://" + address + "'}\n"
	output, _ := inFolder(t, map[string]string{"own.yaml": text}, "doctor", "own.yaml")
	require.Contains(t, output, address)
}
