// Package verify compares a domain's ClickHouse tables with what they should hold, and mends them.
//
// Every operation takes the same steps. It writes the rows that should be stored to a scratch table:
// from the source (source.go), the log (log.go), past events (replay.go), or a classic table (import.go).
// ClickHouse compares the two (compare.go), so this process holds one batch at a time. The keys that
// differ are looked at again until the stream can no longer explain them, and are then mended as any
// change is stored: logged, then settled (store.go).
package verify

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/redpanda-data/benthos/v4/public/service"

	"github.com/apdex-stream/apdex-stream/internal/change"
	"github.com/apdex-stream/apdex-stream/internal/host"
	"github.com/apdex-stream/apdex-stream/internal/source"
	"github.com/apdex-stream/apdex-stream/internal/store/clickhouse"
	"github.com/apdex-stream/apdex-stream/internal/store/collapse"
	"github.com/apdex-stream/apdex-stream/internal/when"
)

// Job is one pipeline file, as far as a check needs it.
type Job struct {
	DB *clickhouse.DB
	// Domain is empty for a pipeline that has none, whose tables are then compared whole.
	Domain string
	// OwnsTables says that no other pipeline writes to a table whose key has no domain.
	OwnsTables bool
	Routes     []host.Route
	// Map is the pipeline's processors.
	Map func(context.Context, service.MessageBatch) (Mapped, error)
	// Stepped says that the file has steps of its own, which may change any value.
	Stepped bool
	// Masks says that those steps mask something, so no stored value may be shown.
	Masks bool
}

// Mapped is what the processors made of a batch.
type Mapped struct {
	Rows     []Row
	Rejected []Rejected
}

// Row is a signed row in its ClickHouse table's column names.
type Row struct {
	Table string
	collapse.Row
}

// Rejected is an event that would become a dead letter.
type Rejected struct {
	Event  []byte
	Reason string
}

// Options say what to compare, and what to do about a difference.
type Options struct {
	// From is inclusive and To exclusive. Zero is no bound.
	From, To time.Time
	// Repair mends what differs. Rebuild does so without waiting for the pipeline to catch up.
	Repair, Rebuild bool
	// Force removes extra rows even when there is reason to think that the source is the one at fault.
	Force bool
	// DropHistory treats the rows that keep_history protects like any others.
	DropHistory bool
	// RowsPerSecond limits the reading of the source. Zero is no limit.
	RowsPerSecond int
	// Wait is how long the stream may take to catch up.
	Wait time.Duration
	// Examples is how many differences of each kind to list for a table.
	Examples int
	// Progress, if set, is told now and then what is going on.
	Progress func(string)
}

const (
	progressPeriod = 2 * time.Second
	// The pause between two looks at the stream grows from the first to the second.
	firstPause, longestPause = 100 * time.Millisecond, 5 * time.Second
)

// run is one check in progress.
type run struct {
	Job
	Options
	tables []*table
	// scratch names the tables to drop at the end.
	scratch []string
	// began is by ClickHouse's clock, and precedes all reading.
	began time.Time
	// at is the position of rows read from the source. Rows from elsewhere have versions of their own.
	at         *change.Position
	sourceTime time.Time
	// importing leaves alone every key that the table or its log knows.
	importing bool
	// narrowed says that only the period was read from the source, and not the whole table.
	narrowed bool
	toldAt   time.Time
}

// do runs a check whose expected rows are written by fill. That returns how to tell when the stream has
// stored all that those rows reflect.
func (j Job) do(ctx context.Context, against string, o Options, fill func(*run) (source.Wait, error)) (report Report, err error) {
	report.Against = against
	r := &run{Job: j, Options: o, toldAt: time.Now()}
	defer func() { err = errors.Join(err, r.close(ctx)) }()
	if err := r.open(ctx); err != nil {
		return report, err
	}
	report.Began, report.Whole = r.began, o.From.IsZero() && o.To.IsZero()
	caughtUp, err := fill(r)
	if err != nil {
		return report, err
	}
	if err := r.each(ctx, (*table).survey); err != nil {
		return report, err
	}
	if r.differs() && !o.Rebuild {
		recheck := func() (bool, error) {
			err := r.each(ctx, (*table).compare)
			return !r.differs(), err
		}
		if report.Doubt, err = r.await(ctx, caughtUp, recheck); err != nil {
			return report, err
		}
	}
	if err := r.each(ctx, (*table).checkPeriod); err != nil {
		return report, err
	}
	for _, t := range r.tables {
		result, err := t.conclude(ctx)
		if err != nil {
			return report, fmt.Errorf("%s: %w", t.Table, err)
		}
		report.Tables = append(report.Tables, result)
	}
	// The stream explains no rejected row, and nothing that a repair has failed to mend.
	if !r.differs() || o.Repair {
		report.Doubt = ""
	}
	return report, nil
}

func (r *run) each(ctx context.Context, step func(*table, context.Context) error) error {
	for _, t := range r.tables {
		if err := step(t, ctx); err != nil {
			return fmt.Errorf("compare %s: %w", t.Table, err)
		}
	}
	return nil
}

func (r *run) differs() bool {
	for _, t := range r.tables {
		if t.counts.Total() > 0 {
			return true
		}
	}
	return false
}

// await returns "" once the check has passed, or else its reason when there is no use in waiting.
// settled, if given, is called after each look, and ends the wait by returning true.
func (r *run) await(ctx context.Context, check source.Wait, settled func() (bool, error)) (reason string, err error) {
	deadline := time.Now().Add(r.Wait)
	for pauses := when.Pauses(firstPause, longestPause); ; {
		began := time.Now()
		behind, err := check(ctx)
		if err != nil {
			return "", err
		}
		if settled != nil {
			if done, err := settled(); done || err != nil {
				return "", err
			}
		}
		if behind.Reason == "" || behind.Stuck {
			return behind.Reason, nil
		}
		if !time.Now().Before(deadline) {
			return fmt.Sprintf("%s (waited %s)", behind.Reason, r.Wait), nil
		}
		r.progress("waiting: %s", behind.Reason)
		// Never more time in looking than in pausing, however many keys differ.
		if err := when.Sleep(ctx, min(max(pauses.NextBackOff(), time.Since(began)), time.Until(deadline))); err != nil {
			return "", err
		}
	}
}

func (r *run) progress(format string, args ...any) {
	if r.Progress != nil && time.Since(r.toldAt) >= progressPeriod {
		r.toldAt = time.Now()
		r.Progress(fmt.Sprintf(format, args...))
	}
}
