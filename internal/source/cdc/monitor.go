package cdc

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/apdex-stream/apdex-stream/internal/source/feed"
	"github.com/apdex-stream/apdex-stream/internal/source/mssql"
	"github.com/apdex-stream/apdex-stream/internal/store/health"
	"github.com/apdex-stream/apdex-stream/internal/when"
)

const (
	// retentionWarning is the share of CDC's retention that the checkpoint may use up unremarked.
	retentionWarning = 0.75
	// idleMark is how often a running capture job leaves an entry in a database that writes only to
	// tables which are not captured.
	idleMark = 5 * time.Minute
	// fullLog is the size from which a log that waits for capture and is nearly full is a danger.
	fullLog = 256 << 20
	// askAgain is how long a reading that the login has no right to is left alone.
	askAgain = 10 * time.Minute
)

// monitor tells silence from trouble. A stopped capture job gives a reader no rows and no error, just
// as an idle table does. It has its own connection, so it goes on while the reader waits for the output.
type monitor struct {
	*session
	refused map[string]time.Time
	// smallestLog is the log's size when it was last seen not to be held by capture.
	smallestLog, lastUsed int64
}

func newMonitor(s *session) *monitor { return &monitor{session: s, refused: map[string]time.Time{}} }

func (m *monitor) run(ctx context.Context) {
	// On a first start there is no lag to measure until the reader has its place.
	for began := time.Now(); time.Since(began) < m.config.CheckInterval; {
		progress, _ := m.ledger.get()
		if _, placed := slowest(progress, m.config.Tables); placed || when.Sleep(ctx, m.config.PollInterval) != nil {
			break
		}
	}
	for err := ctx.Err(); err == nil; err = when.Sleep(ctx, m.pause()) {
		bounded, cancel := context.WithTimeout(ctx, m.config.QueryTimeout)
		_ = m.look(bounded) // the reader meets the same trouble, and reports it
		cancel()
	}
}

// pause is shorter behind a backlog, whose lag changes quickly.
func (m *monitor) pause() time.Duration {
	if status := m.status.Get(); status.Lag > m.config.CheckInterval && status.State != health.Waiting {
		return m.config.CheckInterval / 5
	}
	return m.config.CheckInterval
}

func (m *monitor) look(ctx context.Context) error {
	database, err := mssql.ReadDatabase(ctx, m.db)
	if err != nil || !database.CDCEnabled {
		return err
	}
	zone := cmp.Or(m.config.Zone, database.Now.Location())
	age := func(wall time.Time) time.Duration { return max(0, database.Now.Sub(mssql.InZone(wall, zone))) }
	newest, err := mssql.NewestEntry(ctx, m.db)
	if err != nil {
		return err
	}
	return errors.Join(m.watchCapture(ctx, database, newest, age), m.watchLog(ctx, database), m.watchLag(ctx, newest, age))
}

// optional takes a reading that needs rights beyond those for reading changes.
func (m *monitor) optional(what string, read func() error) error {
	if time.Since(m.refused[what]) < askAgain {
		return nil
	}
	err := read()
	if mssql.Number(err) == 0 {
		return err
	}
	if m.refused[what].IsZero() {
		m.log.Infof("%s is not known, so it is estimated: %v", what, err)
	}
	m.refused[what] = time.Now()
	return nil
}

func (m *monitor) watchCapture(ctx context.Context, database mssql.Database, newest mssql.Entry, age func(time.Time) time.Duration) error {
	var (
		scan mssql.Scan
		// visible says that this server would show a scan if there were one.
		visible bool
	)
	err := m.optional("the capture job's state", func() (err error) {
		scan, err = mssql.LastScan(ctx, m.db)
		visible = err == nil && !database.ReadOnly
		return err
	})
	if err != nil {
		return err
	}
	patience := idleMark + m.config.CaptureTimeout
	const fix = "changes wait in the transaction log until it runs. Check that SQL Server Agent and the job cdc.%s_capture are running, and read sys.dm_cdc_errors"
	var problem error
	switch {
	case scan.Errors > 0:
		problem = fmt.Errorf("the capture job is failing: "+fix, database.Name)
	case !scan.Ended.IsZero() && age(scan.Ended) > m.config.CaptureTimeout:
		problem = fmt.Errorf("the capture job last ran at %s, server time: "+fix, scan.Ended.Format(time.DateTime), database.Name)
	case !scan.Ended.IsZero(), age(newest.Time) <= patience:
	// The log's wait is no guide in the next two: it names one cause only, and a due log backup may hide capture.
	case visible && scan.Began.IsZero():
		problem = fmt.Errorf("the capture job has not run since the server started or failed over: "+fix, database.Name)
	case visible && age(scan.Began) > patience:
		problem = fmt.Errorf("the capture job has not finished the scan that it began at %s, server time: "+fix, scan.Began.Format(time.DateTime), database.Name)
	case !visible && database.LogWait == waitsForCapture:
		problem = fmt.Errorf("the log waits for the capture job, which has written nothing since %s, server time: "+fix, newest.Time.Format(time.DateTime), database.Name)
	}
	m.status.WarnOf(WarnCaptureStopped, problem)
	return nil
}

const waitsForCapture = "REPLICATION"

func (m *monitor) watchLog(ctx context.Context, database mssql.Database) error {
	return m.optional("the size of the transaction log", func() error {
		size, used, err := mssql.LogSpace(ctx, m.db)
		if err != nil {
			return err
		}
		// The wait's name lingers in a healthy database, so only growth makes it count.
		held := database.LogWait == waitsForCapture
		if !held || used < m.lastUsed || m.smallestLog == 0 {
			m.smallestLog = size
		}
		m.lastUsed = used
		var problem error
		if held && (size > m.smallestLog || size >= fullLog && used > size/10*9) {
			problem = fmt.Errorf("the transaction log of %s is growing (%d MB in use) and cannot be reused until the capture job has read it: "+
				"start the job, or give it a larger maxtrans", database.Name, used>>20)
		}
		m.status.WarnOf(WarnLogGrowing, problem)
		m.status.Update(func(s *feed.Status) { s.LogUsedBytes = used })
		return nil
	})
}

func (m *monitor) watchLag(ctx context.Context, newest mssql.Entry, age func(time.Time) time.Duration) error {
	progress, _ := m.ledger.get()
	cursor, ok := slowest(progress, m.config.Tables)
	if !ok {
		return nil
	}
	var (
		lag time.Duration
		// used is the share of the retention, which clean-up counts back from the newest entry.
		used    float64
		problem error
	)
	if cursor.Wanted().Compare(newest.LSN) <= 0 {
		oldest, err := mssql.EntryFrom(ctx, m.db, cursor.Wanted())
		if err != nil || oldest.Time.IsZero() || newest.Time.IsZero() {
			return err
		}
		var retention time.Duration
		err = m.optional("CDC's retention", func() (err error) {
			retention, err = mssql.Retention(ctx, m.db)
			return err
		})
		if err != nil {
			return err
		}
		retention = cmp.Or(retention, mssql.DefaultRetention)
		lag, used = age(oldest.Time), max(0, float64(newest.Time.Sub(oldest.Time))/float64(retention))
		if used >= retentionWarning {
			problem = fmt.Errorf("changes from %s, server time, are not stored yet, and clean-up removes them after %s: "+
				"find what holds the pipeline up, or raise the retention with sys.sp_cdc_change_job", oldest.Time.Format(time.DateTime), retention)
		}
	}
	m.status.WarnOf(WarnRetention, problem)
	m.status.Update(func(s *feed.Status) { s.Lag, s.RetentionUsed = lag, used })
	return nil
}
