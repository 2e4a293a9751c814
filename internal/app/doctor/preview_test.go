package doctor_test

import (
	"encoding/json"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/apdex-stream/apdex-stream/internal/app/doctor"
	"github.com/apdex-stream/apdex-stream/internal/store/clickhouse"
)

func TestASampleIsTheNewestRowOfEachOperationAndNeedsNeitherCDCNorClickHouse(t *testing.T) {
	t.Parallel()
	s := onSQLServer(t)
	s.Exec("EXEC sys.sp_cdc_disable_db")
	p, err := doctor.Open(s.file(), clickhouse.Config{DSN: "unusable"})
	require.NoError(t, err)
	t.Cleanup(func() { require.NoError(t, p.Close()) })
	sample, err := p.Sample(t.Context(), 20)
	require.NoError(t, err)

	type row struct {
		Operation  string    `json:"operation_id"`
		StartedAt  time.Time `json:"started_at"`
		DurationMS int64     `json:"duration_ms"`
	}
	want, got := map[string]row{}, map[string]row{}
	for _, m := range s.work.Measurements() {
		if id := m.Operation.String(); m.StartedAt.After(want[id].StartedAt) {
			want[id] = row{id, m.StartedAt, m.DurationMS}
		}
	}
	for _, text := range sample.Rows["measurements"] {
		var r row
		require.NoError(t, json.Unmarshal(text, &r))
		got[r.Operation] = r
	}
	require.Greater(t, len(want), 3)
	require.Equal(t, want, got)
	require.Len(t, sample.Rows["operations"], len(s.work.Operations()))
}

func TestAPreviewKeepsUsersTextHarmless(t *testing.T) {
	sample := doctor.Sample{
		Read: 5, Cancels: 1, Failures: []string{"bad\nrow"},
		Rows: map[string][][]byte{"t": {
			[]byte(`{"user":"Иванов\u001b[2J\t","n":1}`), []byte(`{"n":2}`), []byte(`{"n":3,"note":"` + strings.Repeat("я", 50) + `"}`), []byte(`<b>`),
		}},
	}
	var out strings.Builder
	require.NoError(t, doctor.PrintTables(&out, sample, 2))
	require.Equal(t, "t (2 of 4)\n"+
		"  user  Иванов [2J   \n"+
		"  n     1            3\n"+
		"  note               "+strings.Repeat("я", 37)+"…\n\n"+
		"dead_letters (1 of 1)\n  bad row\n\n"+
		"Events read: 5. Rows to store: 4, to cancel: 1, to dead_letters: 1. Nothing was written.\n", out.String())

	out.Reset()
	require.NoError(t, doctor.PrintJSON(&out, sample, 9))
	require.Equal(t, []string{`{"table":"t","row":"<b>"}`, `{"table":"dead_letters","error":"bad\nrow"}`, ""}, strings.Split(out.String(), "\n")[3:])
}
