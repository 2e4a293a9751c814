package verify

import (
	"context"
	"errors"
	"fmt"
	"io"
	"time"

	"github.com/apdex-stream/apdex-stream/internal/onec"
	"github.com/apdex-stream/apdex-stream/internal/source/cdc"
	"github.com/apdex-stream/apdex-stream/internal/source/mssql"
	"github.com/apdex-stream/apdex-stream/internal/when"
)

// Source is a SQL Server database, and how its changes reach ClickHouse.
type Source struct {
	DSN    string
	Format cdc.Format
	Needs  cdc.Needs
	Feed   Feed
}

const (
	chunkRows    = 5000
	chunkTimeout = 5 * time.Minute
	// chunkAttempts outlasts a deadlock or a failover, and still ends when the server is gone.
	chunkAttempts = 6
)

// AgainstSource compares ClickHouse with the source's tables.
//
// The rows are read with no lock, after the LSN that they are stamped with, exactly as a snapshot's are.
// A key that the source changed later is one with a newer entry in the log, once the stream has passed
// the end of the scan; any other difference is real. A repair needs no such wait: by its version it
// loses to those changes, whenever they come.
func (j Job) AgainstSource(ctx context.Context, s Source, o Options) (Report, error) {
	source, err := mssql.Open(s.DSN)
	if err != nil {
		return Report{}, err
	}
	defer func() { _ = source.Close() }()

	report, err := j.againstSource(ctx, s, source, o, true)
	if errors.Is(err, errMoved) {
		return j.againstSource(ctx, s, source, o, false)
	}
	return report, err
}

// errMoved ends a check that read too little of the source.
var errMoved = errors.New("a step may move rows into the period, or out of it")

// checkPeriod makes sure that the source's period is the table's. A step may change a row's time, and
// then a stored row of the period is not extra just because its source row was not read.
func (t *table) checkPeriod(ctx context.Context) error {
	if !t.run.narrowed || !t.run.Stepped || t.period() == "" {
		return nil
	}
	var moved uint64
	if err := t.row(ctx, "moved", arguments{}, &moved); err != nil {
		return err
	}
	if moved > 0 || t.counts[Extra] > 0 {
		return errMoved
	}
	return nil
}

func (j Job) againstSource(ctx context.Context, s Source, source *mssql.DB, o Options, narrowed bool) (Report, error) {
	return j.do(ctx, AgainstTheSource, o, func(r *run) (lagCheck, error) {
		r.narrowed = narrowed
		if !o.Rebuild {
			reason, err := r.await(ctx, s.Feed.started(r), nil)
			if err != nil {
				return nil, err
			}
			if reason != "" {
				return nil, errors.New(reason)
			}
		}
		if err := r.readSource(ctx, s, source); err != nil {
			return nil, mssql.Explain(err)
		}
		captured := &capture{source: source}
		// The first check notes the time that capture has to pass.
		_, err := captured.check(ctx)
		return inTurn(captured.check, s.Feed.stored(r, source, &captured.reached)), err
	})
}

func (r *run) readSource(ctx context.Context, s Source, source *mssql.DB) error {
	epoch, lastRun, err := s.Feed.recognize(ctx, r, source)
	if err != nil {
		return err
	}
	at, now, err := cdc.SnapshotPosition(ctx, source, epoch, lastRun)
	if err != nil {
		return err
	}
	if at.Commit.IsZero() {
		return fmt.Errorf("%s has captured nothing, so its rows cannot be placed among the stream's: run `apdex-stream doctor`", source.Address)
	}
	r.at, r.sourceTime = &at, now

	for _, t := range r.tables {
		t.FromSource = true
		options := cdc.ScanOptions{Table: t.Source, Position: at, Time: now, Rows: chunkRows, Format: s.Format, Needs: s.Needs, Range: t.sourceRange()}
		if r.RowsPerSecond > 0 {
			options.Rows = min(chunkRows, r.RowsPerSecond)
		}
		if err := r.scan(ctx, t, source, options); err != nil {
			return err
		}
	}
	// A restore in the middle of the scan would have mixed two pasts.
	if _, _, err := s.Feed.recognize(ctx, r, source); err != nil {
		return err
	}
	// By the end of the scan, since a row may have come of age and been cleaned up while it ran.
	database, err := mssql.ReadDatabase(ctx, source)
	for _, t := range r.tables {
		if t.KeepAge > 0 && !r.DropHistory {
			t.ShieldBefore = database.Now.Add(-t.KeepAge)
		}
		switch {
		case t.read == 0:
			t.hold = fmt.Sprintf("%s has no rows%s", t.Source, t.period())
		case t.accepted == 0:
			t.hold = fmt.Sprintf("the pipeline drops every row of %s%s", t.Source, t.period())
		case t.result.Rejected > 0: // A rejected row has no key, so its stored copy looks extra.
			t.hold = fmt.Sprintf("they may be the rows of %s that the pipeline now rejects", t.Source)
		}
	}
	return err
}

