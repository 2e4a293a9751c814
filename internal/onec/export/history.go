package export

import (
	"context"
	_ "embed"
	"fmt"
	"maps"
	"slices"

	"github.com/google/uuid"

	"github.com/apdex-stream/apdex-stream/internal/store/clickhouse"
)

// Every file repeats its operations' names and targets. The catalog's history should have only the
// changes, and which sightings those are depends on files that may come later. So all sightings are kept
// in a table of their own, and the changes are worked out from it whenever a file brings news.

//go:embed sql/turns.sql
var turnsSQL string

// sighting is what one file says of one operation.
type sighting struct {
	ID uuid.UUID
	// SeenMS is when the file's last row was written, and SinceMS when the operation's first in it started.
	SeenMS  int64
	SinceMS int64
	operation
}

// history has the sightings that are yet to be stored.
type history struct {
	domain  string
	unsaved []sighting
	// latest is each operation's newest sighting, once its changes have been sent. news are the
	// operations that have had a sighting which differs from that, or precedes it.
	latest map[uuid.UUID]sighting
	news   map[uuid.UUID]bool
}

func newHistory(domain string) *history {
	return &history{domain: domain, latest: map[uuid.UUID]sighting{}, news: map[uuid.UUID]bool{}}
}

func (h *history) add(s sighting) {
	h.unsaved = append(h.unsaved, s)
	if last, known := h.latest[s.ID]; known && s.operation == last.operation && s.SeenMS >= last.SeenMS {
		h.latest[s.ID] = s
	} else {
		h.news[s.ID] = true
	}
}

// save stores the sightings, and returns all changes of the operations that have news. It is safe to repeat.
func (h *history) save(ctx context.Context, db *clickhouse.DB) (changes []sighting, _ error) {
	err := clickhouse.Insert(ctx, db, "export_operations (domain, operation_id, seen_ms, digest, since_ms, name, title, target_ms, priority, per_unit)", h.unsaved,
		func(s sighting) []any {
			return []any{h.domain, s.ID, s.SeenMS, s.digest(), s.SinceMS, s.Name, s.Title, s.TargetMS, s.Priority, s.PerUnit}
		})
	if err != nil {
		return nil, err
	}
	for ids := range slices.Chunk(slices.Collect(maps.Keys(h.news)), 2000) {
		some, err := h.turns(ctx, db, ids)
		if err != nil {
			return nil, fmt.Errorf("read export_operations: %w", err)
		}
		changes = append(changes, some...)
	}
	h.unsaved, h.news = nil, map[uuid.UUID]bool{}
	return changes, nil
}

func (h *history) turns(ctx context.Context, db *clickhouse.DB, ids []uuid.UUID) (changes []sighting, _ error) {
	texts := make([]string, len(ids))
	for i, id := range ids {
		texts[i] = id.String()
	}
	var (
		s       sighting
		changed bool
	)
	err := db.Each(ctx, turnsSQL, []any{&s.ID, &s.SeenMS, &s.SinceMS, &s.Name, &s.Title, &s.TargetMS, &s.Priority, &s.PerUnit, &changed}, func() {
		h.latest[s.ID] = s
		if changed {
			changes = append(changes, s)
		}
	}, h.domain, texts)
	return changes, err
}
