package mssqlcdc

import (
	"context"
	"errors"
	"strings"
	"testing"
	"time"

	"github.com/redpanda-data/benthos/v4/public/service"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/apdex-stream/apdex-stream/internal/host"
	"github.com/apdex-stream/apdex-stream/internal/store/clickhouse"
	"github.com/apdex-stream/apdex-stream/tests/chtest"
	"github.com/apdex-stream/apdex-stream/tests/standin"
)

func TestMain(m *testing.M) { chtest.Main(m) }

func build(t *testing.T, store, yaml string) (service.BatchInput, error) {
	conf, err := Spec().ParseYAML(yaml, nil)
	require.NoError(t, err)
	res := service.MockResources()
	host.New("test", clickhouse.Config{DSN: store}).Attach(res)
	return newInput(conf, res)
}

func TestMessagesCanStandInForDebeziumsAndComeBackIntactAfterANack(t *testing.T) {
	src := standin.New(t)
	src.Exec(`CREATE TABLE dbo.lines (line int NOT NULL, doc binary(2) NOT NULL, note nvarchar(9), PRIMARY KEY (doc, line))`)
	src.EnableCDC("dbo.lines")
	src.Exec(`INSERT INTO dbo.lines VALUES (7, 0x0102, N'x'); DELETE FROM dbo.lines`)
	src.WaitCaptured()
	in, err := build(t, chtest.DSN(t), `{dsn: '`+src.DSN()+`', tables: [lines], checkpoint_key: k, stream_snapshot: false,
		debezium_metadata: true, tombstones_on_delete: true}`)
	require.NoError(t, err)
	ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
	defer cancel()
	defer func() { require.NoError(t, in.Close(ctx)) }()
	require.NoError(t, in.Connect(ctx))

	batch, ack, err := in.ReadBatch(ctx)
	require.NoError(t, err)
	batch[0].SetBytes([]byte("changed by a processor"))
	require.NoError(t, ack(ctx, errors.New("refused")))
	batch, _, err = in.ReadBatch(ctx)
	require.NoError(t, err)

	describe, err := service.NewInterpolatedString(`${! @database }.${! @schema }.${! @table } ${! @key } ${! @op } ${! if content().length() == 0 { "tombstone" } else { json("source.name") } }`)
	require.NoError(t, err)
	var got []string
	for _, message := range batch {
		text, err := describe.TryString(message)
		require.NoError(t, err)
		got = append(got, strings.TrimPrefix(text, src.Name+`.dbo.lines {"doc":"AQI=","line":7} `))
	}
	assert.Equal(t, []string{"c k", "d k", "d tombstone"}, got)
}

func TestSettingsThatCannotWorkAreRefused(t *testing.T) {
	const dsn = `dsn: 'sqlserver://u:p@127.0.0.1?database=d', `
	for yaml, problem := range map[string]string{
		dsn + `tables: [], checkpoint_key: k`:                           "tables is empty",
		dsn + `tables: [t, DBO.T], checkpoint_key: k`:                   "lists DBO.T twice",
		dsn + `tables: [db.dbo.t], checkpoint_key: k`:                   "write schema.table",
		dsn + `tables: [t], checkpoint_key: ''`:                         "checkpoint_key is empty",
		dsn + `tables: [t], checkpoint_key: k, batch_size: 0`:           "batch_size",
		dsn + `tables: [t], checkpoint_key: k, poll_interval: 0s`:       "poll_interval",
		dsn + `tables: [t], checkpoint_key: k, server_time_zone: Earth`: "is not a zone",
		`dsn: '', tables: [t], checkpoint_key: k`:                       "write sqlserver://",
	} {
		_, err := build(t, "", "{"+yaml+"}")
		assert.ErrorContains(t, err, problem)
	}
}
