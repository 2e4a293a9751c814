package timeline

import (
	"context"
	"errors"
	"fmt"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/apdex-stream/apdex-stream/internal/source/debezium"
	"github.com/apdex-stream/apdex-stream/internal/source/kafka"
)

// avroRun is how many binary messages in a row show a converter, rather than a stray message.
const avroRun = 10

// Read stamps the records with their epochs, and stops at a restore or a stretch of Avro.
func (f *Follower) Read(ctx context.Context, p kafka.Partition, records []*kgo.Record) error {
	f.mu.Lock()
	defer f.mu.Unlock()
	r := reading{Follower: f, partition: p, seen: f.watch.of(p), losses: map[string]loss{}}
	defer f.watch.merge(r.seen)
	f.unsaved[p.String()] = r.seen

	err := r.all(records)
	if rewind, restored := errors.AsType[*debezium.Rewind](err); restored {
		return f.stop(ctx, rewind)
	}
	if err != nil {
		return err
	}
	if f.avro[p] > 0 && !r.seen.Readable {
		return r.avroError()
	}
	for _, l := range r.losses {
		if err := f.feed.lose(ctx, f.history, l); err != nil {
			return err
		}
	}
	// A stray message is a dead letter only once its batch is stored, so it must not be passed over yet.
	for _, l := range r.losses {
		if f.skips || l.Kind != kindUnreadable {
			r.seen.Reported = max(r.seen.Reported, l.Cut.Offset)
		}
	}
	return nil
}

// reading is a Follower's work on consecutive records of one partition.
type reading struct {
	*Follower
	partition kafka.Partition
	seen      *seen
	skimmer   debezium.Skimmer
	// losses has the last of each kind.
	losses map[string]loss
}

// all takes only the first and the last of the records that carry on from each other.
func (r *reading) all(records []*kgo.Record) error {
	var taken, skimmed *kgo.Record
	for _, record := range records {
		if len(record.Value) == 0 || record.Attrs.IsControl() {
			continue
		}
		if r.skimmer.Follows(record.Value) {
			record.Context, skimmed = taken.Context, record
			continue
		}
		if skimmed != nil {
			if err := r.take(skimmed); err != nil {
				return err
			}
		}
		if err := r.take(record); err != nil {
			return err
		}
		taken, skimmed = record, nil
	}
	if skimmed == nil {
		return nil
	}
	return r.take(skimmed)
}

func (r *reading) take(record *kgo.Record) error {
	r.skimmer.Forget()
	e, err := r.stamper.Locate(r.decoder, record, r.seen.TopicID)
	if err != nil {
		return r.unreadable(record, err)
	}
	if e.Op == 0 || !r.feed.Places.Have(e.Place) {
		return nil
	}
	r.avro[r.partition], r.seen.Readable, r.seen.PostgreSQL = 0, true, e.PostgreSQL
	repeats := r.watch.repeats(r.seen, &e)
	if rewind := r.watch.check(r.seen, &e); rewind != nil {
		return rewind
	}
	if r.floors.Supersede(&e) {
		record.Value = nil
		return nil
	}
	switch {
	case repeats && len(r.feed.Places) < 2 && r.feed.Table(e.Table) != "":
		cause := fmt.Sprintf("the connector has taken a new snapshot of %s, and may have missed deletes before it", e.Table)
		r.note(record, loss{Kind: kindSnapshot, Cause: cause, Noticed: Line{}, From: e.Reached})
	case e.Op == 't' && r.feed.Table(e.Table) != "":
		r.note(record, loss{Kind: kindTruncate, Cause: fmt.Sprintf("the source table %s was truncated, and its stored rows are still there", e.Table)})
	case e.OwnEpoch && r.seen.OwnEpoch == nil:
		r.seen.OwnEpoch = new(e.Position.Epoch)
	case e.OwnEpoch && e.Position.Epoch > *r.seen.OwnEpoch:
		r.seen.OwnEpoch = new(e.Position.Epoch)
		r.note(record, loss{Kind: kindRestore, Cause: "the database was restored, and the rows that this took away are still stored"})
	}
	if (e.OwnEpoch || e.Position.Epoch == r.Epoch()) && r.watch.atTop(r.seen, &e) {
		r.skimmer.Learn(record.Value, &e)
	}
	return nil
}

// unreadable takes note of the messages that no replay can mend. The rest are only dead letters.
func (r *reading) unreadable(record *kgo.Record, err error) error {
	if errors.Is(err, debezium.ErrTooLarge) {
		r.note(record, loss{Kind: kindTooLarge, Cause: fmt.Sprintf("%s has a message over the size limit, and its change is lost", r.partition)})
	}
	if !errors.Is(err, debezium.ErrAvro) {
		return nil
	}
	r.note(record, loss{Kind: kindUnreadable, Cause: fmt.Sprintf("%s has messages that are not JSON, and their changes are lost", r.partition)})
	if r.skips || record.Offset < r.seen.Reported {
		record.Value = nil
		return nil
	}
	if r.avro[r.partition]++; r.avro[r.partition] >= avroRun {
		return r.avroError()
	}
	return nil
}

func (r *reading) note(record *kgo.Record, l loss) {
	if record.Offset >= r.seen.Reported {
		l.Cut = &cut{r.partition, record.Offset + 1}
		r.losses[l.Kind] = l
	}
}

func (r *reading) avroError() error {
	return &kafka.FatalError{
		Err: fmt.Errorf("read %s: %w", r.partition, debezium.ErrAvro),
		Fix: "then run once with on_gap: skip to pass these messages, and have the connector take a new snapshot",
	}
}
