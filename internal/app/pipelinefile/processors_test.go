package pipelinefile_test

import (
	"testing"

	_ "github.com/redpanda-data/benthos/v4/public/components/pure"
	"github.com/redpanda-data/benthos/v4/public/service"
	"github.com/stretchr/testify/require"

	"github.com/apdex-stream/apdex-stream/internal/app/pipelinefile"
	"github.com/apdex-stream/apdex-stream/internal/host"
	"github.com/apdex-stream/apdex-stream/internal/store/clickhouse"
	"github.com/apdex-stream/apdex-stream/tests/harness"
)

func TestProcessorsGiveWhatTheOutputWouldGet(t *testing.T) {
	t.Setenv("SUFFIX", "${NOT_A_VARIABLE}")
	file, err := new(pipelinefile.Loader).Load(harness.WriteFile(t, t.TempDir(), "orders.yaml", `
output:
  drop: {}
  processors: [{mapping: 'root = content() + " ${SUFFIX}"'}]
pipeline:
  processors:
    - resource: filter
input:
  label: source
  generate: {mapping: 'root = 1'}
  processors: [{mapping: 'root = content().uppercase()'}]
processor_resources:
  - label: filter
    mapping: 'root = match content().string() { "DROP" => deleted(), "BAD" => throw("refused") }'
`))
	require.NoError(t, err)
	processors, err := file.Processors(host.New(file.Name, clickhouse.Config{}))
	require.NoError(t, err)

	out, err := processors.Process(t.Context(), service.MessageBatch{
		service.NewMessage([]byte("keep")), service.NewMessage([]byte("drop")), service.NewMessage([]byte("bad")),
	})
	require.NoError(t, err)
	require.Len(t, out, 2)
	kept, err := out[0].AsBytes()
	require.NoError(t, err)
	require.Equal(t, "KEEP ${NOT_A_VARIABLE}", string(kept))
	require.ErrorContains(t, out[1].GetError(), "refused")
	require.NoError(t, processors.Close(t.Context()))
}

func TestAComponentIsParsedWithItsDefaults(t *testing.T) {
	file, err := new(pipelinefile.Loader).Read(harness.WriteFile(t, t.TempDir(), "orders.yaml", "input: {label: a, mine: {dsn: '${NOT_SET}', size: 5}}\n"))
	require.NoError(t, err)
	require.Len(t, file.Unset, 1)
	spec := service.NewConfigSpec().Fields(service.NewStringField("dsn"), service.NewIntField("size"), service.NewIntField("depth").Default(7))

	parsed, err := file.Input().Parse(spec)
	require.NoError(t, err)
	for field, want := range map[string]int{"size": 5, "depth": 7} {
		got, err := parsed.FieldInt(field)
		require.NoError(t, err)
		require.Equal(t, want, got)
	}
	_, err = file.Output().Parse(spec)
	require.Error(t, err)
}
