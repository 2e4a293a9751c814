package kafka

import (
	"context"
	"errors"
	"fmt"
	"maps"

	"github.com/apdex-stream/apdex-stream/internal/change"
	"github.com/apdex-stream/apdex-stream/internal/source"
	"github.com/apdex-stream/apdex-stream/internal/source/cdc"
	"github.com/apdex-stream/apdex-stream/internal/source/debezium"
	"github.com/apdex-stream/apdex-stream/internal/source/kafka"
	"github.com/apdex-stream/apdex-stream/internal/source/mssql"
	"github.com/apdex-stream/apdex-stream/internal/source/postgres"
	"github.com/apdex-stream/apdex-stream/internal/store/clickhouse"
	"github.com/apdex-stream/apdex-stream/internal/store/collapse"
)

// Tables reads the database that the connector does. The input itself has no address of it.
func (t topics) Tables(ctx context.Context, store *clickhouse.DB, address string) (source.Tables, error) {
	mappings := t.pipeline.Mappings()
	switch {
	case address == "":
		return nil, nil
	case len(mappings) == 0:
		return nil, errors.New("a source address serves only a pipeline that has onec_apdex, which names the tables")
	}
	past, err := t.past(ctx, store)
	if err != nil {
		return nil, err
	}
	feed := connector{topics: t, past: past, domain: mappings[0].Domain}
	for _, route := range mappings[0].Routes {
		table, err := collapse.Inspect(ctx, store, route.Table)
		if err != nil {
			return nil, err
		}
		feed.read, feed.stored = append(feed.read, mssql.Name{Schema: "dbo", Table: route.Source}), append(feed.stored, table)
	}
	if postgres.IsDSN(address) {
		return feed.onPostgres(address)
	}
	db, err := mssql.Open(address)
	if err != nil {
		return nil, err
	}
	return &cdc.Comparison{DB: db, Feed: feed, Tables: feed.read}, nil
}

// connector is the cdc.Feed of changes that come through Debezium's SQL Server connector.
type connector struct {
	topics topics
	past   past
	domain string
	read   []mssql.Name
	stored []*collapse.Table
}

// Recognize has no checkpoint to go by, so it looks for the newest stored transaction in the database.
func (c connector) Recognize(ctx context.Context, db *mssql.DB) (uint16, uint64, error) {
	newest, stored, err := c.newest(ctx)
	if err != nil || stored.IsZero() {
		return newest.Epoch, newest.Run, err
	}
	found, err := mssql.EntryFrom(ctx, db, stored)
	if err != nil || found.LSN == stored {
		return newest.Epoch, newest.Run, err
	}
	oldest, err := mssql.EntryFrom(ctx, db, change.LSN{})
	if err == nil && oldest.LSN.Compare(stored) <= 0 {
		err = fmt.Errorf("%s does not have the transaction %s, which ClickHouse has stored. If it is a copy, give the address of the database "+
			"that the connector reads. If it was restored, run `apdex-stream accept-restore --force` first", db.Address, stored)
	}
	return newest.Epoch, newest.Run, err
}

// newest returns the highest position at the end of the topics, in the latest epoch or a later one,
// and the highest commit that is logged in that epoch.
func (c connector) newest(ctx context.Context) (sent change.Position, stored change.LSN, _ error) {
	const sampled = 4 // A tombstone or a transaction's marker may come last.
	sent.Epoch = c.past.Latest()
	records, err := c.topics.Source.Sample(ctx, sampled)
	if err != nil {
		return sent, stored, err
	}
	offsets, _, err := c.topics.Offsets(ctx)
	if err != nil {
		return sent, stored, err
	}
	decoder, stamper := debezium.NewDecoder(debezium.Options{}), c.past.Stamper(c.past.fileEpoch)
	for _, record := range records {
		event, err := stamper.Locate(decoder, record, offsets[kafka.PartitionOf(record)].TopicID)
		if err == nil && event.Op != 0 && event.Position.Version(1) > sent.Version(1) {
			sent = event.Position
		}
	}
	for _, table := range c.stored {
		commit, err := table.LastCommit(ctx, c.domain, sent.Epoch)
		if err != nil {
			return sent, stored, err
		}
		if commit.Compare(stored) > 0 {
			stored = commit
		}
	}
	return sent, stored, nil
}

func (connector) Copied() source.Wait { return source.InTurn() }

func (c connector) Stored(db *mssql.DB, until *change.LSN) source.Wait {
	return source.InTurn(c.published(db, until), c.topics.Stored())
}

// published passes when the connector has sent a transaction above *until, or else has sent the
// tables' last one and then fallen silent, which shows that it sent all of it.
func (c connector) published(db *mssql.DB, until *change.LSN) source.Wait {
	var before map[kafka.Partition]kafka.Offsets
	return func(ctx context.Context) (source.Lag, error) {
		newest, sent, err := c.newest(ctx) // The topics may have expired.
		if newest.Commit.Compare(sent) > 0 {
			sent = newest.Commit
		}
		if err != nil || sent.Compare(*until) > 0 {
			return source.Lag{}, err
		}
		for _, name := range c.read {
			if reason, err := cdc.Pending(ctx, db, name, mssql.Cursor{Commit: sent}, *until); err != nil || reason != "" {
				return source.Lag{Reason: reason + ": the connector has not sent them"}, err
			}
		}
		now, _, err := c.topics.Offsets(ctx)
		silent := before != nil && maps.EqualFunc(before, now, func(a, b kafka.Offsets) bool { return a.End == b.End })
		before = now
		if silent {
			return source.Lag{}, err
		}
		return source.Lag{Reason: "the connector is still sending"}, err
	}
}
