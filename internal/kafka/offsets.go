package kafka

import (
	"context"
	_ "embed"

	"github.com/apdex-stream/apdex-stream/internal/clickhouse"
)

var (
	//go:embed save.sql
	saveSQL string
	//go:embed recall.sql
	recallSQL string
)

// SaveOffsets keeps a copy of a group's offsets in ClickHouse, for ConsumerConfig.Recall.
func SaveOffsets(ctx context.Context, db *clickhouse.DB, group string, offsets map[Partition]int64) error {
	var (
		topics  []string
		numbers []int32
		nexts   []int64
	)
	for p, next := range offsets {
		topics, numbers, nexts = append(topics, p.Topic), append(numbers, p.Number), append(nexts, next)
	}
	return db.Exec(ctx, saveSQL, group, topics, numbers, nexts)
}

// RecallOffsets returns what SaveOffsets kept.
func RecallOffsets(ctx context.Context, db *clickhouse.DB, group string) (map[Partition]int64, error) {
	rows, err := db.Query(ctx, recallSQL, group)
	if err != nil {
		return nil, err
	}
	defer func() { _ = rows.Close() }()
	offsets := map[Partition]int64{}
	for rows.Next() {
		var (
			p    Partition
			next int64
		)
		if err := rows.Scan(&p.Topic, &p.Number, &next); err != nil {
			return nil, err
		}
		offsets[p] = next
	}
	return offsets, rows.Err()
}
