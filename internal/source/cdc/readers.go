package cdc

import (
	"context"
	_ "embed"
	"encoding/json"
	"fmt"

	"github.com/apdex-stream/apdex-stream/internal/store/clickhouse"
)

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
