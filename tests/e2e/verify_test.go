package e2e

import (
	"errors"
	"fmt"
	"regexp"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/apdex-stream/apdex-stream/tests/harness"
	"github.com/apdex-stream/apdex-stream/tests/standin"
	"github.com/apdex-stream/apdex-stream/tests/workload"
)

// plantDamage spoils the rows of the sessions 900001 to 900003, and adds two that never were. The
// number of measurements stays the same.
func (s *upkeepSite) plantDamage() {
	s.exec(
		"SYSTEM STOP MERGES measurements",
		"INSERT INTO measurements SELECT * REPLACE (-1 AS sign) FROM measurements WHERE session = 900001",
		"INSERT INTO measurements SELECT * REPLACE (-1 AS sign) FROM measurements WHERE session = 900002",
		"INSERT INTO measurements SELECT * REPLACE ('Петров\\n' AS user) FROM measurements WHERE session = 900002 AND sign = 1",
		"INSERT INTO measurements SELECT * FROM measurements WHERE session = 900003",
		"INSERT INTO measurements SELECT * REPLACE (900004 AS session, now() + 60 AS recorded_at) FROM (SELECT * FROM measurements WHERE session = 900003 LIMIT 1)",
		"INSERT INTO measurements SELECT * REPLACE (900005 AS session, -1 AS sign) FROM (SELECT * FROM measurements WHERE session = 900003 LIMIT 1)",
		"ALTER TABLE operations UPDATE target_ms = target_ms + 10 WHERE operation_id = '"+s.infobase.Operations()[0].ID.String()+"' SETTINGS mutations_sync = 1",
	)
}

// repairDamage lets merges go on only once the repair has begun to store: before that they would mend a
// double, and after that the repair needs them.
func (s *upkeepSite) repairDamage() string {
	logged := "SELECT max(toUnixTimestamp64Micro(_arrived_at)) FROM measurements_changes"
	before := s.count(logged)
	repair := s.env.Start(s.t, "verify", "orders.yaml", "--repair")
	harness.Eventually(s.t, func() error {
		if s.count(logged) == before {
			return errors.New("the repair has logged nothing")
		}
		return nil
	})
	s.exec("SYSTEM START MERGES measurements")
	require.Zero(s.t, repair.Wait().Code)
	return repair.Log()
}

func requirePlantedDamageListed(t *testing.T, output string) {
	t.Helper()
	for _, line := range []string{
		`measurements: 303 rows in the \w+, 303 stored; 1 missing, 2 extra, 1 changed, 1 doubled`,
		`missing .* session=900001 `,
		`changed .* session=900002 .*: user is "Петров\\n", not Иванов`,
		`doubled .* session=900003 .*: stored 2 times`,
		`extra .* session=900004 `,
		`extra .* session=900005 .*cancel that matches no row`,
		`operations: 12 rows in the \w+, 12 stored; 1 changed`,
	} {
		require.Regexp(t, line, output)
	}
}

func TestVerifyFindsEachKindOfDamageAndRepairMendsIt(t *testing.T) {
	long(t)
	t.Parallel()
	s := newUpkeepSite(t, false)
	s.infobase.History(300, s.now.Add(-5*aDay), s.now)
	s.record(time.Hour, 900001, 900002, 900003)
	s.stop(s.load(303))
	require.Contains(t, s.expect(0, "verify", "orders.yaml"), "orders: equal to the source")

	s.plantDamage()
	requirePlantedDamageListed(t, s.expect(1, "verify", "orders.yaml"))
	require.Error(t, s.infobase.Compare(t.Context(), s.db, "orders"), "without --repair nothing is mended")
	require.Regexp(t, `measurements: \d+ rows in the source, \d+ stored\n`, s.expect(1, "verify", "orders.yaml", "--to", "1d"))

	require.Contains(t, s.repairDamage(), "mended 1 missing, 2 extra, 2 changed, 1 doubled")
	s.requireExact()
	s.exec("OPTIMIZE TABLE measurements FINAL")
	s.requireExact()
	require.Zero(t, s.count("SELECT count() FROM system.tables WHERE database = currentDatabase() AND name LIKE '%verify\\_%'"))
	require.Equal(t, 2, s.count("SELECT count() FROM verifications WHERE outcome = 'different'"))
}

func TestVerifyRaisesNoFalseAlarmWhileTheInfobaseWritesAndCaptureLags(t *testing.T) {
	long(t)
	t.Parallel()
	s := newUpkeepSite(t, false)
	control := s.source.Control()
	s.infobase.History(600, s.now.Add(-5*aDay), s.now)
	process := s.load(600)
	s.awaitSnapshots(process)

	control.PauseCapture()
	s.infobase.Step(100)
	require.Regexp(t, "could not tell: .* capture job has not caught up", s.expect(2, "verify", "orders.yaml", "--wait", "300ms"))

	// More changes fall between two chunks of the scan, and capture resumes only once verify waits for it.
	stop := s.infobase.Run(30)
	defer stop()
	betweenChunks := control.Server.Inject(standin.Fault{Table: workload.MeasurementsTable, Skip: 1, Before: func() {
		s.infobase.Step(100)
		s.infobase.NightlyDelete(s.now.Add(-4 * aDay))
	}})
	check := s.env.Start(t, "verify", "orders.yaml", "--rows-per-second", "400")
	check.WaitLog("waiting: SQL Server's capture")
	<-betweenChunks
	control.ResumeCapture()
	result := check.Wait()
	require.Zero(t, result.Code, check.Log())
	stop()

	// A repair that runs ahead of the stream must lose to it.
	control.PauseCapture()
	s.infobase.Step(100)
	s.expect(0, "verify", "orders.yaml", "--repair", "--wait", "0s")
	s.infobase.Step(100)
	control.ResumeCapture()
	process.Eventually(func() error { return s.infobase.Compare(t.Context(), s.db, "orders") })

	s.stop(process)
	s.infobase.Step(20)
	require.Contains(t, s.expect(2, "verify", "orders.yaml"), "the pipeline is not running")
}

