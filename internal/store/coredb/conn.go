// Package coredb keeps a connection to the tables that every pipeline has, for callers that run for
// long and must outlive a ClickHouse server.
package coredb

import (
	"context"
	"time"

	"github.com/apdex-stream/apdex-stream/internal/store/clickhouse"
	"github.com/apdex-stream/apdex-stream/internal/store/schema"
)

// statementTimeout bounds the small statements that go through a Conn. Connecting has no bound, since
// it may have to fetch the embedded engine.
const statementTimeout = 15 * time.Second

// Conn is a clickhouse.Link to a server that has the core tables.
type Conn struct{ *clickhouse.Link }

// New returns a Conn that has not connected.
func New(config clickhouse.Config) *Conn {
	return &Conn{clickhouse.NewLink(
		func(ctx context.Context) (*clickhouse.DB, error) { return clickhouse.Open(ctx, config) },
		func(ctx context.Context, db *clickhouse.DB) error { return schema.Migrate(ctx, db, schema.Core) })}
}

// Do runs small statements, and connects anew after any failure: the tables may be gone.
func (c *Conn) Do(ctx context.Context, use func(context.Context, *clickhouse.DB) error) error {
	db, err := c.DB(ctx)
	if err != nil {
		return err
	}
	bounded, cancel := context.WithTimeout(ctx, statementTimeout)
	defer cancel()
	err = use(bounded, db)
	if err != nil && ctx.Err() == nil {
		c.Drop(db)
	}
	return err
}
