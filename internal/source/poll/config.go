// Package poll keeps a copy of 1C's register equal to it with SELECT alone, on SQL Server or PostgreSQL.
//
// Reading on from the newest write time misses whatever commits late, is dated back, replaced or
// deleted. So the register is cut at a moving time, the floor, and each row is accounted for on one side:
//
//   - From the floor on is the window (window.go). A hash of each row that has been sent is in memory. Its
//     end is polled for new rows, and all of it is read again every few seconds.
//   - Below the floor each hour has a digest: the count and the sum of the hashes of the rows that have
//     been sent. Scans at a bounded rate work the digests out anew (check.go).
//
// Where the source no longer matches, that range is sent again under a new version, and the stored rows
// that are older than this version are swept (copy.go). The first read is the same thing for all time.
// A wrong digest only causes such a copy. What must never be saved is a right one for rows that are not
// stored, so digests and the floor move only once all that was sent has been acknowledged.
//
// The catalogs are small, and are read whole (catalog.go).
package poll

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/apdex-stream/apdex-stream/internal/change"
	"github.com/apdex-stream/apdex-stream/internal/source/feed"
	"github.com/apdex-stream/apdex-stream/internal/source/mssql"
	"github.com/apdex-stream/apdex-stream/internal/store/clickhouse"
)

// Config is the onec_poll input's settings. The component's spec describes each.
type Config struct {
	DSN           string
	Tables        []mssql.Name
	CheckpointKey string
	WrittenAt     string
	Snapshot      bool

	PageRows, CheckRowsPerSecond int
	Format                       feed.Format

	PollInterval, CheckInterval, Overlap      time.Duration
	QueryTimeout, TakeoverAfter, RewindMargin time.Duration

	// These come from the rest of the pipeline. YearOffset is nil if nothing there tells it.
	Destination feed.Destination
	YearOffset  *int
	Base64Text  bool
	// Columns are those that the processors read, by feed.TableKey.
	Columns map[string][]string
}

// Validate reports the first setting that cannot work.
func (c Config) Validate() error {
	server, err := Open(c.DSN)
	if err != nil {
		return err
	}
	_ = server.Close() // It has not connected.
	switch {
	case len(c.Tables) == 0:
		return errors.New("tables is empty: list the register and its catalogs")
	case strings.TrimSpace(c.CheckpointKey) == "":
		return errors.New("checkpoint_key is empty: give a name that no other pipeline uses")
	case c.PageRows < 1 || c.CheckRowsPerSecond < 1:
		return errors.New("batch_size and check_rows_per_second must be at least 1")
	case min(c.PollInterval, c.CheckInterval, c.Overlap, c.QueryTimeout, c.TakeoverAfter, c.RewindMargin) < time.Millisecond:
		return errors.New("each interval, timeout and margin, and the overlap, must be at least 1ms")
	}
	for i, name := range c.Tables {
		if slices.ContainsFunc(c.Tables[:i], name.Same) {
			return fmt.Errorf("tables lists %s twice; a table and its X1 twin count as one", name)
		}
	}
	return nil
}

// Pipeline is what a Source needs to know of the components that it feeds.
type Pipeline interface {
	// Sweep removes the stored rows of a table that a read at a position did not see. Of the register,
	// only those written from one time up to another count. A zero time is no bound.
	Sweep(ctx context.Context, table mssql.Name, at change.Position, now, from, to time.Time) (removed uint64, err error)
	// Replica names the server that the output writes to. It is empty when there is no choice.
	Replica() string
	// Exports returns a number that changes whenever export files have been stored in the domain.
	Exports(ctx context.Context, db *clickhouse.DB) (int64, error)
}
