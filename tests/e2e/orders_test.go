package e2e

import (
	"encoding/json"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/apdex-stream/apdex-stream/tests/chtest"
	"github.com/apdex-stream/apdex-stream/tests/harness"
	"github.com/apdex-stream/apdex-stream/tests/standin"
	"github.com/apdex-stream/apdex-stream/tests/workload"
)

func TestTheShippedPipelineMirrorsABusyInfobaseAndReportsItsApdex(t *testing.T) {
	t.Parallel()
	now := time.Now().UTC().Truncate(time.Second)
	source := standin.New(t)
	infobase := workload.New(source, workload.Options{Seed: 1, NoCapture: true})
	infobase.History(25_000, now.AddDate(0, 0, -5), now)
	infobase.EnableCDC()
	for i, o := range infobase.Operations()[:5] {
		for j, ms := range []int64{o.TargetMS, o.TargetMS + 1, 4 * o.TargetMS, 4*o.TargetMS + 1} {
			m := infobase.Invent(now.Add(-time.Duration(4*i+j) * time.Minute))
			m.Operation, m.DurationMS = o.ID, ms
			infobase.Record(m)
		}
	}
	source.WaitCaptured()

	// Traffic runs throughout. On the stand-in more of it is certain to fall between two chunks
	// of the snapshot, and to reach the change tables only after the next chunk has seen it.
	stop := infobase.Run(50)
	defer stop()
	var betweenChunks <-chan struct{}
	if !standin.Real() {
		control := source.Control()
		betweenChunks = control.Server.Inject(standin.Fault{Table: workload.MeasurementsTable, Skip: 1, Before: func() {
			control.PauseCapture()
			infobase.Step(300)
			infobase.NightlyDelete(now.AddDate(0, 0, -4))
		}})
	}

	dsn := chtest.DSN(t)
	env := harness.Env{Vars: map[string]string{"CLICKHOUSE_DSN": dsn, "ORDERS_MSSQL_DSN": source.DSN()}}
	process := env.Start(t, "-c", harness.Root("pipelines", "orders.yaml"))
	db := chtest.Connect(t, dsn)
	process.Eventually(func() error {
		var stored uint8
		return db.QueryRow(t.Context(), "SELECT sum(sign) > 18000 AS most FROM measurements HAVING most").Scan(&stored)
	})
	if !standin.Real() {
		awaitFault(t, betweenChunks)
		source.Control().ResumeCapture()
	}
	infobase.Step(100)
	stop()

	process.Eventually(func() error { return infobase.Compare(t.Context(), db, "orders") })
	require.Zero(t, process.Term().Code)
	require.NoError(t, infobase.Compare(t.Context(), db, "orders"))

	from, to := now.AddDate(0, 0, -3), now.Add(time.Second)
	report := env.Output(t, "report", "--domain", "orders", "--format", "json", "--from", from.Format(time.RFC3339), "--to", to.Format(time.RFC3339))
	var got []workload.Score
	require.NoError(t, json.Unmarshal([]byte(report), &got))
	want := infobase.Scores(from, to)
	require.Greater(t, len(want), 200)
	byName := func(a, b workload.Score) int { return strings.Compare(a.Operation, b.Operation) }
	require.Equal(t, slices.SortedFunc(slices.Values(want), byName), slices.SortedFunc(slices.Values(got), byName))
}
