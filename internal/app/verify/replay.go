package verify

import (
	"context"
	"errors"
	"maps"
	"slices"

	"github.com/apdex-stream/apdex-stream/internal/host"
	"github.com/apdex-stream/apdex-stream/internal/source"
	"github.com/apdex-stream/apdex-stream/internal/source/debezium"
	"github.com/apdex-stream/apdex-stream/internal/store/clickhouse"
)

// replay is what past events say of one table. The log entries at its positions give way to its rows, so
// a position that several events share may count only if the source still holds all of them.
type replay struct {
	// Replayed and Positions name its scratch tables. Positions up to Horizon do not count.
	arguments
	// pending are the positions of changes that are not saved yet.
	pending   []string
	snapshots map[string]bool
}

// note takes an event's positions. first says that its stream has lost the events before it.
func (p *replay) note(event debezium.Event, first bool) {
	at := event.Position
	if at.Snapshot {
		p.snapshots[string(at.Version(1))] = true
		return
	}
	// The halves of a key change differ in nothing but their signs.
	if event.Before != nil {
		p.pending = append(p.pending, string(at.Version(-1)))
	}
	if event.After != nil {
		p.pending = append(p.pending, string(at.Version(1)))
	}
	// PostgreSQL, which has no place in the transaction, gives the rows of a COPY one LSN.
	if first && at.Seq.IsZero() {
		p.Horizon = max(p.Horizon, string(at.Version(1)))
	}
}

// FromEvents stores what the pipeline makes of the source's past events now, in place of what it made of
// them before. Log entries are matched to events by position, so a row is removed only on the evidence
// of the very event that it came from, however little of the past the source still holds.
func (j Job) FromEvents(ctx context.Context, past host.Replayer, o Options) (Report, error) {
	o.Repair, o.Rebuild = true, true
	return j.do(ctx, "topics", o, func(r *run) (source.Wait, error) {
		replays := map[*table]*replay{}
		for _, t := range r.tables {
			a := arguments{Replayed: r.scratchName(), Positions: r.scratchName()}
			replays[t], t.ShieldAll = &replay{arguments: a, snapshots: map[string]bool{}}, true
			if err := errors.Join(t.store.CreateScratch(ctx, a.Replayed), t.exec(ctx, "create_positions", a)); err != nil {
				return nil, err
			}
		}
		read, begun := 0, map[string]bool{"": true}
		whole, compacted, err := past.Replay(ctx, r.DB, func(events host.Replayed) error {
			read += len(events.Events)
			r.progress("read %d events of about %d", read, events.Total)
			return r.replay(ctx, events, replays, begun)
		})
		if err != nil {
			return nil, err
		}
		for _, t := range r.tables {
			p := replays[t]
			if t.read > 0 && t.accepted == 0 {
				t.hold = "the pipeline now drops every row of " + t.sourceName()
			}
			// Compaction takes the snapshot's event of a deleted row, which keep_history still has.
			if whole && (!compacted || t.KeepAge == 0) {
				p.pending = slices.Collect(maps.Keys(p.snapshots))
			}
			if err := errors.Join(r.savePositions(ctx, p), t.exec(ctx, "newest", p.arguments)); err != nil {
				return nil, err
			}
		}
		return nil, nil
	})
}

// replay takes in some events. begun holds the cut streams whose first event has been seen.
func (r *run) replay(ctx context.Context, past host.Replayed, into map[*table]*replay, begun map[string]bool) error {
	mapped, err := r.Map(ctx, past.Messages)
	if err != nil {
		return err
	}
	rejected := map[string]bool{}
	for _, failure := range mapped.Rejected {
		rejected[string(failure.Event)] = true
	}
	for _, event := range past.Events {
		if t := r.tableOf(event.Table); t != nil && event.Op != 0 && !rejected[string(event.Raw)] {
			t.read++
			into[t].note(event.Event, !begun[event.Cut])
			begun[event.Cut] = true
		}
	}
	for _, t := range r.tables {
		if err := errors.Join(t.take(ctx, into[t].Replayed, mapped), r.savePositions(ctx, into[t])); err != nil {
			return err
		}
		mapped.Rejected = nil // A rejected event may name no table, so all are counted with the first.
	}
	return nil
}

func (r *run) savePositions(ctx context.Context, p *replay) error {
	if len(p.pending) == 0 {
		return nil
	}
	batch, err := r.DB.PrepareBatch(ctx, "INSERT INTO "+clickhouse.Quote(p.Positions))
	if err != nil {
		return err
	}
	defer func() { _ = batch.Close() }()
	if err := batch.Column(0).Append(p.pending); err != nil {
		return err
	}
	p.pending = nil
	return batch.Send()
}

// Import stores the snapshot events that read passes to its argument as rows of the first route, at
// the lowest version. It leaves alone every key that is stored or logged: the stream knows better. The
// report counts the imported rows as missing. Without Options.Repair nothing is stored.
func (j Job) Import(ctx context.Context, o Options, read func(visit func(events [][]byte) error) error) (Report, error) {
	j.Routes, o.Rebuild = j.Routes[:1], true
	return j.do(ctx, "classic table", o, func(r *run) (source.Wait, error) {
		t := r.tables[0]
		r.importing, t.ShieldAll = true, true
		err := read(func(events [][]byte) error {
			t.read += uint64(len(events))
			r.progress("read %d rows", t.read)
			return r.expect(ctx, t, host.Messages(events))
		})
		if err != nil {
			return nil, err
		}
		return nil, t.allRejected()
	})
}
