package verify

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/apdex-stream/apdex-stream/internal/host"
	"github.com/apdex-stream/apdex-stream/internal/onec"
	"github.com/apdex-stream/apdex-stream/internal/source"
	"github.com/apdex-stream/apdex-stream/internal/when"
)

const chunkRows = 5000

// AgainstSource compares ClickHouse with the source's tables.
//
// A key that the source changed after the scan began is one with a newer entry in the log, once the
// stream has passed the end of the scan; any other difference is real. A repair needs no such wait: by
// its version it loses to those changes, whenever they come.
func (j Job) AgainstSource(ctx context.Context, tables source.Tables, o Options) (Report, error) {
	check := func(narrowed bool) (Report, error) {
		return j.do(ctx, AgainstTheSource, o, func(r *run) (source.Wait, error) {
			r.narrowed = narrowed
			return r.readSource(ctx, tables)
		})
	}
	report, err := check(true)
	if errors.Is(err, errMoved) {
		return check(false)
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

func (r *run) readSource(ctx context.Context, tables source.Tables) (source.Wait, error) {
	if !r.Rebuild {
		reason, err := r.await(ctx, tables.Copied(), nil)
		if err != nil {
			return nil, err
		}
		if reason != "" {
			return nil, errors.New(reason)
		}
	}
	at, now, err := tables.Begin(ctx)
	if err != nil {
		return nil, err
	}
	r.at, r.sourceTime = &at, now
	for _, t := range r.tables {
		if err := t.scan(ctx, tables); err != nil {
			return nil, err
		}
	}
	// By the end of the scan, since a row may have come of age and been cleaned up while it ran.
	now, stored, err := tables.End(ctx)
	for _, t := range r.tables {
		if t.KeepAge > 0 && !r.DropHistory {
			t.ShieldBefore = now.Add(-t.KeepAge)
		}
		switch {
		case t.read == 0:
			t.hold = fmt.Sprintf("%s has no rows%s", t.sourceName(), t.period())
		case t.accepted == 0:
			t.hold = fmt.Sprintf("the pipeline drops every row of %s%s", t.sourceName(), t.period())
		case t.result.Rejected > 0: // A rejected row has no key, so its stored copy looks extra.
			t.hold = fmt.Sprintf("they may be the rows of %s that the pipeline now rejects", t.sourceName())
		}
	}
	return stored, err
}

func (t *table) sourceName() string { return cmp.Or(t.Source, "the source table") }

func (t *table) period() string {
	if t.TimeColumn == "" || t.From.IsZero() && t.To.IsZero() {
		return ""
	}
	return " in the period"
}

func (t *table) scan(ctx context.Context, tables source.Tables) error {
	r := t.run
	t.FromSource = true
	scan := source.Scan{Table: t.Source, Column: t.SourceTimeColumn, Rows: min(chunkRows, cmp.Or(r.RowsPerSecond, chunkRows))}
	if r.narrowed && t.TimeColumn != "" && !t.From.IsZero() {
		scan.From = onec.StartValue(t.From)
	}
	if r.narrowed && t.TimeColumn != "" && !t.To.IsZero() {
		scan.To = onec.StartValue(t.To) + 1
	}
	began := time.Now()
	err := tables.Scan(ctx, scan, func(events [][]byte, estimate uint64) error {
		t.read += uint64(len(events))
		if err := r.expect(ctx, t, host.Messages(events)); err != nil {
			return err
		}
		if estimate > 0 {
			r.progress("%s: read %d rows of about %d", t.sourceName(), t.read, estimate)
		} else {
			r.progress("%s: read %d rows", t.sourceName(), t.read)
		}
		if r.RowsPerSecond == 0 {
			return nil
		}
		err := when.Sleep(ctx, time.Duration(len(events))*time.Second/time.Duration(r.RowsPerSecond)-time.Since(began))
		began = time.Now()
		return err
	})
	return cmp.Or(err, t.allRejected())
}
