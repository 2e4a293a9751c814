package cdc

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"time"

	"github.com/apdex-stream/apdex-stream/internal/source"
	"github.com/apdex-stream/apdex-stream/internal/source/cdc/dba"
	"github.com/apdex-stream/apdex-stream/internal/source/mssql"
)

const (
	day = 24 * time.Hour
	// captureSilence is twice the interval at which capture marks an idle database.
	captureSilence = 10 * time.Minute
	// slowPolling is where the capture job's pause shows in a live figure.
	slowPolling = 30 * time.Second
	// nearlyFullLog is the share of the log in use at which it is about to grow.
	nearlyFullLog = 0.7

	startCapture = "start SQL Server Agent, and then the capture job: EXEC sys.sp_cdc_start_job N'capture';"
	readJobs     = "SELECT on msdb.dbo.cdc_jobs"
)

// age returns how long ago the server's wall clock showed a time.
func (s *serverCheck) age(wall time.Time) time.Duration {
	return s.database.Now.Sub(mssql.InZone(wall, s.database.Now.Location()))
}

// agent says nothing when it may not look: a capture job that runs proves as much.
func (s *serverCheck) agent(ctx context.Context) {
	const running = 4
	var status sql.Null[int]
	if err := s.DB.QueryRowContext(ctx, statement("agent")).Scan(&status); err != nil || !status.Valid {
		return
	}
	if status.V == running {
		s.Pass("agent", "SQL Server Agent is running")
		return
	}
	s.Add(source.Problem, "agent", "SQL Server Agent is not running, so nothing is captured and the transaction log cannot be truncated",
		"start it, and set its start mode to Automatic; on Linux: mssql-conf set sqlagent.enabled true, and restart the server")
}

func (s *serverCheck) capture(ctx context.Context) {
	scan, err := mssql.LastScan(ctx, s.DB)
	if err != nil || s.secondary {
		s.captureByEntries(ctx)
		return
	}
	switch {
	case scan.Began.IsZero():
		s.Add(source.Problem, "capture", "the capture job has not run since the server started", startCapture)
	case scan.Errors > 0:
		s.captureError(ctx)
	case scan.Ended.Before(scan.Began):
		s.Pass("capture", "the job has been scanning the log for %s", source.Span(s.age(scan.Began)))
	case s.age(scan.Ended) > captureSilence:
		s.Add(source.Problem, "capture", fmt.Sprintf("the capture job last scanned the log %s ago", source.Span(s.age(scan.Ended))), startCapture)
	default:
		s.Pass("capture", "the job scanned the log %s ago", source.Span(s.age(scan.Ended)))
	}
}

// captureByEntries is less sure than the job's own record: a database with no writes at all gets no marks.
func (s *serverCheck) captureByEntries(ctx context.Context) {
	newest, err := mssql.NewestEntry(ctx, s.DB)
	switch {
	case err != nil:
		s.unknown("capture", err, "SELECT on the schema cdc")
	case newest.Time.IsZero():
		s.Add(source.Warning, "capture", "nothing has been captured yet", startCapture)
	case s.age(newest.Time) > captureSilence:
		s.Add(source.Warning, "capture", fmt.Sprintf("nothing has been captured for %s: the job is stopped, or the database is idle", source.Span(s.age(newest.Time))), startCapture)
	default:
		s.Pass("capture", "the newest transaction was captured %s ago", source.Span(s.age(newest.Time)))
	}
}

func (s *serverCheck) captureError(ctx context.Context) {
	var (
		number  int
		message string
	)
	what, fix := "the capture job's last scan failed", "remove the cause, which sys.dm_cdc_errors shows in full, and "+startCapture
	if s.DB.QueryRowContext(ctx, statement("capture_error")).Scan(&number, &message) == nil {
		what += fmt.Sprintf(" with error %d: %s", number, message)
	}
	const noSuchOwner = 15517
	if number == noSuchOwner {
		fix = fmt.Sprintf("the database's owner is not a login of this server: ALTER AUTHORIZATION ON DATABASE::%s TO sa;\nthen %s",
			mssql.Quote(s.database.Name), startCapture)
	}
	s.Add(source.Problem, "capture", what, fix)
}

func (s *serverCheck) retention(ctx context.Context) {
	retention, err := mssql.Retention(ctx, s.DB)
	switch {
	case err != nil:
		s.unknown("retention", err, readJobs)
	case retention == 0:
		s.Add(source.Warning, "retention", "the database has no clean-up job on this server, so its change tables only grow",
			"on the primary: EXEC sys.sp_cdc_add_job N'cleanup';")
	case retention < source.LeastRetention:
		s.Add(source.Warning, "retention", fmt.Sprintf("changes are kept for %s: a longer stop of the pipeline costs a new snapshot", source.Span(retention)),
			"EXEC sys.sp_cdc_change_job N'cleanup', @retention = 10080;")
	default:
		s.Pass("retention", "changes are kept for %s", source.Span(retention))
	}
}

// polling leaves it to retention to say that the jobs cannot be seen.
func (s *serverCheck) polling(ctx context.Context) {
	var seconds sql.NullInt64
	if s.DB.QueryRowContext(ctx, statement("polling")).Scan(&seconds) != nil {
		return
	}
	if pause := time.Duration(seconds.Int64) * time.Second; pause > slowPolling {
		s.Add(source.Warning, "polling", fmt.Sprintf("the capture job pauses for %s between scans, and figures are that late", source.Span(pause)),
			"EXEC sys.sp_cdc_change_job N'capture', @pollinginterval = 1; then stop and start the job")
	}
}

func (s *serverCheck) restoreJob(ctx context.Context) {
	if s.EnablesCapture {
		return
	}
	name := dba.Plan{Database: s.database.Name}.Job()
	var enabled int
	switch err := s.DB.QueryRowContext(ctx, statement("restore_job"), name).Scan(&enabled); {
	case err != nil && !errors.Is(err, sql.ErrNoRows):
		s.unknown("restore-job", err, "SELECT on msdb.dbo.sysjobs")
	case enabled == 0:
		s.Add(source.Warning, "restore-job", fmt.Sprintf("the Agent job %q is missing or disabled: nothing restores capture after a restructuring or a failover, or keeps it from filling the log", name),
			s.script(dba.RestoreJob))
	default:
		s.Pass("restore-job", "capture comes back by itself after 1C restructures a table")
	}
}

// log does not trust the wait reason alone: REPLICATION is normal between two scans.
func (s *serverCheck) log(ctx context.Context) {
	size, used, err := mssql.LogSpace(ctx, s.DB)
	if err != nil || size == 0 {
		s.Add(source.Skipped, "log", "the size of the transaction log cannot be read", "grant the login VIEW DEFINITION")
		return
	}
	const megabyte = 1 << 20
	what := fmt.Sprintf("%d of %d MB of the transaction log are in use", used/megabyte, size/megabyte)
	full := float64(used) >= nearlyFullLog*float64(size)
	switch {
	case full && s.database.LogWait == "REPLICATION":
		s.Add(source.Warning, "log", what+", and capture is what holds them: 1C stops when the disk fills",
			startCapture+"\nin an emergency, "+s.script(dba.FreeLog)+": it frees the log at the cost of a new snapshot")
	case full && s.database.LogWait == "LOG_BACKUP":
		s.Add(source.Warning, "log", what+", waiting for a log backup: capture adds to what is logged", "schedule log backups, or use the simple recovery model")
	default:
		s.Pass("log", "%s", what)
	}
}
