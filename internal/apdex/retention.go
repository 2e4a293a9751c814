package apdex

// No edit of a file removes stored rows by itself. The retention in force is the one in
// domain_settings. A longer one replaces it at once, and a shorter one only through Shorten.
// The same goes for the age from which sweeps and repairs spare history.

import (
	"context"
	"fmt"
	"time"

	"github.com/apdex-stream/apdex-stream/internal/store/clickhouse"
)

// Expiry is what a file's retention would do to its domain.
type Expiry struct {
	// InForce is zero while nothing expires.
	InForce time.Duration
	// Waits says that the file's retention is shorter than that, and the domain has measurements.
	Waits bool
	// Of the Stored measurements, Going were recorded Before the file's retention. They are counted only if it Waits.
	Stored, Going int64
	Before        time.Time
	// Exposed counts the measurements that are spared as history now, and that the file would not
	// spare. While there are any, KeepAge is the one in force and not the file's.
	Exposed int64
	KeepAge time.Duration
}

// retentionValues are those of the statements on expiry. Whole days go, since a delete rewrites parts.
type retentionValues struct {
	Domain string
	Before time.Time
}

func (s Settings) expiring(retention time.Duration) retentionValues {
	return retentionValues{s.Domain, time.Now().Add(-retention).Truncate(24 * time.Hour)}
}

// PlanExpiry compares a file's retention with the one in force. It changes nothing.
func PlanExpiry(ctx context.Context, db *clickhouse.DB, s Settings) (Expiry, error) {
	values := s.expiring(s.Retention)
	inForce, err := all[struct {
		Seconds int64 `ch:"seconds"`
		Keep    int64 `ch:"keep"`
	}](ctx, db, "retention", values)
	if err != nil {
		return Expiry{}, fmt.Errorf("read the retention of %s: %w", s.Domain, err)
	}
	e := Expiry{InForce: time.Duration(inForce[0].Seconds) * time.Second, Before: values.Before}
	e.KeepAge, e.Exposed, err = s.sparing(ctx, db, time.Duration(inForce[0].Keep)*time.Second)
	if err != nil {
		return Expiry{}, fmt.Errorf("count the history of %s: %w", s.Domain, err)
	}
	if s.Retention == 0 || e.InForce != 0 && s.Retention >= e.InForce {
		return e, nil
	}
	counts, err := all[struct {
		Stored int64 `ch:"stored"`
		Going  int64 `ch:"going"`
	}](ctx, db, "expiring", values)
	if err != nil {
		return Expiry{}, fmt.Errorf("count the old measurements of %s: %w", s.Domain, err)
	}
	e.Stored, e.Going, e.Waits = counts[0].Stored, counts[0].Going, counts[0].Stored > 0
	return e, nil
}

// sparing returns the file's KeepAge, unless that would expose measurements which the one in force spares.
func (s Settings) sparing(ctx context.Context, db *clickhouse.DB, inForce time.Duration) (age time.Duration, exposed int64, _ error) {
	if inForce == 0 || s.KeepAge != 0 && s.KeepAge <= inForce {
		return s.KeepAge, 0, nil
	}
	values := struct {
		Domain        string
		Since, Before time.Time
	}{Domain: s.Domain, Before: time.Now().Add(-inForce)}
	if s.KeepAge != 0 {
		values.Since = time.Now().Add(-s.KeepAge)
	}
	found, err := all[struct {
		Count int64 `ch:"count"`
	}](ctx, db, "exposed", values)
	if err != nil || found[0].Count == 0 {
		return s.KeepAge, 0, err
	}
	return inForce, found[0].Count, nil
}

// SparedFrom is SQL for the Unix time from which the KeepAge in force spares a measurement, or NULL for never.
func SparedFrom(domain string) string {
	return "toInt64(recorded_at) + (SELECT nullIf(argMax(keep_seconds, changed_at), 0) FROM domain_settings WHERE domain = " + clickhouse.Literal(domain) + ")"
}

// Shorten puts a file's retention in force, however short, and returns when the older rows have gone.
func Shorten(ctx context.Context, db *clickhouse.DB, s Settings) error {
	if err := store(ctx, db, s); err != nil {
		return err
	}
	if err := expire(ctx, db, s, "expire_now"); err != nil || s.Retention == 0 {
		return err
	}
	// A running process would do this too, but there may be none.
	return exec(ctx, db, "expire_totals", s.expiring(s.Retention))
}

// expire runs a statement that removes old rows, if there are any. A row and its cancel share
// recorded_at, so they go together.
func expire(ctx context.Context, db *clickhouse.DB, s Settings, statement string) error {
	if s.Retention == 0 {
		return nil
	}
	values := s.expiring(s.Retention)
	found, err := all[struct {
		Count uint64 `ch:"count()"`
	}](ctx, db, "expired", values)
	if err == nil && found[0].Count > 0 {
		err = exec(ctx, db, statement, values)
	}
	if err != nil {
		return fmt.Errorf("remove old measurements of %s: %w", s.Domain, err)
	}
	return nil
}
