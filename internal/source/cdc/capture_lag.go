package cdc

import (
	"context"
	_ "embed"
	"encoding/json"
	"fmt"
	"slices"
	"time"

	"github.com/apdex-stream/apdex-stream/internal/change"
	"github.com/apdex-stream/apdex-stream/internal/source"
	"github.com/apdex-stream/apdex-stream/internal/source/mssql"
	"github.com/apdex-stream/apdex-stream/internal/store/clickhouse"
)

// captureLag finds an LSN at or above every transaction that committed before its first check. Nothing
// in SQL Server gives the end of the log without a lock or a write, so it takes either of two proofs:
// capture has reached a later transaction, or a whole later scan of the log has found nothing.
type captureLag struct {
	db *mssql.DB
	// reached is the LSN, once the check has passed.
	reached change.LSN

	since    time.Time
	lastScan time.Time
}

func (c *captureLag) check(ctx context.Context) (source.Lag, error) {
	database, err := mssql.ReadDatabase(ctx, c.db)
	if err != nil {
		return source.Lag{}, err
	}
	if c.since.IsZero() {
		c.since = database.Now
	}
	later := func(wall time.Time) bool { return mssql.InZone(wall, database.Now.Location()).After(c.since) }

	scan, err := mssql.LastScan(ctx, c.db)
	denied := err != nil && mssql.Classify(err) == mssql.Denied
	if err != nil && !denied {
		return source.Lag{}, err
	}
	newest, err := mssql.NewestEntry(ctx, c.db)
	if err != nil {
		return source.Lag{}, err
	}
	if newest.LSN != c.reached {
		c.reached, c.lastScan = newest.LSN, time.Time{}
	}
	scanned := scan.Errors == 0 && scan.Transactions == 0 && later(scan.Ended)
	switch {
	case later(newest.Time), scanned && !c.lastScan.IsZero() && scan.Ended.After(c.lastScan):
		return source.Lag{}, nil
	case scanned:
		c.lastScan = scan.Ended
	case denied:
		return source.Lag{Reason: "SQL Server's capture has shown nothing newer than the scan, which in an idle database takes 5 minutes; GRANT VIEW DATABASE STATE makes it seconds"}, nil
	}
	return source.Lag{Reason: "SQL Server's capture job has not caught up with the scan"}, nil
}

// Pending returns what keeps a reader whose place is after from having had all of a table's changes up
// to until, or "" when there is none.
func Pending(ctx context.Context, db *mssql.DB, name mssql.Name, after mssql.Cursor, until change.LSN) (string, error) {
	if after.Wanted().Compare(until) > 0 {
		return "", nil
	}
	table, err := mssql.Resolve(ctx, db, name)
	if err != nil {
		return "", err
	}
	all, err := mssql.Instances(ctx, db)
	if err != nil {
		return "", err
	}
	instances := slices.DeleteFunc(mssql.InstancesOf(all, table), func(i mssql.Instance) bool { return i.Start.IsZero() })
	if len(instances) == 0 {
		return fmt.Sprintf("%s is not captured", table.Name), nil
	}
	captured, err := mssql.DescribeCapture(ctx, db, table, instances[0])
	if err != nil {
		return "", err
	}
	found := ""
	_, err = mssql.Changes{Instance: instances[0], Capture: captured, After: after, Until: until, Limit: 1}.Read(ctx, db,
		func(c *mssql.Change) (bool, error) {
			found = fmt.Sprintf("the changes of %s from %s on are not stored yet", table.Name, c.Commit)
			return true, nil
		})
	return found, err
}

//go:embed readers.sql
var readersSQL string

// lastReader names a pipeline, and what it writes.
type lastReader struct {
	// Target is as in State. Domain is empty for a pipeline that has none.
	Target, Domain, Pipeline, Key string
}

// readersOf returns, by checkpoint key, how far each pipeline that has fed the reader's target had got.
func readersOf(ctx context.Context, db *clickhouse.DB, r lastReader) (map[string]Progress, error) {
	var rows []struct {
		Key   string `ch:"key"`
		State string `ch:"state"`
	}
	err := db.Select(ctx, &rows, readersSQL, r.Target, r.Domain, r.Pipeline, r.Key)
	if err != nil && clickhouse.Code(err) != clickhouse.CodeUnknownTable {
		return nil, fmt.Errorf("read the checkpoints of %s: %w", r.Target, err)
	}
	readers := map[string]Progress{}
	for _, row := range rows {
		var state State
		// A damaged one tells nothing, and its rows then count as of unknown origin.
		if json.Unmarshal([]byte(row.State), &state) == nil {
			readers[row.Key] = state.Progress
		}
	}
	return readers, nil
}
