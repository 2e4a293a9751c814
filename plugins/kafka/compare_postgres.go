package kafka

import (
	"context"
	"fmt"
	"time"

	"github.com/apdex-stream/apdex-stream/internal/change"
	"github.com/apdex-stream/apdex-stream/internal/source"
	"github.com/apdex-stream/apdex-stream/internal/source/mssql"
	"github.com/apdex-stream/apdex-stream/internal/source/poll"
	"github.com/apdex-stream/apdex-stream/internal/source/postgres"
)

// postgresPatience bounds a page of rows, and the wait for 1C's open transactions.
const postgresPatience = 5 * time.Minute

// postgresConnector is the poll.Stream of changes that come through Debezium's PostgreSQL connector.
type postgresConnector struct{ connector }

func (c connector) onPostgres(address string) (source.Tables, error) {
	server, err := poll.Open(address)
	if err != nil {
		return nil, err
	}
	return &poll.Comparison{Server: server, Stream: postgresConnector{c}, Config: poll.Config{
		Tables: c.read, PageRows: 2000, QueryTimeout: postgresPatience, Base64Text: c.topics.pipeline.OneC().Base64Text,
	}}, nil
}

func (c postgresConnector) Place(ctx context.Context, s *poll.Server, now mssql.Database) (change.Position, error) {
	newest, stored, err := c.newest(ctx)
	if err != nil {
		return newest, err
	}
	tables, err := s.TableIDs(ctx, c.read)
	if err != nil {
		return newest, err
	}
	end, err := postgres.LogEnd(ctx, s)
	if err != nil {
		return newest, err
	}
	if stored.Compare(end) > 0 {
		return newest, fmt.Errorf("the log of %s ends before a change that ClickHouse has stored. If it is a copy, give the address of the database "+
			"that the connector reads. If it was restored, run `apdex-stream accept-restore --force` first", s.Address)
	}
	ctx, cancel := context.WithTimeout(ctx, postgresPatience)
	defer cancel()
	return change.Position{Epoch: newest.Epoch, Commit: end, Snapshot: true, Run: uint64(now.Now.UnixMilli())}, postgres.AwaitWriters(ctx, s, tables)
}

// Stored passes when the connector has sent a later change or confirmed the log's present end, and the topics are stored.
func (c postgresConnector) Stored(ctx context.Context, s *poll.Server, _ mssql.Database) (source.Wait, error) {
	until, err := postgres.LogEnd(ctx, s)
	published := func(ctx context.Context) (source.Lag, error) {
		newest, stored, err := c.newest(ctx)
		if err != nil || newest.Commit.Compare(until) > 0 || stored.Compare(until) > 0 {
			return source.Lag{}, err
		}
		switch slots, err := postgres.ReadSlots(ctx, s); {
		case err != nil, slots.Total == 0, slots.Active > 0 && slots.Confirmed.Compare(until) >= 0: // With no slot, nothing more will come.
			return source.Lag{}, err
		case slots.Active == 0:
			return source.Lag{Reason: "the connector is not reading its slot: start it", Stuck: true}, nil
		}
		return source.Lag{Reason: "the connector has not confirmed PostgreSQL's latest changes"}, nil
	}
	return source.InTurn(published, c.topics.Stored()), err
}
