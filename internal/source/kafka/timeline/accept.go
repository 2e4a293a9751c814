package timeline

import (
	"context"
	"errors"
	"slices"
	"strconv"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/apdex-stream/apdex-stream/internal/source/debezium"
	"github.com/apdex-stream/apdex-stream/internal/source/kafka"
	"github.com/apdex-stream/apdex-stream/internal/store/clickhouse"
)

// ErrNoBreak means that the topics show neither a restore nor another database.
var ErrNoBreak = errors.New("the topics show no restore and no other database")

// Accept begins a new epoch at each break in the topics, and returns the latest. With force, one
// begins at their end if they show none.
func (f Feed) Accept(ctx context.Context, force, allowEmpty bool) (uint16, error) {
	old, err := f.History(ctx)
	if err != nil {
		return 0, err
	}
	now, _, err := f.Source.Offsets(ctx)
	if err != nil {
		return 0, err
	}
	h, err := f.withBreaks(ctx, old, now)
	if err == nil && len(h) == len(old) {
		if !force {
			return 0, ErrNoBreak
		}
		h, err = old.with(Epoch{Start: ends(now), Began: time.Now()})
	}
	if err != nil {
		return 0, err
	}
	return h.Latest(), f.begin(ctx, h, len(old), allowEmpty)
}

// begin stores the epochs from the given index on. The loss comes first, so that none is without it.
func (f Feed) begin(ctx context.Context, h History, from int, allowEmpty bool) error {
	err := f.lose(ctx, h, loss{
		Kind: kindRestore, Cause: "the database was restored or replaced, and the rows that this took away are still stored",
		Noticed: h[len(h)-1].Start, AllowEmpty: allowEmpty,
	})
	if err != nil {
		return err
	}
	return f.save(ctx, h[from:])
}

// withBreaks adds an epoch for each break in the latest era.
func (f Feed) withBreaks(ctx context.Context, known History, now extent) (History, error) {
	for h := known; ; {
		epoch, found, err := f.firstBreak(ctx, h, now)
		if err != nil || !found || len(h) > len(known) && same(epoch.Start, h[len(h)-1].Start) {
			return h, err
		}
		if h, err = h.with(epoch); err != nil {
			return nil, err
		}
	}
}

func (f Feed) firstBreak(ctx context.Context, h History, now extent) (_ Epoch, found bool, _ error) {
	rewind, other, err := f.evidence(ctx, h, now)
	current := func(e *debezium.Event) bool { return !e.OwnEpoch && e.Position.Epoch >= h.era() }
	switch {
	case err != nil:
		return Epoch{}, false, err
	case other != nil:
		epoch, _, err := f.stretch(ctx, h, now, func(_ *kgo.Record, e *debezium.Event) bool { return current(e) && e.Place == *other })
		return epoch, true, err
	case rewind != nil:
		epoch, before, err := f.stretch(ctx, h, now, func(_ *kgo.Record, e *debezium.Event) bool { return current(e) && rewind.Follows(e) })
		epoch.Restored = before
		return epoch, true, err
	}
	return Epoch{}, false, nil
}

// evidence returns the earliest rewind in the latest era, and a place that the stored rows are not from.
func (f Feed) evidence(ctx context.Context, h History, now extent) (rewind *debezium.Rewind, other *debezium.Place, _ error) {
	w, err := f.watch(ctx, h)
	if err != nil {
		return nil, nil, err
	}
	stops, err := all(ctx, f, f.rewinds())
	if err != nil {
		return nil, nil, err
	}
	places, err := all(ctx, f, f.PlaceNotes())
	if err != nil {
		return nil, nil, err
	}
	rewind = stops[strconv.Itoa(int(h.era()))]
	err = f.scan(ctx, h, now, func(r *kgo.Record, e *debezium.Event) {
		s := w.of(kafka.PartitionOf(r))
		if found := w.check(s, e); found != nil && (rewind == nil || found.At.Before(rewind.At)) {
			rewind = found
		}
		if other == nil && !e.OwnEpoch && len(f.Places) < 2 && e.Position.Epoch >= h.era() && places[debezium.PlaceName(e.Position.Epoch, e.Table)].Differs(e.Place) {
			other = new(e.Place)
		}
	})
	return rewind, other, err
}

