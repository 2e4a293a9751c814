package supervisor

// Batches are garbage within a second, so Go's default, a collection each time the heap doubles,
// collects a small heap very often. A fixed limit is no answer either: when many domains catch up
// at once the live heap nears it, and the collector never rests. So the heap may grow freely up to a
// budget, and the budget gives way when the live heap needs more.

import (
	"os"
	"runtime/debug"
	"runtime/metrics"
	"time"
)

const (
	// budget leaves room under 200 MB for the program's own code, which Go does not count.
	budget = 120 << 20
	// overhead is what the runtime holds beside the heap: stacks and its own tables.
	overhead = 16 << 20
	// growth is how far, in percent, a small heap grows between collections.
	growth = 400
)

// TuneMemory applies the policy for the rest of the process's life, unless GOGC or GOMEMLIMIT is set.
func TuneMemory() {
	if os.Getenv("GOGC") != "" || os.Getenv("GOMEMLIMIT") != "" {
		return
	}
	debug.SetGCPercent(growth)
	debug.SetMemoryLimit(budget)
	go func() {
		live := []metrics.Sample{{Name: "/gc/heap/live:bytes"}}
		current := int64(budget)
		for range time.Tick(250 * time.Millisecond) {
			metrics.Read(live)
			if next := limit(int64(live[0].Value.Uint64())); next != current {
				debug.SetMemoryLimit(next)
				current = next
			}
		}
	}()
}

// limit always leaves the heap room to grow by half.
func limit(live int64) int64 { return max(budget, live+live/2+overhead) }
