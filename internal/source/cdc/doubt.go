package cdc

import (
	"context"
	"fmt"
	"strings"

	"github.com/apdex-stream/apdex-stream/internal/source/feed"
	"github.com/apdex-stream/apdex-stream/internal/source/mssql"
	"github.com/apdex-stream/apdex-stream/internal/store/clickhouse"
	"github.com/apdex-stream/apdex-stream/internal/store/doubt"
)

// doubtUnswept is the kind of doubt about a table that the pipeline may not remove rows from.
const doubtUnswept = "unswept"

// heldTables lists the tables that a snapshot found empty, for a message.
func heldTables(progress Progress, tables []mssql.Name) string {
	var held []string
	for _, name := range tables {
		if progress.Tables[feed.TableKey(name)].Held {
			held = append(held, name.String())
		}
	}
	return strings.Join(held, ", ")
}

// HeldDoubt is the doubt about tables that were found empty.
func HeldDoubt(domain, tables string) doubt.Doubt {
	return doubt.Doubt{
		Domain: domain, Kind: WarnSweepHeld,
		Cause: fmt.Sprintf("a snapshot found %s empty, so the stored rows were kept and may differ from the source", tables),
		Fix:   "to remove what the source lacks, run `apdex-stream resync --allow-empty` with this pipeline's file",
	}
}

// markHeld keeps the domain in doubt for as long as a sweep is held. It runs under s.mu.
func (s *session) markHeld(ctx context.Context, db *clickhouse.DB, progress Progress) (err error) {
	d, held := s.config.Destination, heldTables(progress, s.config.Tables)
	switch {
	case d.Target() == "", s.markedHeld != nil && *s.markedHeld == held:
		return nil
	case held != "":
		err = doubt.Raise(ctx, db, HeldDoubt(d.Name(), held))
	case healing(progress): // The answer to the doubt may be this very snapshot.
		return nil
	default:
		err = doubt.Clear(ctx, db, d.Name(), WarnSweepHeld)
	}
	if err == nil {
		s.markedHeld = &held
	}
	return err
}

func healing(progress Progress) bool {
	for _, table := range progress.Tables {
		if table.Resync || table.Snapshot.Unfinished() {
			return true
		}
	}
	return false
}

// markUnswept puts the destination in doubt after a gap whose vanished rows cannot be removed.
func (s *session) markUnswept(ctx context.Context, table mssql.Name) error {
	d := s.config.Destination
	if d.Target() == "" {
		return nil
	}
	return s.inStore(ctx, func(ctx context.Context, db *clickhouse.DB) error {
		return doubt.Raise(ctx, db, doubt.Doubt{
			Domain: d.Name(), Kind: doubtUnswept, Cause: fmt.Sprintf("rows that were deleted from %s unseen are still stored", table),
			Fix: "if all rows of the table come from there, set owns_table: true and run `apdex-stream verify --repair` with this pipeline's file",
		})
	})
}
