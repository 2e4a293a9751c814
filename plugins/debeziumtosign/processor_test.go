package debeziumtosign

import (
	"errors"
	"math"
	"testing"

	"github.com/redpanda-data/benthos/v4/public/service"
	"github.com/stretchr/testify/require"

	_ "github.com/apdex-stream/apdex-stream/plugins/kafka" // Some messages have its metadata.
)

func process(t *testing.T, config string, batch ...*service.Message) service.MessageBatch {
	t.Helper()
	conf, err := Spec().ParseYAML(config, nil)
	require.NoError(t, err)
	p, err := newProcessor(conf, service.MockResources())
	require.NoError(t, err)
	out, err := p.ProcessBatch(t.Context(), batch)
	require.NoError(t, err)
	require.Len(t, out, 1)
	return out[0]
}

func structured(value any) *service.Message {
	msg := service.NewMessage(nil)
	msg.SetStructured(value)
	return msg
}

func TestAStructuredUpdateGivesTwoRowsWithTheirOwnMetadata(t *testing.T) {
	msg := structured(map[string]any{
		"op": "u", "before": map[string]any{"ref": []byte{1}}, "after": map[string]any{"ref": []byte{2}},
		"source": map[string]any{"table": "goods", "lsn": 255},
	})
	msg.MetaSetMut("kafka_offset", 9)

	var got [][]any
	for _, row := range process(t, "epoch: 2", msg) {
		content, err := row.AsBytes()
		require.NoError(t, err)
		facts := []any{string(content)}
		for _, key := range []string{"sign", "version", "source_table", "kafka_offset"} {
			value, _ := row.MetaGetMut(key)
			facts = append(facts, value)
		}
		got = append(got, facts)
	}
	const position = "0002000000000000000000ff.000000000000000000000000000000000000"
	require.Equal(t, [][]any{
		{`{"ref":"AQ=="}`, int64(-1), position + "0", "goods", 9},
		{`{"ref":"Ag=="}`, int64(1), position + "1", "goods", 9},
	}, got)
}

func TestWhatFailedEarlierOrCannotBeEncodedIsNotTakenForATombstone(t *testing.T) {
	failed := service.NewMessage(nil)
	failed.SetError(errors.New("earlier"))
	rows := process(t, "{}", failed, structured(map[string]any{"after": math.NaN()}))
	require.EqualError(t, rows[0].GetError(), "earlier")
	require.ErrorContains(t, rows[1].GetError(), "NaN")
}

func TestADeleteThatArrivesOnlyAsATombstoneIsAnError(t *testing.T) {
	tombstone := func() *service.Message {
		msg := service.NewMessage(nil)
		msg.MetaSetMut("kafka_topic", "goods")
		return msg
	}
	blankLine := service.NewMessage(nil)
	rows := process(t, "{}", service.NewMessage([]byte(`{"id":1,"__op":"c","__lsn":5}`)), blankLine, tombstone())
	require.Len(t, rows, 2)
	require.ErrorContains(t, rows[1].GetError(), "delete.tombstone.handling.mode")

	require.Len(t, process(t, "{}", service.NewMessage([]byte(`{"id":1,"__op":"d","__deleted":"true","__lsn":5}`)), tombstone()), 1)
}
