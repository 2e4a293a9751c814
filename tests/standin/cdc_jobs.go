package standin

import (
	"github.com/google/uuid"
	"github.com/sqlc-dev/teesql/ast"
)

// BreakCaptureJob stops the capture job, and has it end at once whenever it is started.
func (db *Database) BreakCaptureJob() {
	db.Server.locked(func() {
		db.job.broken = true
		db.setJobStopped(true)
	})
}

// LoseCaptureJobs takes away CDC's two jobs, which a new primary and a restored database lack.
func (db *Database) LoseCaptureJobs() {
	db.Server.locked(func() {
		db.setJobStopped(true)
		db.job.noCapture, db.job.noCleanup = true, true
	})
}

// FillLog has the log refuse the writes of turning CDC off, until sp_repldone releases it.
func (db *Database) FillLog() { db.Server.locked(func() { db.logFull = true }) }

// HoldLocks has the application lock all tables against changes of their capture.
func (db *Database) HoldLocks() { db.Server.locked(func() { db.locksHeld = true }) }

// lockTables fails in any case: a session that would wait has the application queue up behind it.
func (s *session) lockTables() {
	switch {
	case !s.db.locksHeld:
	case s.timesOut && s.yields:
		fail(1222, "Lock request time out period exceeded.")
	default:
		fail(userError, "The session would block the application: it has not set LOCK_TIMEOUT and DEADLOCK_PRIORITY.")
	}
}

func setCommands(s *session, n *ast.SetCommandStatement) {
	for _, command := range n.Commands {
		if c, ok := command.(*ast.GeneralSetCommand); ok {
			s.timesOut = s.timesOut || c.CommandType == "LockTimeout"
			s.yields = s.yields || c.CommandType == "DeadlockPriority"
		}
	}
}

// forgetJobs is what dropping the last instance does. The next one gets jobs with the defaults.
func (db *Database) forgetJobs() {
	defaults := newCaptureJob()
	db.job.retention, db.job.polling, db.job.noCapture, db.job.noCleanup = defaults.retention, defaults.polling, false, false
}

func (db *Database) hasCaptureJob() bool { return len(db.instances) > 0 && !db.job.noCapture }

func (db *Database) captureJobName() string { return "cdc." + db.Name + "_capture" }

func jobID(name string) uuid.UUID { return uuid.NewSHA1(uuid.Nil, []byte(fold(name))) }

func (s *session) startCapture() {
	if s.server.agentStopped {
		fail(22022, "SQLServerAgent is not currently running so it cannot be notified of this action.")
	}
	if !s.db.job.broken {
		s.db.setJobStopped(false)
	}
}

func changeJob(s *session, args arguments) {
	if v := args["retention"]; !v.IsNull() {
		s.db.job.retention = v.Int
	}
	if v := args["pollinginterval"]; !v.IsNull() {
		s.db.job.polling = v.Int
	}
}

func addJob(s *session, args arguments) {
	job, defaults := &s.db.job, newCaptureJob()
	capture := fold(args["job_type"].Str) == "capture"
	switch {
	case capture && job.noCapture:
		job.noCapture, job.polling = false, defaults.polling
		s.startCapture()
	case !capture && job.noCleanup:
		job.noCleanup, job.retention = false, defaults.retention
	default:
		fail(userError, "The %s job already exists.", args["job_type"].Str)
	}
	changeJob(s, args)
}

func releaseLog(s *session, _ arguments) error {
	s.requireOwner(s.db)
	if s.db.hasCaptureJob() && !s.db.job.stopped {
		fail(18752, "Only one Log Reader Agent or log-related procedure can connect to a database at a time.")
	}
	s.db.uncaptured, s.db.logFull = nil, false
	return nil
}

func init() {
	const settings = "maxtrans, maxscans, continuous, pollinginterval, retention, threshold"
	addSimple(setCommands)
	addSimple(ignore[*ast.CheckpointStatement])
	addCDCProcedure("add_job", "job_type, start_job, "+settings, addJob)
	addCDCProcedure("change_job", "job_type, "+settings, changeJob)
	addCDCProcedure("stop_job", "job_type", func(s *session, _ arguments) { s.db.setJobStopped(true) })
	addCDCProcedure("start_job", "job_type", func(s *session, _ arguments) {
		if s.db.job.noCapture {
			fail(22993, "The Change Data Capture 'capture' job does not exist in the system table 'msdb.dbo.cdc_jobs'.")
		}
		s.startCapture()
	})
	addProcedure("sys.sp_repldone", "xactid, xact_seqno, numtrans, time, reset", releaseLog)
	addProcedure("sys.sp_replflush", "", func(*session, arguments) error { return nil })

	addView("msdb.dbo.cdc_jobs", `database_id int, job_type nvarchar(20), job_id uniqueidentifier, maxtrans int, maxscans int, continuous bit,
		pollinginterval bigint, retention bigint, threshold bigint`,
		func(s *session) (rows [][]any, _ error) {
			for _, db := range s.server.databases {
				if db.hasCaptureJob() {
					rows = append(rows, []any{db.id, "capture", jobID(db.captureJobName()), 500, 10, true, db.job.polling, 0, 0})
				}
				if len(db.instances) > 0 && !db.job.noCleanup {
					rows = append(rows, []any{db.id, "cleanup", jobID("cdc." + db.Name + "_cleanup"), 0, 0, false, 0, db.job.retention, 5000})
				}
			}
			return rows, nil
		})
	// Agent's earlier session ended with the job running, so that row has no end either.
	addView("msdb.dbo.syssessions", "session_id int", func(*session) ([][]any, error) { return [][]any{{1}, {2}}, nil })
	addView("msdb.dbo.sysjobactivity", "session_id int, job_id uniqueidentifier, start_execution_date datetime, stop_execution_date datetime",
		func(s *session) (rows [][]any, _ error) {
			for _, db := range s.server.databases {
				if id := jobID(db.captureJobName()); db.hasCaptureJob() {
					rows = append(rows, []any{1, id, db.created, nil}, []any{2, id, db.created, when(db.job.stopped && !db.job.scanning, s.server.now())})
				}
			}
			return rows, nil
		})
}
