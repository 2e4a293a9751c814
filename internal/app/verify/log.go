package verify

import (
	"context"
	"time"

	"github.com/apdex-stream/apdex-stream/internal/source"
	"github.com/apdex-stream/apdex-stream/internal/store/collapse"
)

// logMargin keeps a check away from the end of the log that is expiring, and allows for a source
// whose clock is wrong.
const logMargin = 24 * time.Hour

// AgainstLog compares the tables with their own logs: each logged key must be stored as its newest
// change says. It cannot find a change that never arrived. stored is nil for an
// input that cannot tell when its batches are stored.
func (j Job) AgainstLog(ctx context.Context, stored source.Wait, o Options) (Report, error) {
	return j.do(ctx, "log", o, func(r *run) (source.Wait, error) {
		for _, t := range r.tables {
			if err := t.exec(ctx, "newest", arguments{}); err != nil {
				return nil, err
			}
			if err := t.shieldUnlogged(ctx); err != nil {
				return nil, err
			}
		}
		return r.settling(stored), nil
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
	t.ShieldAll = entries == 0 || t.KeepColumn == ""
	if t.ShieldAll {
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
func (r *run) settling(stored source.Wait) source.Wait {
	if stored != nil {
		return func(ctx context.Context) (source.Lag, error) {
			behind, err := stored(ctx)
			if behind.Stuck {
				return source.Lag{}, err
			}
			return behind, err
		}
	}
	const longestSettle = 2 * time.Second
	since := time.Now()
	return func(context.Context) (source.Lag, error) {
		if time.Since(since) < min(longestSettle, r.Wait) {
			return source.Lag{Reason: "a batch may be half stored"}, nil
		}
		return source.Lag{}, nil
	}
}
