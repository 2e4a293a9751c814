package apdex

// The apdex view takes from measurement_totals only what still agrees with the measurements and the targets
// (see the migration that made it). So nothing here can make an answer wrong: it only makes answers fast.

import (
	"context"
	"crypto/rand"
	"fmt"
	"slices"

	ch "github.com/ClickHouse/clickhouse-go/v2"

	"github.com/apdex-stream/apdex-stream/internal/store/clickhouse"
)

const (
	// BusyDay is the number of measurements from which a day's totals are much smaller than the day.
	BusyDay = 20_000
	// rowsPerBuild bounds the memory of one statement, unless a single day has more.
	rowsPerBuild = 4_000_000
)

// kinds are those of measurement_totals, in their order.
var kinds = []string{"hours", "operations", "users"}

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
	// Best has one that agrees with the measurements for each of the kinds. It is Current unless a target has changed.
	Best        []uint64 `ch:"best"`
	Current     []bool   `ch:"current"`
	MayBeSummed bool     `ch:"may_be_summed"`
}

// Look reports whether Update has work.
func (t *Totals) Look(ctx context.Context, db *clickhouse.DB) (bool, error) {
	days, err := all[storedDay](ctx, db, "day_builds", nil)
	seen, unused := map[dayState]bool{}, map[uint64]bool{}
	t.due, t.drop = nil, nil
	for _, d := range days {
		seen[d.dayState] = true
		wanted := d.MayBeSummed && d.Measurements >= t.Least
		if wanted && t.seen[d.dayState] && slices.Contains(d.Current, false) {
			t.due = append(t.due, d)
		}
		for _, id := range d.All {
			if kind := slices.Index(d.Best, id); kind >= 0 && (wanted || d.Current[kind]) {
				continue
			}
			unused[id] = true
			if t.unused[id] {
				t.drop = append(t.drop, id)
			}
		}
	}
	t.seen, t.unused = seen, unused
	return len(t.due)+len(t.drop) > 0, err
}

// build is the values of one statement. Its Token makes the ids of its builds unique.
type build struct {
	Domain, Kind, Token string
	Days                []uint16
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
	// The page needs the hours least.
	for _, kind := range []int{1, 2, 0} {
		due := slices.DeleteFunc(slices.Clone(t.due), func(d storedDay) bool { return d.Current[kind] })
		for len(due) > 0 {
			b, rows := build{Domain: due[0].Domain, Kind: kinds[kind], Token: rand.Text()}, int64(0)
			due = slices.DeleteFunc(due, func(d storedDay) bool {
				taken := d.Domain == b.Domain && rows < rowsPerBuild
				if taken {
					b.Days, rows = append(b.Days, d.Day), rows+d.Measurements
				}
				return taken
			})
			if err := exec(ctx, db, "build", b); err != nil {
				return 0, fmt.Errorf("sum the days of %s: %w", b.Domain, err)
			}
		}
	}
	days = len(t.due)
	t.due, t.drop = nil, nil
	return days, nil
}