func (t *table) sourceRange() cdc.Range {
	bounds := cdc.Range{Column: t.SourceTimeColumn}
	if !t.run.narrowed {
		return bounds
	}
	if t.TimeColumn != "" && !t.From.IsZero() {
		bounds.From = onec.StartValue(t.From)
	}
	if t.TimeColumn != "" && !t.To.IsZero() {
		bounds.To = onec.StartValue(t.To) + 1
	}
	return bounds
}

func (t *table) period() string {
	if t.TimeColumn == "" || t.From.IsZero() && t.To.IsZero() {
		return ""
	}
	return " in the period"
}

func (r *run) scan(ctx context.Context, t *table, source *mssql.DB, options cdc.ScanOptions) error {
	opened, err := cdc.OpenScan(ctx, source, options)
	if err != nil {
		return err
	}
	scan := cdc.BySeeks(opened)
	of := ""
	if estimate, err := mssql.EstimateRows(ctx, source, scan.Table); err == nil && t.period() == "" {
		of = fmt.Sprintf(" of about %d", estimate)
	}
	for {
		began := time.Now()
		events, err := nextChunks(ctx, scan, source, options.Rows)
		if err != nil {
			return err
		}
		if len(events) == 0 {
			break
		}
		t.read += uint64(len(events))
		if err := r.expect(ctx, t, events); err != nil {
			return err
		}
		r.progress("%s: read %d rows%s", scan.Table.Name, t.read, of)
		if r.RowsPerSecond > 0 {
			due := began.Add(time.Duration(len(events)) * time.Second / time.Duration(r.RowsPerSecond))
			if err := when.Sleep(ctx, time.Until(due)); err != nil {
				return err
			}
		}
	}
	after, err := mssql.Find(ctx, source, t.Source.Candidates()...)
	if err == nil && after.ID != scan.Table.ID {
		err = fmt.Errorf("%s was restructured while it was read: try again", t.Source)
	}
	return errors.Join(err, t.allRejected())
}

// nextChunks joins small chunks until they have about that many rows.
func nextChunks(ctx context.Context, scan *cdc.RangeScan, source *mssql.DB, rows int) (all [][]byte, _ error) {
	for len(all) <= rows/2 {
		events, err := nextChunk(ctx, scan, source)
		if err != nil || len(events) == 0 {
			return all, err
		}
		all = append(all, events...)
	}
	return all, nil
}

// nextChunk returns no events at the end of the table.
func nextChunk(ctx context.Context, scan *cdc.RangeScan, source *mssql.DB) ([][]byte, error) {
	for attempt := 1; ; attempt++ {
		bounded, cancel := context.WithTimeout(ctx, chunkTimeout)
		events, err := scan.Next(bounded, source)
		cancel()
		// The bare io.EOF is the end of the table. A cut connection's is wrapped, and must not pass for it.
		if err == nil || errors.Is(err, io.EOF) && errors.Unwrap(err) == nil {
			return events, nil
		}
		if class := mssql.Classify(err); attempt == chunkAttempts || class != mssql.Transient && class != mssql.Busy {
			return nil, err
		}
		if err := when.Sleep(ctx, time.Second<<attempt/8); err != nil {
			return nil, err
		}
	}
}
