package apdex

// The apdex view takes from measurement_totals only what still agrees with the measurements and the targets
// (see the migration that made it). So nothing here can make an answer wrong: it only makes answers fast.

import (
	"context"
	"crypto/rand"
	"fmt"
	"slices"
	"time"

	ch "github.com/ClickHouse/clickhouse-go/v2"

	"github.com/apdex-stream/apdex-stream/internal/store/clickhouse"
)

const (
	// BusyDay is the number of measurements from which a day's totals are much smaller than the day.
	BusyDay = 20_000
	// rowsPerBuild bounds the memory of one statement, unless a single day has more.
	rowsPerBuild = 4_000_000
)

// summing leaves the other cores to the stream.
var summing = clickhouse.Settings{"max_threads": 1, "max_insert_threads": 1, "async_insert": 0, "max_bytes_before_external_group_by": 512 << 20, "max_partitions_per_insert_block": 0}

// Totals keeps the totals of past days up to date. It acts only on what two looks in a row have shown:
// a day that is still changing is left alone, and no build is removed from under a query that has just chosen it.
type Totals struct {
	// Least is the number of measurements from which a day is summed.
	Least int64

	seen   map[dayState]bool
	unused map[uint64]bool
	// due and drop are the work that the last look found, the newest days first.
	due  []storedDay
	drop []uint64
}

type dayState struct {
	Domain       string `ch:"name"`
	Day          uint16 `ch:"number"`
	Measurements int64  `ch:"measurements"`
	Checksum     uint64 `ch:"checksum_now"`
}

// storedDay has a day's builds. Zero stands for none.
type storedDay struct {
	dayState
	All []uint64 `ch:"all"`
	// ByHour and ByUser are current. AnyByHour may be stale.
	ByHour      uint64 `ch:"by_hour"`
	ByUser      uint64 `ch:"by_user"`
	AnyByHour   uint64 `ch:"any_by_hour"`
	MayBeSummed bool   `ch:"may_be_summed"`
}

// Look reports whether Update has work.
func (t *Totals) Look(ctx context.Context, db *clickhouse.DB) (bool, error) {
	days, err := all[storedDay](ctx, db, "day_builds", nil)
	seen, unused := map[dayState]bool{}, map[uint64]bool{}
	t.due, t.drop = nil, nil
	for _, d := range days {
		seen[d.dayState] = true
		wanted := d.MayBeSummed && d.Measurements >= t.Least
		if wanted && t.seen[d.dayState] && (d.ByHour == 0 || d.ByUser == 0) {
			t.due = append(t.due, d)
		}
		for _, build := range d.All {
			if build == d.ByHour || build == d.ByUser || build == d.AnyByHour && d.ByHour == 0 && wanted {
				continue
			}
			if unused[build] = true; t.unused[build] {
				t.drop = append(t.drop, build)
			}
		}
	}
	t.seen, t.unused = seen, unused
	return len(t.due)+len(t.drop) > 0, err
}

// Update does the work of the last look, and returns how many days it has summed.
func (t *Totals) Update(ctx context.Context, db *clickhouse.DB) (days int, _ error) {
	const idsPerStatement = 5000
	for builds := range slices.Chunk(t.drop, idsPerStatement) {
		if err := exec(ctx, db, "drop_builds", builds); err != nil {
			return 0, fmt.Errorf("remove outdated totals: %w", err)
		}
	}
	ctx = ch.Context(ctx, ch.WithSettings(db.Settings(summing)))
	for due := t.due; len(due) > 0; {
		var (
			values struct {
				Domain, Token string
				Days          []uint16
				ByUser        bool
			}
			rows int64
		)
		values.Domain = due[0].Domain
		due = slices.DeleteFunc(due, func(d storedDay) bool {
			taken := d.Domain == values.Domain && rows < rowsPerBuild
			if taken {
				values.Days, rows = append(values.Days, d.Day), rows+d.Measurements
			}
			return taken
		})
		for _, values.ByUser = range []bool{false, true} {
			values.Token = rand.Text()
			if err := exec(ctx, db, "build", values); err != nil {
				return days, fmt.Errorf("sum the days of %s: %w", values.Domain, err)
			}
		}
		days += len(values.Days)
	}
	t.due, t.drop = nil, nil
	return days, nil
}

// dayCount is the number of a day's measurements that have one version. A day is one of UTC.
type dayCount struct {
	Day     time.Time `ch:"start"`
	Version string    `ch:"version"`
	Count   int64     `ch:"n"`
}

// dayCounts are in order of time, and cost next to nothing.
func dayCounts(ctx context.Context, db *clickhouse.DB, domains []string, p Period) ([]dayCount, error) {
	return all[dayCount](ctx, db, "day_counts", Query{Period: p, Filter: Filter{Domains: domains}})
}

// Size returns about how many measurements a scan of q's domains and period would read.
func Size(ctx context.Context, db *clickhouse.DB, q Query) (rows int64, _ error) {
	days, err := dayCounts(ctx, db, q.Domains, q.Period)
	for _, d := range days {
		rows += d.Count
	}
	return rows, err
}
