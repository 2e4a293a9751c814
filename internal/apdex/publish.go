package apdex

import (
	"cmp"
	"context"
	"fmt"
	"reflect"
	"time"
	_ "time/tzdata" // Windows has no zone database.

	"github.com/google/uuid"

	"github.com/apdex-stream/apdex-stream/internal/store/clickhouse"
)

// published is a row of domain_settings.
type published struct {
	Domain           string   `ch:"domain"`
	TimeZone         string   `ch:"time_zone"`
	OffsetSince      []uint32 `ch:"offset_since"`
	OffsetSeconds    []int32  `ch:"offset_seconds"`
	Profile          string   `ch:"profile"`
	ErrorsFrustrate  bool     `ch:"errors_frustrate"`
	Operations       []string `ch:"override_operation"`
	Names            []string `ch:"override_name"`
	TargetsMS        []int64  `ch:"override_target_ms"`
	RetentionSeconds int64    `ch:"retention_seconds"`
	KeepSeconds      int64    `ch:"keep_seconds"`
}

// Publish stores a domain's settings, and removes measurements older than the retention in force.
// Whatever keeps less than before waits. It is safe to repeat.
func Publish(ctx context.Context, db *clickhouse.DB, s Settings) (Expiry, error) {
	expiry, err := PlanExpiry(ctx, db, s)
	if err != nil {
		return expiry, err
	}
	if expiry.Waits {
		s.Retention = expiry.InForce
	}
	s.KeepAge = expiry.KeepAge
	if err := store(ctx, db, s); err != nil {
		return expiry, err
	}
	return expiry, expire(ctx, db, s, "expire")
}

// store adds a row to domain_settings if the settings have changed.
func store(ctx context.Context, db *clickhouse.DB, s Settings) error {
	row, err := s.row()
	if err != nil {
		return err
	}
	stored, err := all[published](ctx, db, "published", row)
	if err != nil {
		return fmt.Errorf("read the settings of %s: %w", s.Domain, err)
	}
	if len(stored) == 0 || !reflect.DeepEqual(stored[0], row) {
		if err := exec(ctx, db, "publish", row); err != nil {
			return fmt.Errorf("store the settings of %s: %w", s.Domain, err)
		}
	}
	return nil
}

func (s Settings) row() (published, error) {
	row := published{
		Domain: s.Domain, TimeZone: cmp.Or(s.TimeZone, "UTC"), Profile: s.Profile,
		ErrorsFrustrate: s.ErrorsFrustrate, RetentionSeconds: int64(s.Retention.Seconds()), KeepSeconds: int64(s.KeepAge.Seconds()),
		Operations: []string{}, Names: []string{}, TargetsMS: []int64{},
	}
	zone, err := time.LoadLocation(row.TimeZone)
	if err != nil {
		return row, fmt.Errorf("time_zone %q is not an IANA name such as Europe/Moscow: %w", s.TimeZone, err)
	}
	row.OffsetSince, row.OffsetSeconds = offsets(zone)
	for _, target := range s.Targets {
		if target.Target%time.Millisecond != 0 {
			return row, fmt.Errorf("the target %s of %s is finer than a millisecond, which 1C does not measure", target.Target, target.Operation)
		}
		// A name may well be 32 hex digits, so only the form with hyphens is a UUID.
		if id, err := uuid.Parse(target.Operation); err == nil && len(target.Operation) == len(id.String()) {
			target.Operation = id.String()
		}
		row.Operations = append(row.Operations, target.Operation)
		row.Names = append(row.Names, target.Name)
		row.TargetsMS = append(row.TargetsMS, target.Target.Milliseconds())
	}
	return row, nil
}

// offsets lists a zone's offsets from UTC, each with the Unix time at which it takes effect.
func offsets(zone *time.Location) (since []uint32, seconds []int32) {
	for t := time.Unix(0, 0).In(zone); t.Before(latest); {
		if _, offset := t.Zone(); len(seconds) == 0 || seconds[len(seconds)-1] != int32(offset) {
			since, seconds = append(since, uint32(t.Unix())), append(seconds, int32(offset))
		}
		_, end := t.ZoneBounds()
		if end.IsZero() {
			break
		}
		if !end.After(t) { // ZoneBounds stalls on the last day of a leap year past the zone's table.
			end = t.Add(24 * time.Hour)
		}
		t = end
	}
	return since, seconds
}

// Retire takes a domain off the page and out of the metrics until it is published again. Its
// measurements can still be reported on.
func Retire(ctx context.Context, db *clickhouse.DB, domain string) error {
	return exec(ctx, db, "retire", domain)
}

// Forget removes a domain's settings, its incidents and the history of its targets.
func Forget(ctx context.Context, db *clickhouse.DB, domain string) error {
	for _, table := range []string{"operations_history", "profiles_history", "profile_operations_history", "incident_versions", "domain_settings"} {
		if err := exec(ctx, db, "forget", struct{ Table, Domain string }{table, domain}); err != nil {
			return fmt.Errorf("clear %s: %w", table, err)
		}
	}
	return nil
}
