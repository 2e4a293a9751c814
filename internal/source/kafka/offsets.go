package kafka

import (
	"context"
	_ "embed"

	"github.com/apdex-stream/apdex-stream/internal/store/clickhouse"
)

var (
	//go:embed save.sql
	saveSQL string
	//go:embed recall.sql
	recallSQL string
)

// Stored says that ClickHouse has a partition's records below the offset Next.
type Stored struct {
	// TopicID tells a topic from an earlier one of its name. It is empty when unknown.
	TopicID string
	Next    int64
}

// SaveOffsets keeps a copy of a group's offsets in ClickHouse, for a Ledger.
func SaveOffsets(ctx context.Context, db *clickhouse.DB, group string, offsets map[Partition]Stored) error {
	var (
		topics, ids []string
		numbers     []int32
		nexts       []int64
	)
	for p, stored := range offsets {
		topics, numbers = append(topics, p.Topic), append(numbers, p.Number)
		ids, nexts = append(ids, stored.TopicID), append(nexts, stored.Next)
	}
	return db.Exec(ctx, saveSQL, group, topics, numbers, ids, nexts)
}

// RecallOffsets returns what SaveOffsets kept.
func RecallOffsets(ctx context.Context, db *clickhouse.DB, group string) (map[Partition]Stored, error) {
	var p Partition
	var stored Stored
	offsets := map[Partition]Stored{}
	return offsets, db.Each(ctx, recallSQL, []any{&p.Topic, &p.Number, &stored.TopicID, &stored.Next}, func() { offsets[p] = stored }, group)
}
