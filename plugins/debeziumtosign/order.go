package debeziumtosign

// An ordered input watches for breaks itself, since it knows the place of its events. For any other, this
// is done here, by how far the source's log is known to have come.

import (
	"context"
	"fmt"
	"maps"
	"sync"
	"time"

	"github.com/apdex-stream/apdex-stream/internal/host"
	"github.com/apdex-stream/apdex-stream/internal/source/debezium"
	"github.com/apdex-stream/apdex-stream/internal/store/clickhouse"
	"github.com/apdex-stream/apdex-stream/internal/store/coredb"
)

// waters has the high water of each table, and under no table that of each database.
type waters struct {
	mu      sync.Mutex
	known   map[origin]*debezium.HighWater
	unsaved map[origin]bool
	// timer is set while a save is due.
	timer *time.Timer
	// saving keeps an older save from landing after a newer one.
	saving sync.Mutex
}

func (o origin) String() string { return fmt.Sprintf("%d %s %s", o.epoch, o.place, o.table) }

// waterNotes reports false where a run is not the source's next: in a test, a preview or a replay.
func (g *guard) waterNotes() (coredb.Notes[debezium.HighWater], bool) {
	scope, ok := g.scope()
	return coredb.Notes[debezium.HighWater]{Domain: scope.Domain, Kind: "high water"}, ok && !g.pipeline.Upkeep
}

// checkOrder refuses an event that older ones would outrank.
func (g *guard) checkOrder(o origin, e *debezium.Event) error {
	w := &g.waters
	w.mu.Lock()
	defer w.mu.Unlock()
	whole := origin{epoch: o.epoch, place: o.place}
	if w.known[o] == nil {
		if err := g.recall(o, whole); err != nil {
			return fmt.Errorf("%w: %w", host.ErrStop, err)
		}
	}
	if rewind := w.known[whole].Check(e, false); rewind != nil {
		return fmt.Errorf("%w: %w; %s", host.ErrStop, rewind, acceptAdvice(o, false))
	}
	if w.known[o].Outranks(e) {
		return fmt.Errorf("%w: this is a new snapshot of %s, and on PostgreSQL the changes before it would outrank its rows; %s",
			host.ErrStop, o.table, acceptAdvice(o, false))
	}
	for _, of := range []origin{o, whole} {
		before := *w.known[of]
		if w.known[of].Observe(e); *w.known[of] != before {
			w.unsaved[of] = true
		}
	}
	if w.timer == nil && len(w.unsaved) > 0 {
		w.timer = time.AfterFunc(time.Second, func() { _ = g.saveWaters(g.life) }) // The next event or the stop tries again.
	}
	return nil
}

func (g *guard) recall(origins ...origin) error {
	var stored map[string]debezium.HighWater
	if notes, kept := g.waterNotes(); kept {
		err := g.store(func(ctx context.Context, db *clickhouse.DB) (err error) {
			stored, err = notes.All(ctx, db)
			return err
		})
		if err != nil {
			return err
		}
	}
	for _, o := range origins {
		if g.waters.known[o] == nil {
			g.waters.known[o] = new(stored[o.String()])
		}
	}
	return nil
}

func (g *guard) saveWaters(ctx context.Context) error {
	w := &g.waters
	w.saving.Lock()
	defer w.saving.Unlock()
	w.mu.Lock()
	all := map[string]debezium.HighWater{}
	for o := range w.unsaved {
		all[o.String()] = *w.known[o]
	}
	w.timer = nil
	w.mu.Unlock()
	notes, kept := g.waterNotes()
	if !kept || len(all) == 0 {
		return nil
	}
	if err := g.conn.Do(ctx, func(ctx context.Context, db *clickhouse.DB) error { return notes.Put(ctx, db, all) }); err != nil {
		return err
	}
	w.mu.Lock()
	defer w.mu.Unlock()
	maps.DeleteFunc(w.unsaved, func(o origin, _ bool) bool { return *w.known[o] == all[o.String()] })
	return nil
}
