package e2e

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/apdex-stream/apdex-stream/internal/app/status"
	"github.com/apdex-stream/apdex-stream/internal/source/cdc"
	"github.com/apdex-stream/apdex-stream/internal/store/clickhouse"
	"github.com/apdex-stream/apdex-stream/internal/store/health"
	"github.com/apdex-stream/apdex-stream/tests/chtest"
	"github.com/apdex-stream/apdex-stream/tests/harness"
	"github.com/apdex-stream/apdex-stream/tests/standin"
	"github.com/apdex-stream/apdex-stream/tests/workload"
)

// directSite is an infobase, a ClickHouse database, and the shipped orders.yaml with short intervals.
type directSite struct {
	*workload.Workload
	t   *testing.T
	src *standin.Source
	db  *clickhouse.DB
	env harness.Env
}

func newDirectSite(t *testing.T, replacements ...string) *directSite {
	t.Parallel()
	src, dsn := standin.New(t), chtest.DSN(t)
	s := &directSite{
		Workload: workload.New(src, workload.Options{Seed: 5, Operations: 10}), t: t, src: src, db: chtest.Connect(t, dsn),
		env: harness.Env{Dir: t.TempDir(), Vars: map[string]string{"CLICKHOUSE_DSN": dsn, "ORDERS_MSSQL_DSN": src.DSN()}},
	}
	s.History(200, time.Now().Add(-24*time.Hour), time.Now())
	s.configure(replacements...)
	return s
}

func (s *directSite) configure(replacements ...string) {
	shipped, err := os.ReadFile(harness.Root("pipelines", "orders.yaml"))
	require.NoError(s.t, err)
	replacements = append(replacements, "checkpoint_key: orders", "checkpoint_key: orders\n    check_interval: 200ms\n    takeover_after: 2s")
	text := strings.NewReplacer(replacements...).Replace(string(shipped))
	require.NoError(s.t, os.WriteFile(filepath.Join(s.env.Dir, "orders.yaml"), []byte(text), 0o600))
}

func (s *directSite) start() *harness.Process { return s.env.Start(s.t, "-c", "orders.yaml") }

func (s *directSite) converge(p *harness.Process) {
	s.t.Helper()
	p.Eventually(func() error { return s.Compare(s.t.Context(), s.db, "orders") })
}

func (s *directSite) status() status.Pipeline {
	var pipelines []status.Pipeline
	require.NoError(s.t, json.Unmarshal([]byte(s.env.Output(s.t, "status", "--format", "json")), &pipelines))
	require.Len(s.t, pipelines, 1)
	return pipelines[0]
}

// reports waits until the pipeline's published health passes a check.
func (s *directSite) reports(p *harness.Process, check func(health.Report) bool) {
	s.t.Helper()
	p.Eventually(func() error {
		reports, err := health.List(s.t.Context(), s.db)
		if err == nil && (len(reports) != 1 || !check(reports[0])) {
			err = fmt.Errorf("the reports are %+v", reports)
		}
		return err
	})
}

func (s *directSite) count(where string) (n int64) {
	require.NoError(s.t, s.db.QueryRow(s.t.Context(), "SELECT sum(sign) FROM measurements WHERE "+where).Scan(&n))
	return n
}

func waitGauge(p *harness.Process, name, value string) {
	p.Eventually(func() error {
		_, body := p.Get("/metrics")
		for line := range strings.Lines(body) {
			if strings.HasPrefix(line, name+`{domain="orders"`) && strings.HasSuffix(line, " "+value+"\n") {
				return nil
			}
		}
		return fmt.Errorf("%s is not %s", name, value)
	})
}

func TestAMoveToTheTwinAndThenARestoreAreHealedWithNoEdit(t *testing.T) {
	long(t)
	s := newDirectSite(t)
	backup := s.Backup()
	p := s.start()
	s.converge(p)

	twin := s.MoveToX1()
	s.Step(30)
	s.NightlyDelete(time.Now().Add(-20 * time.Hour))
	p.WaitLog("has moved to " + twin)
	waitGauge(p, "apdex_stream_waiting", "1")
	s.src.EnableCDC(twin)
	s.converge(p)
	waitGauge(p, "apdex_stream_gaps_total", "1")
	require.Contains(t, s.env.Run(t, "accept-restore", "orders.yaml").Stderr, "nothing to accept")

	s.Restore(backup)
	result := p.Wait()
	require.Equal(t, 1, result.Code)
	require.Contains(t, result.Stderr, "apdex-stream accept-restore")
	require.Contains(t, s.env.Output(t, "status"), "restored from a backup")

	require.Contains(t, s.env.Output(t, "accept-restore", "orders.yaml"), "epoch 1")
	s.Step(30)
	s.converge(s.start())
}

