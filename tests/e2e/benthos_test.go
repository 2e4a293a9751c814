package e2e

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/apdex-stream/apdex-stream/tests/harness"
)

func TestWhatCreatePrintsPassesLint(t *testing.T) {
	long(t)
	t.Parallel()
	env := harness.Env{Dir: t.TempDir()}
	for _, args := range [][]string{{"create"}, {"create", "--small"}, {"create", "stdin/debezium_to_sign,noop/stdout"}, {"create", "file/debezium_to_sign/clickhouse_collapse"}} {
		harness.WriteFile(t, env.Dir, "made.yaml", env.Output(t, args...))
		env.Output(t, "lint", "made.yaml")
	}
}

func TestUnitTestsSeeVariablesAsARunDoes(t *testing.T) {
	t.Parallel()
	env := harness.Env{Dir: t.TempDir()}
	harness.WriteFile(t, env.Dir, "my.env", "A_PASSWORD=it's\nA_TOKEN=it's\nB=say \"a\\b\"\n")
	harness.WriteFile(t, env.Dir, "a.yaml", `clickhouse: {dsn: 'clickhouse://u:${A_PASSWORD}@127.0.0.1:1'}
http: {password: '${A_PASSWORD}'}
input: {stdin: {}}
pipeline:
  processors:
    - mapping: 'root.single = "${A_PASSWORD}"'
    - mutation: root.plain = "${A_TOKEN}"
    - mutation: root.asked = env("A_PASSWORD")
    - mutation: "root.double = \"\"\"${B}.\"\"\""
output: {stdout: {}}
`)
	want := `{"asked":"it's","double":"say \"a\\b\".","plain":"it's","single":"it's"}`
	harness.WriteFile(t, env.Dir, "a_benthos_test.yaml", "tests:\n  - name: a\n    input_batch: [{content: '{}'}]\n    output_batches: [[{json_equals: "+want+"}]]\n")
	env.Stdin = "{}\n"
	require.JSONEq(t, want, env.Output(t, "-e", "my.env", "--set", "http.enabled=false", "-c", "a.yaml"))
	env.Output(t, "test", "-e", "my.env", ".")
	env.Output(t, "-e", "my.env", "test", "a_benthos_test.yaml")
	require.NotZero(t, env.Run(t, "test", "a.yaml").Code)
}

func TestTheShippedUnitTestsPassUnderMasking(t *testing.T) {
	t.Parallel()
	env := harness.Env{Dir: t.TempDir()}
	for _, name := range []string{"orders.yaml", "orders_benthos_test.yaml", "payments.yaml", "payments_benthos_test.yaml"} {
		text, err := os.ReadFile(harness.Root("pipelines", name))
		require.NoError(t, err)
		harness.WriteFile(t, env.Dir, name, strings.Replace(string(text), "        year_offset:", "        mask_users: {secret: a-long-secret}\n        year_offset:", 1))
	}
	require.Equal(t, 2, strings.Count(env.Output(t, "test", "."), "succeeded"))
}

func TestBloblPrintsEveryLine(t *testing.T) {
	t.Parallel()
	env := harness.Env{Dir: t.TempDir(), Vars: map[string]string{"STEP": "2"}}
	var want string
	for i := range 500 {
		env.Stdin, want = env.Stdin+fmt.Sprintf("{\"a\":%d}\n", i), want+fmt.Sprintln(i+2)
	}
	harness.WriteFile(t, env.Dir, "add.blobl", "root = this.a + ${STEP}")
	require.Equal(t, want, env.Output(t, "blobl", "root = this.a + ${STEP}"))
	require.Equal(t, want, env.Output(t, "blobl", "-f", "add.blobl"))
	env.Stdin = "some text"
	require.Equal(t, "SOME TEXT\n", env.Output(t, "blobl", "--raw", "root = this.uppercase()"))
	require.Equal(t, "{\n  \"a\": \"some text\"\n}\n", env.Output(t, "blobl", "-p", `root.a = content().compress("zstd").decompress("zstd").string()`))
}

func TestSetAppendsToAListAndLintReadsResourcesAndItsMark(t *testing.T) {
	t.Parallel()
	env := harness.Env{Dir: t.TempDir(), Stdin: "a\n"}
	harness.WriteFile(t, env.Dir, "a.yaml", "http: {enabled: false}\ninput: {stdin: {}}\noutput: {stdout: {}}\n")
	require.Equal(t, "A!\n", env.Output(t, "-c", "a.yaml",
		"-s", "pipeline.processors.-.mapping=root = content().uppercase()", "-s", `pipeline.processors.-.mapping=root = content() + "!"`))

	const resources = "cache_resources:\n  - label: a\n    memory: {}\n"
	harness.WriteFile(t, env.Dir, "r.yaml", resources)
	env.Output(t, "lint", "r.yaml")
	harness.WriteFile(t, env.Dir, "r.yaml", resources+"    nope: 1\n")
	require.Contains(t, env.Run(t, "lint", "r.yaml").Stderr, "r.yaml:4: field nope")
	require.Contains(t, env.Run(t, "lint", "-r", "r.yaml", "a.yaml").Stderr, "r.yaml:4: field nope")
	harness.WriteFile(t, env.Dir, "r.yaml", "# BENTHOS LINT DISABLE\n"+resources+"    nope: 1\n")
	env.Output(t, "lint", "r.yaml")

	harness.WriteFile(t, env.Dir, "k.yaml", "input: {kafka: {addresses: ['127.0.0.1:1'], topics: [a], consumer_group: a}}\noutput: {kafka: {addresses: ['127.0.0.1:1'], topic: b}}\n")
	env.Output(t, "lint", "k.yaml")
}

func TestABenthosBuildOfOnesOwnStoresIntoALocalFolder(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	binary := filepath.Join(dir, "own")
	output, err := exec.Command("go", "build", "-ldflags=-s -w", "-o", binary, harness.Root("examples", "own-build")).CombinedOutput()
	require.NoError(t, err, "%s", output)
	vars := map[string]string{"CLICKHOUSE_DSN": "local:" + filepath.Join(dir, "data")}
	harness.Env{Dir: harness.Root("examples", "own-build"), Binary: binary, Vars: vars}.Output(t, "run", "pipeline.yaml")
	require.Contains(t, harness.Env{Dir: dir, Vars: vars}.Output(t, "sql", "SELECT concat(domain, ' ', toString(duration_ms * sign)) FROM measurements"), "example 2345")
}