func TestRepairRespectsFiltersAndKeptHistoryAndNeverWipesUnasked(t *testing.T) {
	long(t)
	t.Parallel()
	s := newUpkeepSite(t, false)
	s.edit("time_zone: UTC", keepHistory, "\noutput:", "    - mutation: 'root = if this.session == 7 { deleted() }'\n\noutput:")
	s.record(120*aDay, 1, 2)
	s.record(time.Hour, 3, 4, 7)
	process := s.load(4)
	s.infobase.NightlyDelete(s.now.Add(-100 * aDay))
	s.record(time.Hour, 5)
	s.awaitStored(process, 5)
	s.stop(process)
	s.expect(0, "verify", "orders.yaml")

	s.exec("SYSTEM STOP MERGES measurements", "INSERT INTO measurements SELECT * FROM measurements WHERE session = 1")
	require.Contains(t, s.repairDamage(), "mended 1 doubled")
	require.Equal(t, 1+2+3+4+5, s.count("SELECT sum(session * sign) FROM measurements"))

	s.infobase.Delete(func(workload.Measurement) bool { return true })
	require.Contains(t, s.expect(1, "rebuild", "orders.yaml"), "has no rows; add --force")
	require.Equal(t, 5, s.count("SELECT sum(sign) FROM measurements"))
	s.expect(0, "rebuild", "orders.yaml", "--force")
	require.Equal(t, 1+2, s.count("SELECT sum(session * sign) FROM measurements"))
}

func TestRepairKeepsALiveRowThatThePipelineNowRejects(t *testing.T) {
	t.Parallel()
	s := newUpkeepSite(t, false)
	s.record(time.Hour, 1, 2, 3)
	s.stop(s.load(3))

	s.edit("\noutput:", "    - mutation: 'root = if this.session == 2 { throw(\"a slip\") }'\n\noutput:")
	output := s.expect(1, "verify", "orders.yaml", "--repair")
	s.requireExact()
	require.Contains(t, output, "now rejects; add --force")
}

func TestVerifyCannotTellFromAWrongFileOrDatabaseAndChangesNothing(t *testing.T) {
	t.Parallel()
	s := newUpkeepSite(t, false)
	control := s.source.Control()
	s.infobase.History(50, s.now.Add(-aDay), s.now)
	s.stop(s.load(50))

	require.Contains(t, s.expect(2, "verify", "orders.yaml", "--repair", "--source", control.Copy("test").DSN()), "not the database that the stored rows came from")
	require.Contains(t, s.expect(2, "verify", "orders.yaml", "--from", "lately"), "use a date")
	s.expect(2, "verify", "missing.yaml")

	// A connection that is cut in mid result is not the end of the table.
	cut := control.Server.Inject(standin.Fault{Table: workload.MeasurementsTable, AfterRows: 10, Cut: true})
	require.Contains(t, s.expect(0, "verify", "orders.yaml", "--repair"), "orders: equal")
	<-cut

	s.edit("year_offset: 2000", "year_offset: 0")
	require.Regexp(t, "rejects 50 rows in a row.*set year_offset to 2000", s.expect(2, "rebuild", "orders.yaml"))
	s.requireExact()
}

func TestTheServiceVerifiesOnScheduleAndExportsTheResult(t *testing.T) {
	long(t)
	t.Parallel()
	s := newUpkeepSite(t, false)
	harness.WriteFile(t, s.env.Dir, "config.yaml", "verify: {every: 1s, window: 3h}\n")
	s.record(time.Hour, 1, 2)
	s.record(aDay, 3)
	process := s.load(3)
	awaitMetric := func(name, value string) {
		series := regexp.MustCompile(`(?m)^apdex_stream_verify_` + name + `\{domain="orders".* ` + value + `$`)
		process.Eventually(func() error {
			if _, metrics := process.Get("/metrics"); !series.MatchString(metrics) {
				return fmt.Errorf("no series is like %s", series)
			}
			return nil
		})
	}
	awaitMetric("status", "0")

	s.exec("INSERT INTO measurements SELECT * REPLACE (-1 AS sign) FROM measurements WHERE session IN (1, 3)")
	awaitMetric("status", "1")
	awaitMetric("different_rows", "1")
	require.Contains(t, s.env.Run(t, "status").Stdout, "different")
	require.Zero(t, process.Term().Code)
}