// adopt finds the stretch that an epoch in the pipeline file stands for.
func (f Feed) adopt(ctx context.Context, old History) error {
	now, _, err := f.Source.Offsets(ctx)
	if err != nil {
		return err
	}
	read, err := f.read(ctx, now)
	if err != nil {
		return err
	}
	followed, err := all(ctx, f, f.partitions())
	if err != nil {
		return err
	}
	h, err := f.withBreaks(ctx, old, now)
	if err != nil {
		return err
	}
	if len(old)+len(followed) == 0 {
		return f.inherit(ctx, h, now, read)
	}
	// It has just been raised, which is done once the events from before are stored.
	if len(h) == len(old) {
		if h, err = old.with(Epoch{Start: read, Began: time.Now()}); err != nil {
			return err
		}
	}
	h[len(h)-1].Number = max(h.Latest(), f.FileEpoch)
	return f.begin(ctx, h, len(old), false)
}

// inherit serves a file whose epoch was set before the store kept any. breaks are those in the topics.
func (f Feed) inherit(ctx context.Context, breaks History, now extent, read Line) error {
	passed := func(e Epoch) (some, all bool) {
		all = true
		for p, o := range now {
			start, next := e.Start.at(p, o.TopicID), read.at(p, o.TopicID)
			some, all = some || next > start, all && next >= start
		}
		return some, all
	}
	if len(breaks) == 0 {
		epoch, found, err := f.lastSnapshot(ctx, now)
		if err != nil {
			return err
		}
		if _, all := passed(epoch); !found || !all {
			return f.save(ctx, History{{Number: f.FileEpoch}})
		}
		breaks = History{epoch}
	}
	h := slices.Insert(breaks, 0, Epoch{})
	for i := range h {
		h[i].Number = uint16(max(0, int(f.FileEpoch)-len(breaks)) + i)
	}
	last := &h[len(h)-1]
	if some, _ := passed(*last); some && last.Number == f.FileEpoch {
		return f.save(ctx, h)
	}
	// Nothing after the last break is stored. It may be the one that the file means, or a later one.
	last.Number = max(last.Number, f.FileEpoch+1)
	return f.begin(ctx, h, 0, false)
}

// lastSnapshot returns the stretch from PostgreSQL's latest snapshot on, if changes precede it. An epoch
// is also raised to put such a snapshot above them.
func (f Feed) lastSnapshot(ctx context.Context, now extent) (_ Epoch, found bool, _ error) {
	var (
		last        snapshot
		firstChange time.Time
	)
	err := f.scan(ctx, nil, now, func(r *kgo.Record, e *debezium.Event) {
		switch {
		case !e.PostgreSQL:
		case !e.Position.Snapshot:
			if firstChange.IsZero() || r.Timestamp.Before(firstChange) {
				firstChange = r.Timestamp
			}
		case e.Position.Run > last.position.Run, e.Position.Run == last.position.Run && r.Timestamp.Before(last.began):
			last = snapshot{position: e.Position, reached: e.Reached, began: r.Timestamp}
		}
	})
	if err != nil || firstChange.IsZero() || firstChange.After(last.began) {
		return Epoch{}, false, err
	}
	epoch, _, err := f.stretch(ctx, nil, now, last.within)
	return epoch, true, err
}

// read returns how far the store has the topics, even if the group has been reset since.
func (f Feed) read(ctx context.Context, now extent) (Line, error) {
	var copies map[kafka.Partition]kafka.Stored
	err := f.Store(ctx, func(ctx context.Context, db *clickhouse.DB) (err error) {
		copies, err = kafka.RecallOffsets(ctx, db, f.Source.Group)
		return err
	})
	return lineOf(now, func(p kafka.Partition, o kafka.Offsets) int64 {
		if copied := copies[p]; !kafka.OtherTopic(copied.TopicID, o.TopicID) && copied.Next <= o.End {
			return max(o.Next, copied.Next)
		}
		return o.Next
	}), err
}
