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

// Conn connects on first use, and again after a failure. It is not safe for concurrent use.
type Conn struct {
	config clickhouse.Config
	db     *clickhouse.DB
	good   bool
}

// New returns a Conn that has not connected.
func New(config clickhouse.Config) *Conn { return &Conn{config: config} }

// Do calls use on a server that has the core tables.
func (c *Conn) Do(ctx context.Context, use func(context.Context, *clickhouse.DB) error) error {
	if !c.good {
		db, err := clickhouse.Open(ctx, c.config)
		if err != nil {
			return err
		}
		// Only now, or an embedded server with no other user would stop in between.
		c.Close()
		c.db = db
		if err := schema.Migrate(ctx, db, schema.Core); err != nil {
			return err
		}
	}
	bounded, cancel := context.WithTimeout(ctx, statementTimeout)
	defer cancel()
	err := use(bounded, c.db)
	c.good = err == nil || ctx.Err() != nil
	return err
}

// Close closes the connection, if there is one.
func (c *Conn) Close() {
	if c.db != nil {
		_ = c.db.Close() // all that was written has been confirmed
		c.db, c.good = nil, false
	}
}
