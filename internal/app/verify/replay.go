package verify

import (
	"context"
	"errors"
	"maps"
	"slices"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/apdex-stream/apdex-stream/internal/source/debezium"
	"github.com/apdex-stream/apdex-stream/internal/source/kafka"
	"github.com/apdex-stream/apdex-stream/internal/store/clickhouse"
)

// replay is what the topics say of one table. The log entries at its positions give way to its rows, so
// a position that several events share may count only if the topics still hold all of them.
type replay struct {
	// Replayed and Positions name its scratch tables. Positions up to Horizon do not count.
	arguments
	// pending are the positions of changes that are not saved yet.
	pending   []string
	snapshots map[string]bool
}

// note takes an event's positions. first says that its partition has lost the records before it.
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

// FromTopics stores what the pipeline makes of the topics' events now, in place of what it made of them
// before. Log entries are matched to events by position, so a row is removed only on the evidence of
// the very event that it came from, however little of the past the topics still hold.
func (j Job) FromTopics(ctx context.Context, topics Topics, o Options) (Report, error) {
	o.Repair, o.Rebuild = true, true
	return j.do(ctx, "topics", o, func(r *run) (lagCheck, error) {
		replays := map[*table]*replay{}
		for _, t := range r.tables {
			a := arguments{Replayed: r.scratchName(), Positions: r.scratchName()}
			replays[t], t.ShieldAll = &replay{arguments: a, snapshots: map[string]bool{}}, true
			if err := t.store.CreateScratch(ctx, a.Replayed); err != nil {
				return nil, err
			}
			if err := t.exec(ctx, "create_positions", a); err != nil {
				return nil, err
			}
		}
		if err := r.replay(ctx, topics, replays); err != nil {
			return nil, err
		}
		for _, t := range r.tables {
			if err := t.exec(ctx, "newest", replays[t].arguments); err != nil {
				return nil, err
			}
		}
		return nil, nil
	})
}

func (r *run) replay(ctx context.Context, topics Topics, into map[*table]*replay) error {
	offsets, _, err := topics.Source.Offsets(ctx)
	if err != nil {
		return err
	}
	cut := map[kafka.Partition]bool{}
	var total, read int64
	for p, o := range offsets {
		if total += o.End - o.Start; o.Start > 0 {
			cut[p] = true
		}
	}
	whole := len(cut) == 0
	if len(offsets) == 0 {
		return errors.New("the brokers have none of the pipeline's topics")
	}
	decoder, stamper := debezium.NewDecoder(debezium.Options{UpdatesWithoutBefore: true}), topics.History.Stamper(topics.FileEpoch)
	ends := map[kafka.Partition]int64{}
	err = topics.Source.Scan(ctx, offsets, func(records []*kgo.Record) error {
		events := make([]debezium.Event, len(records))
		for i, record := range records {
			if event, err := decoder.Decode(record.Value); err == nil {
				stamper.Stamp(record, offsets[kafka.PartitionOf(record)].TopicID, &event)
				events[i] = event
			} else {
				_, _ = stamper.Locate(decoder, record, offsets[kafka.PartitionOf(record)].TopicID) // a step may yet make it readable
			}
			if topics.Floors.Supersede(&events[i]) {
				record.Value, events[i] = nil, debezium.Event{}
			}
		}
		mapped, err := r.Mapper.Records(ctx, records)
		if err != nil {
			return err
		}
		rejected := map[string]bool{}
		for _, failure := range mapped.Rejected {
			rejected[string(failure.Event)] = true
		}
		for i, record := range records {
			partition, event := kafka.PartitionOf(record), events[i]
			ends[partition] = record.Offset + 1
			if t := r.tableOf(event.Table); t != nil && event.Op != 0 && !rejected[string(record.Value)] {
				t.read++
				into[t].note(event, cut[partition])
				delete(cut, partition)
			}
		}
		for i, t := range r.tables {
			if i > 0 { // A rejected event may name no table, so all are counted with the first.
				mapped.Rejected = nil
			}
			p := into[t]
			if err := t.take(ctx, p.Replayed, mapped); err != nil {
				return err
			}
			if err := r.savePositions(ctx, p.Positions, p.pending); err != nil {
				return err
			}
			p.pending = p.pending[:0]
		}
		read += int64(len(records))
		r.progress("read %d records of about %d", read, total)
		return nil
	})
	if err != nil {
		return err
	}
	// Compaction leaves gaps. It takes the snapshot's event of a deleted row, which keep_history still has.
	gaps := -read
	for _, end := range ends {
		gaps += end
	}
	for _, t := range r.tables {
		if t.read > 0 && t.accepted == 0 {
			t.hold = "the pipeline now drops every row of " + t.Source.Table
		}
		if whole && (gaps == 0 || t.KeepAge == 0) {
			if err := r.savePositions(ctx, into[t].Positions, slices.Collect(maps.Keys(into[t].snapshots))); err != nil {
				return err
			}
		}
	}
	return nil
}

func (r *run) savePositions(ctx context.Context, table string, positions []string) error {
	if len(positions) == 0 {
		return nil
	}
	batch, err := r.DB.PrepareBatch(ctx, "INSERT INTO "+clickhouse.Quote(table))
	if err != nil {
		return err
	}
	defer func() { _ = batch.Close() }()
	if err := batch.Column(0).Append(positions); err != nil {
		return err
	}
	return batch.Send()
}
