// Package timeline keeps the events of Debezium's topics in order across the breaks in their source.
//
// A restored database reuses its LSNs, so each stretch of the topics between two restores has an epoch
// (epoch.go). The epochs are kept in ClickHouse, and so an event has the same one whenever it is read.
// The input's Follower stops at a break that has no epoch yet (follower.go), until an operator accepts
// it (accept.go). A break, a gap and a truncate each leave rows that the source no longer has. They are
// losses (loss.go), which keep the domain in doubt until the Healer has found a whole snapshot after
// them (survey.go) and removed what it lacks (healer.go).
package timeline

import (
	"context"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/apdex-stream/apdex-stream/internal/source/debezium"
	"github.com/apdex-stream/apdex-stream/internal/source/kafka"
	"github.com/apdex-stream/apdex-stream/internal/store/clickhouse"
	"github.com/apdex-stream/apdex-stream/internal/store/coredb"
)

// Scope is a debezium.Scope, with the notes that this package keeps of it.
type Scope struct{ debezium.Scope }

// Feed is the topics of a domain, and the store that knows their past.
type Feed struct {
	Scope
	Source kafka.Source
	// Store calls use with a connection to ClickHouse. It is safe for concurrent use.
	Store func(ctx context.Context, use func(context.Context, *clickhouse.DB) error) error
}

// Using returns a Feed.Store for a command, which has one connection.
func Using(db *clickhouse.DB) func(context.Context, func(context.Context, *clickhouse.DB) error) error {
	return func(ctx context.Context, use func(context.Context, *clickhouse.DB) error) error { return use(ctx, db) }
}

func all[T any](ctx context.Context, f Feed, notes coredb.Notes[T]) (found map[string]T, err error) {
	err = f.Store(ctx, func(ctx context.Context, db *clickhouse.DB) (err error) {
		found, err = notes.All(ctx, db)
		return err
	})
	return found, err
}

// extent is the topics' partitions at one moment.
type extent = map[kafka.Partition]kafka.Offsets

// scan visits each change and snapshot row that the pipeline takes, with its epoch set.
func (f Feed) scan(ctx context.Context, h History, wanted extent, visit func(*kgo.Record, *debezium.Event)) error {
	decoder, stamper := debezium.NewDecoder(debezium.Options{}), h.Stamper(f.FileEpoch)
	return f.Source.Scan(ctx, wanted, func(records []*kgo.Record) error {
		for _, r := range records {
			e, err := stamper.Locate(decoder, r, wanted[kafka.PartitionOf(r)].TopicID)
			if err == nil && e.Op != 0 && f.Places.Have(e.Place) {
				visit(r, &e)
			}
		}
		return nil
	})
}
