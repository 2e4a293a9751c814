package clickhouse_test

import (
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/apdex-stream/apdex-stream/internal/store/clickhouse"
	"github.com/apdex-stream/apdex-stream/tests/chtest"
)

func TestMain(m *testing.M) { chtest.Main(m) }

func TestEveryProtocolCreatesTheDatabaseAndNumbersItsErrors(t *testing.T) {
	t.Parallel()
	server := chtest.NewServer(t)
	for name, dsn := range map[string]string{
		"native":     server.DSN("native"),
		"http":       server.HTTPDSN("http"),
		"native_tls": chtest.OverTLS(t, server.DSN("native_tls")),
		"https":      chtest.OverTLS(t, server.HTTPDSN("https")),
		"local":      "local:" + server.Dir + "?database=local",
	} {
		t.Run(name, func(t *testing.T) {
			db := chtest.Connect(t, dsn)
			var current string
			require.NoError(t, db.QueryRow(t.Context(), "SELECT currentDatabase()").Scan(&current))
			require.Equal(t, name, current)

			err := db.Exec(t.Context(), "SELECT * FROM missing")
			require.EqualValues(t, clickhouse.CodeUnknownTable, clickhouse.Code(err))
			require.False(t, clickhouse.Transient(err))
			err = db.Exec(t.Context(), "SELECT groupArray(number) FROM numbers(10000000) SETTINGS max_memory_usage = 100000")
			require.True(t, clickhouse.Transient(err), err)

			require.Equal(t, clickhouse.Settings{"async_insert": 0}, db.Settings(clickhouse.Settings{"async_insert": 0, "of_a_later_version": 1}))
		})
	}
}

func TestAFailedConnectionNamesTheFixAndNoPassword(t *testing.T) {
	t.Parallel()
	server := chtest.NewServer(t)
	secure, _, _ := strings.Cut(chtest.OverTLS(t, server.DSN("d")), "?")
	for dsn, fix := range map[string]string{
		strings.Replace(server.DSN("d"), "@", "typo@", 1):             "check the user and password",
		strings.Replace(server.HTTPDSN("d"), "@", "typo@", 1):         "check the user and password",
		secure + "?secure=true":                                       "tls_ca_file",
		strings.Replace(server.HTTPDSN("d"), "http", "clickhouse", 1): "native port",
	} {
		_, err := clickhouse.Open(t.Context(), clickhouse.Config{DSN: dsn})
		require.ErrorContains(t, err, fix)
		require.NotContains(t, err.Error(), server.Endpoint.Password)
		require.False(t, clickhouse.Transient(err), err)
	}
}

func TestOpenTakesTheFirstServerThatAnswersAndLocalComesBackByItself(t *testing.T) {
	t.Parallel()
	dead, live := chtest.NewServer(t), chtest.NewServer(t)
	pinned := chtest.Connect(t, dead.DSN("d"))
	local := chtest.Connect(t, "local:"+live.Dir)
	dead.Kill(t)

	require.True(t, clickhouse.Transient(pinned.Exec(t.Context(), "SELECT 1")))
	_, err := clickhouse.Open(t.Context(), clickhouse.Config{DSN: dead.HTTPDSN("d")})
	require.True(t, clickhouse.Transient(err), err)
	require.NotContains(t, err.Error(), dead.Endpoint.Password)

	both := strings.Replace(live.DSN("d"), "@", "@"+dead.Endpoint.TCP()+",", 1)
	require.Equal(t, live.Endpoint.TCP(), chtest.Connect(t, both).Address)

	live.Kill(t)
	require.Eventually(t, func() bool { return local.Exec(t.Context(), "SELECT 1") == nil }, time.Minute, 20*time.Millisecond)
}

func TestQuotedTextStaysTextBesideArguments(t *testing.T) {
	t.Parallel()
	db := chtest.Open(t)
	for _, text := range []string{"Проведение", "a'b`c\\", "x') OR 1 --", "? $1 @p {n:String}", "line\nbreak\x00"} {
		rows, err := db.Query(t.Context(), "SELECT "+clickhouse.Literal(text)+" AS "+clickhouse.Quote(text)+" WHERE 1 = ?", 1)
		require.NoError(t, err)
		require.True(t, rows.Next())
		var got string
		require.NoError(t, rows.Scan(&got))
		require.Equal(t, text, got)
		require.Equal(t, []string{text}, rows.Columns())
		require.NoError(t, rows.Close())
	}
}
