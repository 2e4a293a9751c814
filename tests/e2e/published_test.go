package e2e

import (
	"encoding/json"
	"fmt"
	"os"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/apdex-stream/apdex-stream/tests/chtest"
	"github.com/apdex-stream/apdex-stream/tests/harness"
)

// The row is a real one, logged by platform 8.3.24. The durations are a published worked example, which
// at T = 600 s has 4 satisfied, 5 tolerating, an APDEX of 0.591 and a mean of 1503.813 s.
func TestAFileWithARealRowAndAPublishedExampleGivesTheirStatedValues(t *testing.T) {
	t.Parallel()
	var lines []string
	insert := func(table, row string) {
		lines = append(lines, fmt.Sprintf(`{"op":"c","after":{%s},"source":{"table":%q,"lsn":%d}}`, row, table, len(lines)+1))
	}
	measure := func(operation string, session int, seconds string) {
		insert("_inforg29771", fmt.Sprintf(`"_fld29772rref":%q,"_fld29773":63860127806052,"_fld29774":%d,"_fld29776":%q,"_fld29777":1,"_fld29778":%q,`+
			`"_fld29779":"2024-08-24 20:23:26","_fld29781":"Администратор","_fld29783":false`, operation, session, seconds,
			`{"Разд":[0],"КонфВер":"1.0.0.1","Конф":"Учебная конфигурация","Платф":"8.3.24.1624"}`))
	}
	const example = "00000000000000000000000000000001"
	measure("0xA6ACB42E9964E98411EF5340F919A99D", 1, "0.054")
	insert("_reference105", `"_idrref":"`+example+`","_description":"Пример","_fld2001":"Пример","_fld2004":"600.00"`)
	for session, seconds := range map[int]string{
		19: "167.42", 30: "3199.88", 46: "3362.15", 58: "599.16", 61: "1600.18", 100: "160.86",
		36: "173.14", 32: "1981.29", 33: "965.88", 25: "2270.26", 27: "2061.72",
	} {
		measure(example, session, seconds)
	}

	dsn := chtest.DSN(t)
	env := harness.Env{Dir: t.TempDir(), Vars: map[string]string{"CLICKHOUSE_DSN": dsn}}
	shipped, err := os.ReadFile(harness.Root("pipelines", "orders.yaml"))
	require.NoError(t, err)
	_, rest, _ := strings.Cut(strings.Replace(string(shipped), "year_offset: 2000", "year_offset: 0", 1), "\npipeline:")
	harness.WriteFile(t, env.Dir, "orders.yaml", "input:\n  file: {paths: [events.jsonl], scanner: {lines: {}}}\npipeline:"+rest)
	harness.WriteFile(t, env.Dir, "events.jsonl", strings.Join(lines, "\n"))
	env.Output(t, "-c", "orders.yaml")

	type score struct {
		Operation                         string
		Satisfied, Tolerating, Frustrated int
		Apdex                             float64
	}
	var scores []score
	require.NoError(t, json.Unmarshal([]byte(env.Output(t, "report", "--format", "json", "--from", "2024-08-24")), &scores))
	require.ElementsMatch(t, []score{{"Пример", 4, 5, 2, 0.591}, {"f919a99d-5340-11ef-a6ac-b42e9964e984", 1, 0, 0, 1}}, scores)

	require.Contains(t, env.Output(t, "report", "--suggest-target", "0.85", "--format", "yaml"), `{operation: "Пример", target: 2061.72s} # a small sample`)

	var row, mean string
	require.NoError(t, chtest.Connect(t, dsn).QueryRow(t.Context(), `SELECT
		anyIf(concatWithSeparator('|', started_at, toUnixTimestamp64Milli(started_at), recorded_at, duration_ms, user, config_version, platform_version), session = 1),
		toString(round(avgIf(duration_ms, session != 1) / 1000, 3)) FROM measurements`).Scan(&row, &mean))
	require.Equal(t, "2024-08-24 20:23:26.052|1724531006052|2024-08-24 20:23:26|54|Администратор|1.0.0.1|8.3.24.1624", row)
	require.Equal(t, "1503.813", mean)
}
