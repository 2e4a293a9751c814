package verify

import (
	"context"
	"strings"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/apdex-stream/apdex-stream/internal/clickhouse"
	"github.com/apdex-stream/apdex-stream/internal/collapse"
	"github.com/apdex-stream/apdex-stream/internal/debezium"
)

// logMargin keeps a check away from the end of the log that is expiring, and allows for a source
// whose clock is wrong.
const logMargin = 24 * time.Hour

// AgainstLog compares the tables with their own logs: each logged key must be stored as its newest
// change says. It cannot find a change that never arrived. topics is nil for any other input.
func (j Job) AgainstLog(ctx context.Context, topics *Topics, o Options) (Report, error) {
	return j.do(ctx, "log", o, func(r *run) (lagCheck, error) {
		for _, t := range r.tables {
			if err := t.exec(ctx, "newest", arguments{}); err != nil {
				return nil, err
			}
			if err := t.shieldUnlogged(ctx); err != nil {
				return nil, err
			}
		}
		return r.settling(topics), nil
	})
}

// shieldUnlogged protects the rows whose entries may have expired. A row that was recorded after the
// oldest entry arrived must have arrived later still, so without an entry it is extra.
func (t *table) shieldUnlogged(ctx context.Context) error {
	var (
		entries uint64
		oldest  time.Time
	)
	if err := t.row(ctx, "first_arrival", arguments{}, &entries, &oldest); err != nil {
		return err
	}
	if t.ShieldAll = entries == 0 || t.AgeColumn == ""; t.ShieldAll {
		return nil
	}
	t.ShieldBefore, t.ShieldAfter = oldest, t.run.began.Add(logMargin)
	if expiring := t.run.began.Add(logMargin - collapse.LogRetention); expiring.After(oldest) {
		t.ShieldBefore = expiring
	}
	return nil
}

// settling passes when the batches that were between their two steps at its first check are stored.
// With no running pipeline none is, and a batch that one left half done is a real difference.
func (r *run) settling(topics *Topics) lagCheck {
	if topics != nil {
		consumed := topics.consumed()
		return func(ctx context.Context) (lag, error) {
			behind, err := consumed(ctx)
			if behind.stuck {
				return lag{}, err
			}
			return behind, err
		}
	}
	const longestSettle = 2 * time.Second
	since := time.Now()
	return func(context.Context) (lag, error) {
		if time.Since(since) < min(longestSettle, r.Wait) {
			return lag{reason: "a batch may be half stored"}, nil
		}
		return lag{}, nil
	}
}

// FromTopics stores what the pipeline makes of the topics' events now, in place of what it made of them
// before. Log entries are matched to events by position, so a row is removed only on the evidence of
// the very event that it came from, however little of the past the topics still hold.
func (j Job) FromTopics(ctx context.Context, topics Topics, o Options) (Report, error) {
	o.Repair, o.Rebuild = true, true
	return j.do(ctx, "topics", o, func(r *run) (lagCheck, error) {
		replays := map[*table]arguments{}
		for _, t := range r.tables {
			a := arguments{Replayed: r.scratchName(), Positions: r.scratchName()}
			replays[t], t.ShieldAll = a, true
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
			if err := t.exec(ctx, "newest", replays[t]); err != nil {
				return nil, err
			}
		}
		return nil, nil
	})
}

func (r *run) replay(ctx context.Context, topics Topics, into map[*table]arguments) error {
	offsets, _, err := topics.Source.Offsets(ctx)
	if err != nil {
		return err
	}
	// All rows of a snapshot have one position, which speaks for them only if none has expired.
	whole := true
	var total, read int64
	for _, o := range offsets {
		whole, total = whole && o.Start == 0, total+o.End-o.Start
	}
	decoder := debezium.NewDecoder(debezium.Options{Epoch: topics.Epoch, UpdatesWithoutBefore: true})
	err = topics.Source.Scan(ctx, time.Time{}, func(records []*kgo.Record) error {
		mapped, err := r.Mapper.Records(ctx, records)
		if err != nil {
			return err
		}
		rejected := map[string]bool{}
		for _, failure := range mapped.Rejected {
			rejected[string(failure.Event)] = true
		}
		positions := map[*table][]string{}
		for _, record := range records {
			event, err := decoder.Decode(record.Value)
			if t := r.tableOf(event.Table); t != nil && err == nil && event.Op != 0 && !rejected[string(record.Value)] && (whole || !event.Position.Snapshot) {
				t.read++
				positions[t] = append(positions[t], strings.TrimSuffix(string(event.Position.Version(1)), "1"))
			}
		}
		for i, t := range r.tables {
			if i > 0 { // A rejected event may name no table, so all are counted with the first.
				mapped.Rejected = nil
			}
			if err := t.take(ctx, into[t].Replayed, mapped); err != nil {
				return err
			}
			if err := r.savePositions(ctx, into[t].Positions, positions[t]); err != nil {
				return err
			}
		}
		read += int64(len(records))
		r.progress("read %d records of about %d", read, total)
		return nil
	})
	for _, t := range r.tables {
		if t.read > 0 && t.accepted == 0 {
			t.hold = "the pipeline now drops every row of " + t.Source.Table
		}
	}
	return err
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
