package collapse

import (
	"flag"
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/apdex-stream/apdex-stream/tests/chtest"
)

var histories = flag.Int("histories", 6, "how many seeded histories to settle")

// history makes inserts, updates and deletes of a few keys, and returns them with the rows left alive.
func history(random *rand.Rand) (changes []Row, alive []string) {
	const keys = 60
	when := func(id int) string {
		days := []int{0, 1, 40, 100, 101, 400}[id%6]
		return time.Date(2026, 1, 31+days, 23, 59, id/2, 0, time.UTC).Format(time.DateTime)
	}
	live := map[int]int{}
	for commit := 1; commit <= 250; commit++ {
		id := random.IntN(keys)
		if _, exists := live[id]; exists || random.IntN(10) == 0 {
			changes = append(changes, at(-1, commit, when(id), id))
			if delete(live, id); !exists || random.IntN(2) == 0 {
				continue
			}
		}
		live[id] = random.IntN(3)
		changes = append(changes, signed(1, commit, fmt.Sprintf(`{"at":"%s","id":%d,"v":%d}`, when(id), id, live[id])))
	}
	for id, v := range live {
		alive = append(alive, fmt.Sprintf("('%s',%d,%d)", when(id), id, v))
	}
	return changes, alive
}

func TestAnyDeliveryOfAnyHistoryLeavesExactlyItsLiveRows(t *testing.T) {
	t.Parallel()
	for seed := range *histories {
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) {
			t.Parallel()
			random := rand.New(rand.NewPCG(uint64(seed), 0))
			dsn := []func(testing.TB) string{chtest.DSN, chtest.HTTPDSN}[seed%2](t)
			f := create(t, dsn, "(at DateTime64(0, 'UTC'), id Int64, v UInt8, sign Int8) ENGINE = CollapsingMergeTree(sign) "+
				"PARTITION BY toYear(at) ORDER BY (toDate(at), id, at)")
			if seed%3 != 0 { // as if batches were large
				f.shortcut.least = 1
			}
			changes, alive := history(random)

			var queue [][]Row
			for from := 0; from < len(changes); {
				to := min(len(changes), from+1+random.IntN(60))
				page := changes[max(0, from-random.IntN(20)):to]
				if random.IntN(3) == 0 { // a few inserts travel alone, as they do on another partition
					for i := 0; i < min(3, len(page)-1); i++ {
						queue, page = append(queue, page[:1]), page[1:]
					}
				}
				queue = append(queue, page)
				if from = to; random.IntN(3) == 0 {
					queue = append(queue, queue[random.IntN(len(queue))])
				}
			}
			for len(queue) > 0 {
				i := random.IntN(min(len(queue), 1+seed%3*4))
				cut := random.IntN(len(queue[i]))
				round := []*Batch{f.batch(queue[i][:cut]...), f.batch(queue[i][cut:]...)}
				f.shortcut.record(false)
				require.NoError(t, f.Log(t.Context(), round...))
				switch random.IntN(8) {
				case 0:
					continue // stopped between the steps, so not acknowledged
				case 1:
					f.merge()
				case 2:
					f.exec("OPTIMIZE TABLE t_changes FINAL")
				case 3:
					f.exec("SYSTEM STOP MERGES t")
				}
				require.NoError(t, f.Settle(t.Context(), "", round...))
				queue = slices.Delete(queue, i, i+1)
				require.Empty(t, f.rows("SELECT id FROM t GROUP BY id HAVING sum(sign) NOT IN (0, 1)"))
			}
			f.holds(alive...)
			damaged, err := f.damaged(t.Context(), f.batch(changes...))
			require.NoError(t, err)
			require.Empty(t, damaged, "rows that some order of merges would collapse wrongly")
			f.merge()
			f.holds(alive...)

			for range 8 { // Any part of the past comes again, each time to a log that has expired.
				f.expireLog()
				f.shortcut.record(false)
				sign := random.IntN(3) - 1
				f.write(slices.DeleteFunc(slices.Clone(changes), func(row Row) bool { return row.Sign == sign || random.IntN(4) > 0 })...)
				require.NoError(t, f.SettleSince(t.Context(), "", time.Time{}))
				f.holds(alive...)
			}
		})
	}
}
