package scoring

import (
	"encoding/json"
	"net/http"
	"net/url"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/apdex-stream/apdex-stream/internal/apdex"
	"github.com/apdex-stream/apdex-stream/internal/apdex/report"
	"github.com/apdex-stream/apdex-stream/internal/store/clickhouse"
	"github.com/apdex-stream/apdex-stream/tests/chtest"
	"github.com/apdex-stream/apdex-stream/tests/harness"
)

// newOffice has three measurements of one operation, of which a target of 3 s satisfies two.
func newOffice(t *testing.T, dsn string) *world {
	w := newWorldAt(t, dsn)
	w.publish(apdex.Settings{Domain: "orders", TimeZone: "Europe/Moscow", Targets: []apdex.Target{
		{Operation: "расчетзарплаты", Target: 3 * time.Second}, {Operation: "ОткрытиеФорм", Target: time.Second},
	}})
	w.log(catalogLog, added(january, "orders", id(1), "РасчётЗарплаты", "Расчёт зарплаты", int64(1000), false),
		added(january, item("orders", id(2), "ОткрытиеФормы", 1000)...))
	w.store(1, timings(measurement{domain: "orders", operation: id(1), start: at("2026-03-01T22:00:00Z"), user: "Семёнов", client: "Thin"}, 2000, 3000, 5000)...)
	w.store(1, measurement{domain: "orders", operation: id(2), start: march, user: "Иванов"})
	return w
}

func TestNamesMatchInAnyCaseAndAnUnknownOneGetsTheNearest(t *testing.T) {
	t.Parallel()
	w := newOffice(t, chtest.DSN(t))
	for _, filter := range []apdex.Filter{
		{Domains: []string{"ORDERS"}, Operations: []string{"расчетзарплаты"}}, {Operations: []string{"расчет зарплаты"}},
		{Operations: []string{strings.ToUpper(id(1).String())}}, {Users: []string{"СЕМЕНОВ"}}, {Clients: []string{"thin"}},
	} {
		rows := w.report(report.Options{Filter: filter})
		require.Len(t, rows, 1, filter)
		require.Subset(t, rows[0], object{"operation": "РасчётЗарплаты", "target_seconds": 3.0, "apdex": 0.833})
		require.Contains(t, rows[0]["warning"], `no key operation "ОткрытиеФорм"; the nearest: "ОткрытиеФормы"`)
	}
	for message, filter := range map[string]apdex.Filter{
		`no operation "РасчетЗарплат"; the nearest: "РасчётЗарплаты"`: {Operations: []string{"ОткрытиеФормы", "РасчетЗарплат"}},
		`no user "Симонов"; the nearest: "Семёнов"`:                   {Users: []string{"Симонов"}},
		`no version "2.5"`: {Versions: []string{"2.5"}},
	} {
		request, err := report.Parse(report.Options{Filter: filter}, time.Now())
		require.NoError(t, err)
		_, err = request.Run(t.Context(), w.db)
		require.ErrorContains(t, err, message)
	}

	var answer struct{ Total apdex.Score }
	query := url.Values{"domain": {"Orders"}, "user": {"семенов"}, "from": {"02.03.2026"}, "to": {"02.03.2026 1:30"}}
	require.Equal(t, http.StatusOK, w.page("/api/domain?"+query.Encode(), &answer))
	require.EqualValues(t, 3, answer.Total.Count)
	for _, wrong := range []string{"targets=historic", "user=nobody", "from=soon", "range=3M"} {
		require.Equal(t, http.StatusBadRequest, w.page("/api/domain?domain=orders&"+wrong, &object{}), wrong)
	}
}

func (w *world) sql(query, formatName string) (string, error) {
	format, err := report.ParseFormat(formatName)
	require.NoError(w.t, err)
	var out strings.Builder
	err = report.Query(w.t.Context(), w.db, query, func(page *report.Table) error { return format(&out, page) })
	return out.String(), err
}

func TestTheViewRefusesWhatItDoesNotKnow(t *testing.T) {
	t.Parallel()
	w := newOffice(t, chtest.DSN(t))
	view := func(oldNew ...string) (string, error) {
		return w.sql(strings.NewReplacer(oldNew...).Replace(
			"SELECT count FROM apdex(since = '2020-01-01', until = '2030-01-01', group_by = [], filter = map(), targets = 'current')"), "csv")
	}
	out, err := view("map()", "map('operation', ['РАСЧЕТЗАРПЛАТЫ'])")
	require.NoError(t, err)
	require.Equal(t, "\uFEFFcount\r\n3\r\n", out)
	for message, edit := range map[string][]string{
		"filter has domains: use domain,":  {"map()", "map('domains', ['orders'])"},
		"targets has historic: use":        {"current", "historic", "2030", "2020"},
		"group_by has 5m: use":             {"[]", "['5m']"},
		"one step of time":                 {"[]", "['hour', 'day']"},
		"exclude has per-unit":             {"map()", "map('exclude', ['per-unit'])"},
		"a key twice":                      {"map()", "map('user', ['a'], 'user', ['b'])"},
		"domain Orders is written orders:": {"map()", "map('domain', ['Orders'])"},
	} {
		_, err := view(edit...)
		require.ErrorContains(t, err, message)
	}
}

