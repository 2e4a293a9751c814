package writer

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/apdex-stream/apdex-stream/internal/store/collapse"
	"github.com/apdex-stream/apdex-stream/internal/store/coredb"
)

// ErrSecondSource is the error of rows that could replace those of another source table.
var ErrSecondSource = errors.New("rows with equal keys would replace each other")

// Admit refuses a source table unless it is the first to be led into a table, or the script keeps their keys apart.
func (s *Session) Admit(ctx context.Context, table, source string, script collapse.Script) error {
	t, err := s.table(ctx, table, time.Time{})
	if err != nil {
		return err
	}
	marks, bySource := t.Marks(script)
	if bySource {
		return nil
	}
	// A table that is created anew under the same name is free again.
	var id string
	if err := s.db.QueryRow(ctx, "SELECT toString(any(uuid)) FROM system.tables WHERE database = currentDatabase() AND name = ?", table).Scan(&id); err != nil {
		return err
	}
	first, err := coredb.Notes[string]{Domain: table, Kind: "source table"}.Fix(ctx, s.db, id+marks, source)
	if err != nil || sameSource(first, source) {
		return err
	}
	return fmt.Errorf("the table %s has the rows of %s, and is sent those of %s: %w", table, first, source, ErrSecondSource)
}

// Admit is Session.Admit.
func (w *Writer) Admit(ctx context.Context, table, source string, script collapse.Script) error {
	return w.retry(ctx, func(s *Session) error { return s.Admit(ctx, table, source, script) })
}

// sameSource compares two names of the form "TABLE in PLACE". A place counts only when both have one.
func sameSource(a, b string) bool {
	tableA, placeA, _ := strings.Cut(a, " in ")
	tableB, placeB, _ := strings.Cut(b, " in ")
	return strings.EqualFold(tableA, tableB) && (placeA == "" || placeB == "" || strings.EqualFold(placeA, placeB))
}
