package scoring

import (
	"encoding/json"
	"fmt"
	"os"
	"reflect"
	"regexp"
	"strings"
	"testing"
	"time"

	ch "github.com/ClickHouse/clickhouse-go/v2"
	"github.com/stretchr/testify/require"

	"github.com/apdex-stream/apdex-stream/internal/apdex"
)

// readOnly runs a query as a user with readonly = 1 would, and prints its rows.
func (w *world) readOnly(query string) (lines []string) {
	w.t.Helper()
	rows, err := w.db.Query(ch.Context(w.t.Context(), ch.WithSettings(ch.Settings{"readonly": 1})), query)
	require.NoError(w.t, err, query)
	defer func() { _ = rows.Close() }()
	for rows.Next() {
		var cells []any
		for _, column := range rows.ColumnTypes() {
			cells = append(cells, reflect.New(column.ScanType()).Interface())
		}
		require.NoError(w.t, rows.Scan(cells...))
		line, err := json.Marshal(cells)
		require.NoError(w.t, err)
		lines = append(lines, string(line))
	}
	require.NoError(w.t, rows.Err(), query)
	return lines
}

// newShop has two operations and a release, all within the ten minutes from start.
func newShop(t *testing.T) (w *world, start time.Time) {
	w, start = newWorld(t), time.Now().Add(-10*time.Minute).Truncate(5*time.Minute).UTC()
	w.publish(apdex.Settings{Domain: "orders"})
	w.log(catalogLog, added(january, item("orders", id(1), "Post", 1000)...), added(january, item("orders", id(2), "Open", 2000)...))
	w.store(1, append(
		timings(measurement{domain: "orders", operation: id(1), start: start, user: "Ann", client: "web", version: "1"}, 500, 2000, 5000),
		measurement{domain: "orders", operation: id(2), start: start.Add(5 * time.Minute), ms: 1500, user: "Bob", client: "web", version: "2", failed: true},
		measurement{domain: "other", operation: id(1), start: start, ms: 9000})...)
	return w, start
}

func TestEveryQueryOfTheDashboardGivesTheRightRows(t *testing.T) {
	t.Parallel()
	type target struct{ RawSQL string }
	var dashboard struct {
		Panels []struct {
			Title   string
			Targets []target
		}
		Templating struct {
			List []struct{ Name, Type, Query, AllValue string }
		}
		Annotations struct {
			List []struct {
				Name   string
				Target target
			}
		}
	}
	text, err := os.ReadFile("../../deploy/grafana/dashboards/apdex.json")
	require.NoError(t, err)
	require.NoError(t, json.Unmarshal(text, &dashboard))
	queries, all := map[string]string{}, ""
	for _, panel := range dashboard.Panels {
		require.Len(t, panel.Targets, 1)
		queries[panel.Title] = panel.Targets[0].RawSQL
	}
	for _, annotation := range dashboard.Annotations.List {
		queries[annotation.Name] = annotation.Target.RawSQL
	}
	for _, variable := range dashboard.Templating.List {
		if all += variable.AllValue; variable.Type == "query" {
			queries[variable.Name] = variable.Query
		}
	}

	w, start := newShop(t)
	w.exec("INSERT INTO doubts (domain, kind) VALUES ('orders', 'gap'), ('other', 'gap')")
	w.exec("INSERT INTO incident_versions (domain, id, started_at, ends_at, incident) VALUES ('orders', 'a1', ?, ?, ?), ('orders', 'withdrawn', now(), now(), '')",
		start, start.Add(5*time.Minute), `{"operations": ["Post"], "slowdown": 2.5, "cause": {"by": "version", "value": "2"}, "count": 3, "apdex": 0.5, "apdex_usual": 0.9}`)
	run := func(name, operations string) []string {
		return w.readOnly(strings.NewReplacer(
			"$__fromTime", fmt.Sprintf("toDateTime(%d)", start.Unix()), "$__toTime", fmt.Sprintf("toDateTime(%d)", time.Now().Unix()),
			"$__interval_s", "120", "${domain:sqlstring}", "'orders'", "${targets:sqlstring}", "'current'", "${operation:sqlstring}", operations,
		).Replace(queries[name]))
	}
	first, second := `["`+start.Format(time.RFC3339)+`",`, `["`+start.Add(5*time.Minute).Format(time.RFC3339)+`",`
	want := map[string][]string{
		"APDEX":                  {`[0.625]`},
		"Measurements":           {`[4]`},
		"Doubts":                 {`[1]`},
		"Errors":                 {`[0.25]`},
		"APDEX over time":        {first + `0.5]`, second + `1]`},
		"Measurements by zone":   {first + `1,1,1]`, second + `1,0,0]`},
		"Percentiles":            {first + `2,5,5]`, second + `1.5,1.5,1.5]`},
		"Operations by harm":     {`["Post",0.5,3,1.5,1,"catalog",2.5,0]`, `["Open",1,1,0,2,"catalog",1.5,1]`},
		"Users by harm":          {`["Ann",0.5,3,1.5]`, `["Bob",1,1,0]`},
		"Clients by harm":        {`["web",0.625,4,1.5]`},
		"Configuration versions": {`["1",0.5,3,1.5]`, `["2",1,1,0]`},
		"Releases":               {second + `"2"]`},
		"Incidents":              {first + `null,"Post",2.5,"version 2",3,0.9,0.5]`},
		"Slowdowns":              {first + second[1:] + `"Incident a1: 2.5 times slower"]`},
		"domain":                 {`["orders"]`},
		"operation":              {`["` + id(2).String() + `","Open"]`, `["` + id(1).String() + `","Post"]`},
	}
	const age = "Age of the newest measurement"
	require.Len(t, queries, len(want)+1)
	for name, rows := range want {
		require.Equal(t, rows, run(name, all), name)
	}
	require.Regexp(t, `^\[[3-9]\d\d\]$`, run(age, all)[0])
	require.Equal(t, []string{`[0.5]`}, run("APDEX", "'"+id(1).String()+"'"))
}

func TestTheManualsExampleQueriesRun(t *testing.T) {
	t.Parallel()
	manual, err := os.ReadFile("../../docs/apdex.md")
	require.NoError(t, err)
	examples := regexp.MustCompile("(?s)```sql\r?\n(.*?)```").FindAllSubmatch(manual, -1)
	require.NotEmpty(t, examples)
	w, _ := newShop(t)
	for _, example := range examples {
		require.NotEmpty(t, w.readOnly(string(example[1])), string(example[1]))
	}
}
