package verify

import (
	"context"
	"time"

	"github.com/apdex-stream/apdex-stream/internal/store/collapse"
)

// logMargin keeps a check away from the end of the log that is expiring, and allows for a source
// whose clock is wrong.
const logMargin = 24 * time.Hour

// AgainstLog compares the tables with their own logs: each logged key must be stored as its newest
// change says. It cannot find a change that never arrived. topics is nil for any other input.
func (j Job) AgainstLog(ctx context.Context, topics *Topics, o Options) (Report, error) {
	return j.do(ctx, "log", o, func(r *run) (lagCheck, error) {
		for _, t := range r.tables {
			if err := t.exec(ctx, "newest", arguments{}); err != nil {
				return nil, err
			}
			if err := t.shieldUnlogged(ctx); err != nil {
				return nil, err
			}
		}
		return r.settling(topics), nil
	})
}

// shieldUnlogged protects the rows whose entries may have expired. A row that was recorded after the
// oldest entry arrived must have arrived later still, so without an entry it is extra.
func (t *table) shieldUnlogged(ctx context.Context) error {
	var (
		entries uint64
		oldest  time.Time
	)
	if err := t.row(ctx, "first_arrival", arguments{}, &entries, &oldest); err != nil {
		return err
	}
	if t.ShieldAll = entries == 0 || t.AgeColumn == ""; t.ShieldAll {
		return nil
	}
	t.ShieldBefore, t.ShieldAfter = oldest, t.run.began.Add(logMargin)
	if expiring := t.run.began.Add(logMargin - collapse.LogRetention); expiring.After(oldest) {
		t.ShieldBefore = expiring
	}
	return nil
}

// settling passes when the batches that were between their two steps at its first check are stored.
// With no running pipeline none is, and a batch that one left half done is a real difference.
func (r *run) settling(topics *Topics) lagCheck {
	if topics != nil {
		consumed := topics.consumed()
		return func(ctx context.Context) (lag, error) {
			behind, err := consumed(ctx)
			if behind.stuck {
				return lag{}, err
			}
			return behind, err
		}
	}
	const longestSettle = 2 * time.Second
	since := time.Now()
	return func(context.Context) (lag, error) {
		if time.Since(since) < min(longestSettle, r.Wait) {
			return lag{reason: "a batch may be half stored"}, nil
		}
		return lag{}, nil
	}
}
