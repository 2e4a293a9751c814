package clickhousecollapse

import (
	"fmt"
	"testing"
	"time"

	"github.com/redpanda-data/benthos/v4/public/service"
	"github.com/stretchr/testify/require"

	"github.com/apdex-stream/apdex-stream/internal/change"
	"github.com/apdex-stream/apdex-stream/internal/host"
	"github.com/apdex-stream/apdex-stream/internal/store/clickhouse"
	"github.com/apdex-stream/apdex-stream/internal/store/deadletter"
	"github.com/apdex-stream/apdex-stream/tests/chtest"
)

func TestMain(m *testing.M) { chtest.Main(m) }

const createTable = "CREATE TABLE t (id Int64, v UInt8, sign Int8) ENGINE = CollapsingMergeTree(sign) ORDER BY id"

func withTable(t *testing.T, dsn string) *clickhouse.DB {
	db := chtest.Connect(t, dsn)
	require.NoError(t, db.Exec(t.Context(), createTable))
	return db
}

// build returns an output that has not connected.
func build(t *testing.T, dsn, yaml string, declare ...func(*host.Pipeline)) *output {
	parsed, err := Spec().ParseYAML(yaml, nil)
	require.NoError(t, err)
	config, err := ConfigFromParsed(parsed)
	require.NoError(t, err)
	res, pipeline := service.MockResources(), host.New("shop", clickhouse.Config{DSN: dsn})
	pipeline.Attach(res)
	for _, d := range declare {
		d(pipeline)
	}
	o := newOutput(config, res)
	t.Cleanup(func() { require.NoError(t, o.Close(t.Context())) })
	return o
}

func start(t *testing.T, dsn, yaml string, declare ...func(*host.Pipeline)) *output {
	o := build(t, dsn, yaml, declare...)
	require.NoError(t, o.Connect(t.Context()))
	return o
}

func write(t *testing.T, o *output, messages ...*service.Message) {
	t.Helper()
	require.NoError(t, o.WriteBatch(t.Context(), messages))
}

func position(commit byte) change.Position { return change.Position{Commit: change.LSN{9: commit}} }

func message(sign int, commit byte, row string) *service.Message {
	msg := service.NewMessage([]byte(row))
	msg.MetaSetMut(change.MetaSign, int64(sign))
	msg.MetaSetMut(change.MetaVersion, string(position(commit).Version(sign)))
	msg.MetaSetMut(change.MetaSourceTable, "goods")
	return msg
}

func put(commit byte, id, v int) *service.Message {
	return message(1, commit, fmt.Sprintf(`{"id":%d,"v":%d}`, id, v))
}

func del(commit byte, id int) *service.Message {
	return message(-1, commit, fmt.Sprintf(`{"id":%d}`, id))
}

func with(msg *service.Message, key string, value any) *service.Message {
	msg.MetaSetMut(key, value)
	return msg
}

func column(t *testing.T, db *clickhouse.DB, query string) (values []string) {
	t.Helper()
	require.NoError(t, db.QueryRow(t.Context(), "SELECT groupArray(toString(tuple(*))) FROM ("+query+")").Scan(&values))
	return values
}

// net returns t's rows as (id,v,sum of signs).
func net(t *testing.T, db *clickhouse.DB) []string {
	t.Helper()
	return column(t, db, "SELECT * EXCEPT sign, sum(sign) AS net FROM t GROUP BY ALL HAVING net != 0 ORDER BY ALL")
}

func buried(t *testing.T, db *clickhouse.DB) []deadletter.Letter {
	t.Helper()
	all, err := deadletter.List(t.Context(), db, deadletter.Filter{})
	require.NoError(t, err)
	return all
}

func eventually(t *testing.T, condition func() bool) {
	t.Helper()
	require.Eventually(t, condition, 2*time.Minute, 50*time.Millisecond)
}