func TestAResyncKeepsWhatKeepHistoryKept(t *testing.T) {
	s := newDirectSite(t)
	s.History(50, time.Now().AddDate(0, 0, -60), time.Now().AddDate(0, 0, -50))
	p := s.start()
	s.converge(p)
	p.Term()

	require.Equal(t, 50, s.NightlyDelete(time.Now().AddDate(0, 0, -40)))
	recent := s.NightlyDelete(time.Now().Add(-12 * time.Hour))
	require.Positive(t, recent)
	s.src.Control().CleanUpAll()
	s.start().WaitLog(fmt.Sprintf("dbo._InfoRg29771: removed %d stored rows", recent))
	require.EqualValues(t, 250-recent, s.count("1"))
}

func TestResyncMakesARunningPipelineMirrorAnEmptyTableOnlyWhenAllowed(t *testing.T) {
	long(t)
	s := newDirectSite(t)
	p := s.start()
	s.converge(p)
	p.Term()
	s.Delete(func(workload.Measurement) bool { return true })
	s.src.Control().CleanUpAll()

	p = s.start()
	waitGauge(p, "apdex_stream_sweep_held", "1")
	require.EqualValues(t, 200, s.count("1"))
	s.env.Output(t, "resync", "orders.yaml", "--allow-empty")
	s.converge(p)
}

func TestAStandbyTakesOverFromAFrozenProcessAndSIGTERMDrains(t *testing.T) {
	long(t)
	s := newDirectSite(t)
	first := s.start()
	s.converge(first)
	second := s.start()
	second.WaitReady()
	s.reports(second, func(r health.Report) bool { return r.Standbys == 1 })

	stop := s.Run(100)
	first.Stop()
	second.WaitLog("taking over")
	first.Cont()
	waitGauge(first, "apdex_stream_standby", "1")
	require.Zero(t, second.Term().Code)
	stop()
	s.converge(first)

	// What is stored when the signal comes is in the last checkpoint, although none was due.
	s.Record(s.Invent(time.Now()))
	s.converge(first)
	require.Zero(t, first.Term().Code)
	record, err := cdc.Load(t.Context(), s.db, "orders")
	require.NoError(t, err)
	require.Empty(t, record.Holder)
	require.Equal(t, s.src.Control().MaxLSN(), record.State.Tables["dbo._inforg29771"].Cursor.Commit)
	require.Equal(t, health.Stopped, s.status().State)
}

func TestAStoppedCaptureJobShowsInTheLogTheMetricsAndStatus(t *testing.T) {
	long(t)
	s := newDirectSite(t)
	p := s.start()
	s.converge(p)
	s.reports(p, func(r health.Report) bool { return r.State == health.Streaming })
	s.env.Output(t, "verify", "orders.yaml")
	require.Regexp(t, `orders +orders +streaming +[0-9a-f:]{22} +\d+s +- +equal, \d+s ago`, s.env.Output(t, "status", "--check"))

	s.src.Control().StopCaptureJob()
	s.src.Control().Advance(2 * time.Minute)
	p.WaitLog("capture_stopped")
	waitGauge(p, "apdex_stream_capture_stopped", "1")
	s.reports(p, func(r health.Report) bool { return len(r.Warnings) > 0 })
	result := s.env.Run(t, "status", "--check")
	require.Equal(t, 1, result.Code)
	require.Contains(t, result.Stdout, "orders: capture_stopped: the capture job last ran at")
}

func TestANewColumnReachesClickHouseWithOnlyAYAMLEdit(t *testing.T) {
	s := newDirectSite(t)
	p := s.start()
	s.converge(p)
	s.src.Exec(`ALTER TABLE dbo._InfoRg29771 ADD _Fld30000 nvarchar(20) NULL`)
	s.src.Exec(`UPDATE dbo._InfoRg29771 SET _Fld30000 = N'север'`)
	p.Term()

	s.configure("stream_snapshot: true", "enable_capture: true",
		"failed: _Fld29783", "failed: _Fld29783\n          extra: [{column: _Fld30000, name: branch, type: string}]")
	p = s.start()
	p.WaitLog("dbo._InfoRg29771: removed 0 stored rows")
	require.Equal(t, []int64{200, 200}, []int64{s.count("1"), s.count("branch = 'север'")})

	s.src.Exec(`ALTER TABLE dbo._InfoRg29771 DROP COLUMN _Fld30000`)
	result := p.Wait()
	require.Equal(t, 1, result.Code)
	require.Contains(t, result.Stderr, "has no column _Fld30000, which the pipeline maps")
}

func TestResyncUsesTheClickHouseThatThePipelineFileNames(t *testing.T) {
	s := newDirectSite(t)
	s.configure("\ninput:", fmt.Sprintf("\nclickhouse:\n  dsn: %q\ninput:", s.env.Vars["CLICKHOUSE_DSN"]))
	s.env.Vars["CLICKHOUSE_DSN"] = chtest.DSN(t)
	s.converge(s.start())
	require.Contains(t, s.env.Output(t, "resync", "orders.yaml"), "Requested.")
}
