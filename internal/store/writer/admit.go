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

// Source is a source table. Its Place is empty when something else keeps other databases out.
type Source struct {
	Table string `json:"table"`
	Place string `json:"place"`
}

func (s Source) String() string {
	if s.Place == "" {
		return s.Table
	}
	return s.Table + " in " + s.Place
}

// is counts a place only when both have one.
func (s Source) is(other Source) bool {
	return s.Table == other.Table && (s.Place == "" || other.Place == "" || strings.EqualFold(s.Place, other.Place))
}

// Admit refuses a source table unless it is the first to be led into a table, or the script keeps their keys apart.
func (s *Session) Admit(ctx context.Context, table string, source Source, script collapse.Script) error {
	t, err := s.table(ctx, table, time.Time{})
	if err != nil {
		return err
	}
	marks := t.Marks(script)
	if marks.Origin {
		return nil
	}
	if marks.Table {
		marks.Constants += "@" + source.Table
	}
	// A table that is created anew under the same name is free again.
	var id string
	if err := s.db.QueryRow(ctx, "SELECT toString(any(uuid)) FROM system.tables WHERE database = currentDatabase() AND name = ?", table).Scan(&id); err != nil {
		return err
	}
	first, err := coredb.Notes[Source]{Domain: table, Kind: "source table"}.Fix(ctx, s.db, id+marks.Constants, source)
	if err != nil || first.is(source) {
		return err
	}
	return fmt.Errorf("the table %s has the rows of %s, and is sent those of %s: %w", table, first, source, ErrSecondSource)
}

// Admit is Session.Admit.
func (w *Writer) Admit(ctx context.Context, table string, source Source, script collapse.Script) error {
	return w.retry(ctx, func(s *Session) error { return s.Admit(ctx, table, source, script) })
}
