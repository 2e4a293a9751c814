// Package cdc reads SQL Server tables and their change tables as Debezium events, and keeps its
// place through failures on either side.
//
// A Source runs in sessions: it waits until the checkpoint is free (lease.go), then reads (reader.go)
// while it saves what has been acknowledged (session.go) and watches the server (monitor.go). What to
// do about a table that has changed under it is decided in plan.go.
package cdc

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
)

// Config is the mssql_cdc input's settings. The component's spec describes each.
type Config struct {
	DSN           string
	Tables        []mssql.Name
	CheckpointKey string
	// Destination comes from the rest of the pipeline.
	Destination feed.Destination

	Snapshot      bool
	StopOnGap     bool
	EnableCapture bool

	BatchRows int
	Format    feed.Format
	// Zone is the server's time zone, or nil to go by its current offset.
	Zone *time.Location

	PollInterval, CheckInterval, QueryTimeout   time.Duration
	CaptureTimeout, TakeoverAfter, RewindMargin time.Duration
}

// Validate reports the first setting that cannot work.
func (c Config) Validate() error {
	if _, err := mssql.ParseDSN(c.DSN); err != nil {
		return err
	}
	switch {
	case len(c.Tables) == 0:
		return errors.New("tables is empty: list at least one, as schema.table")
	case strings.TrimSpace(c.CheckpointKey) == "":
		return errors.New("checkpoint_key is empty: give a name that no other pipeline uses")
	case c.BatchRows < 1:
		return errors.New("batch_size must be at least 1")
	}
	for i, name := range c.Tables {
		if slices.ContainsFunc(c.Tables[:i], name.Same) {
			return fmt.Errorf("tables lists %s twice; a table and its X1 twin count as one", name)
		}
	}
	for name, d := range map[string]time.Duration{
		"poll_interval": c.PollInterval, "check_interval": c.CheckInterval, "query_timeout": c.QueryTimeout,
		"capture_timeout": c.CaptureTimeout, "takeover_after": c.TakeoverAfter, "rewind_margin": c.RewindMargin,
	} {
		if d < time.Millisecond {
			return fmt.Errorf("%s must be at least 1ms", name)
		}
	}
	return nil
}

// Pipeline is what a Source needs to know of the components that it feeds.
type Pipeline interface {
	// Columns returns the columns of a table that the processors read.
	Columns(table mssql.Name) []string
	// Sweep removes the stored rows of a table that the snapshot at a position did not see.
	Sweep(ctx context.Context, table mssql.Name, at change.Position, began time.Time) (removed uint64, err error)
	// Replica names the server that the output writes to. It is empty when there is no choice.
	Replica() string
}
