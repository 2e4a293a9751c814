package pipelinefile_test

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/apdex-stream/apdex-stream/internal/app/pipelinefile"
	_ "github.com/apdex-stream/apdex-stream/plugins/all"
	"github.com/apdex-stream/apdex-stream/tests/harness"
)

func TestAFileIsBundledOnlyIfEveryComponentKnowsBundles(t *testing.T) {
	const plain = `
input: {kafka: {}}
pipeline: {processors: [{debezium_to_sign: {}}, {onec_apdex: {}}]}
output: {clickhouse_collapse: {}}
`
	for _, c := range []struct {
		old, changed string
		want         bool
	}{
		{"kafka", "mssql_cdc", true},
		{", {onec_apdex: {}}", "", true},
		{"}]}", "}, {label: a, mutation: 'root.a = 1'}, {mapping: 'root = this'}]}", true},
		{"}]}", "}, {mutation: 'root.n = batch_size()'}]}", false},
		{"}]}", "}, {mapping: 'root = if batch_index() > 0 { deleted() }'}]}", false},
		{"}]}", `}, {mutation: 'root.n = json("a").from_all().sum()'}]}`, false},
		{"collapse: {}", "collapse: {batching: {count: 5, period: 1s}}", true},
		{"kafka: {}", "file: {}", false},
		{"kafka: {}", "broker: {inputs: [{kafka: {}}]}", false},
		{"kafka: {}", "kafka: {}, processors: [{mapping: ''}]", false},
		{"{onec_apdex", "{mutation: ''}, {onec_apdex", false},
		{"}]}", "}, {noop: {}}, {mapping: ''}]}", false},
		{"collapse: {}", "collapse: {}, processors: [{log: {}}]", false},
		{"collapse: {}", "collapse: {batching: {byte_size: 5}}", false},
		{"clickhouse_collapse: {}", "fallback: [{clickhouse_collapse: {}}]", false},
		{"output:", "buffer: {memory: {}}\noutput:", false},
	} {
		require.Contains(t, plain, c.old)
		file, err := new(pipelinefile.Loader).Read(harness.WriteFile(t, t.TempDir(), "a.yaml", strings.Replace(plain, c.old, c.changed, 1)))
		require.NoError(t, err)
		assert.Equal(t, c.want, file.Unbundled() == "", c.changed)
	}
	for _, shipped := range []string{"orders.yaml", "payments.yaml"} {
		file, err := new(pipelinefile.Loader).Read(harness.Root("pipelines", shipped))
		require.NoError(t, err)
		assert.Empty(t, file.Unbundled(), shipped)
	}
}