func TestAServerSetToAnOlderBehaviourStillScores(t *testing.T) {
	t.Parallel()
	for _, dsn := range []string{chtest.DSN(t) + "?enable_analyzer=0", chtest.HTTPDSN(t) + "?compatibility=23.8"} {
		require.Subset(t, newOffice(t, dsn).report(report.Options{})[0], object{"apdex": 0.833})
	}
}

func TestSQLPrintsEveryTypeAndChangesNothing(t *testing.T) {
	t.Parallel()
	w := newOffice(t, chtest.DSN(t))
	out, err := w.sql(`SELECT toDecimal64(1.5, 2) AS d, toUInt256(7) AS big, [1, NULL] AS a, toUUID('`+id(1).String()+`') AS u, NULL AS n, nan AS f,
		toDate('2026-03-01') AS day, toDateTime64('2026-03-01 10:00:00.5', 3, 'UTC') AS t, map('k', 'v?') AS m, true AS b; `, "json")
	require.NoError(t, err)
	require.JSONEq(t, `[{"d": 1.5, "big": 7, "a": [1, null], "u": "`+id(1).String()+`", "n": null, "f": null,
		"day": "2026-03-01", "t": "2026-03-01T10:00:00.5Z", "m": {"k": "v?"}, "b": true}]`, out)

	out, err = w.sql("SELECT number FROM numbers(10001)", "json")
	require.NoError(t, err)
	var rows []struct{ Number int }
	require.NoError(t, json.Unmarshal([]byte(out), &rows))
	require.Len(t, rows, 10001)
	out, err = w.sql("SHOW TABLES", "table")
	require.NoError(t, err)
	require.True(t, slices.Contains(strings.Fields(out), "measurements"), out)

	for _, change := range []string{
		"TRUNCATE TABLE measurements", "DELETE FROM measurements WHERE 1", "INSERT INTO measurements SELECT * FROM measurements",
		"INSERT INTO FUNCTION file('copy.csv') SELECT 1", "SELECT 1 SETTINGS readonly = 0",
		"BACKUP TABLE measurements TO Memory('copy')", "KILL QUERY WHERE 0", "-- select\n/* select */ SYSTEM STOP MERGES",
	} {
		_, err := w.sql(change, "table")
		require.ErrorContains(t, err, "sql only reads", change)
	}
	_, err = w.sql("SELECT 1 INTO OUTFILE 'copy.csv'", "table")
	require.ErrorContains(t, err, "redirect the output")
	_, err = w.sql("-- a note\r\n/* and ** another */ (select 1)", "table")
	require.NoError(t, err)
	require.Equal(t, []string{"[4]"}, w.readOnly("SELECT count() FROM measurements"))
}

func TestGrafanasUsersScoreAndCannotWrite(t *testing.T) {
	t.Setenv("GRAFANA_PASSWORD", "from the environment")
	server := chtest.NewServer(t)
	newOffice(t, server.DSN("apdex"))
	users, err := os.ReadFile(harness.Root("deploy", "compose", "clickhouse", "grafana.xml"))
	require.NoError(t, err)
	harness.WriteFile(t, server.Dir, "users.d/grafana.xml", string(users))
	// server.json as a release with no reader wrote it.
	old, err := json.Marshal(object{"tcp_port": server.Endpoint.TCPPort, "http_port": server.Endpoint.HTTPPort, "user": "apdex", "password": server.Endpoint.Password})
	require.NoError(t, err)
	server.Kill(t)
	harness.WriteFile(t, server.Dir, "server.json", string(old))
	server.Restart(t)

	for user, password := range map[string]string{server.Endpoint.ReaderUser: server.Endpoint.ReaderPassword, "grafana": "from the environment"} {
		dsn := "clickhouse://" + user + ":" + password + "@" + server.Endpoint.TCP() + "/apdex?max_execution_time=60"
		reader := &world{t: t, db: chtest.Connect(t, dsn)}
		require.Subset(t, reader.report(report.Options{})[0], object{"apdex": 0.833})
		for _, change := range []string{"TRUNCATE TABLE measurements", "INSERT INTO FUNCTION file('copy.csv') SELECT 1"} {
			require.EqualValues(t, clickhouse.CodeAccessDenied, clickhouse.Code(reader.db.Exec(t.Context(), change)), change)
		}
	}
}
