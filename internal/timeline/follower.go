package timeline

import (
	"context"
	"errors"
	"fmt"
	"strconv"
	"sync"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/apdex-stream/apdex-stream/internal/clickhouse"
	"github.com/apdex-stream/apdex-stream/internal/coredb"
	"github.com/apdex-stream/apdex-stream/internal/debezium"
	"github.com/apdex-stream/apdex-stream/internal/doubt"
	"github.com/apdex-stream/apdex-stream/internal/kafka"
)

const (
	// primer is how many records are read again of a partition whose past is unknown, to find its high
	// water. A tombstone or a transaction's marker may come last.
	primer = 4
	// avroRun is how many binary messages in a row show a converter, rather than a stray message.
	avroRun = 10

	// AcceptAdvice is the command that goes on after a break.
	AcceptAdvice = "`apdex-stream accept-restore` with this pipeline's file, and have the connector take a new snapshot: " +
		"the stored rows that it lacks are then removed"
)

// Follower is the kafka.Follower of a pipeline that stores Debezium's events. It goes by one History.
type Follower struct {
	feed    Feed
	history History
	floors  Floors
	// skips goes on past a stretch of Avro.
	skips bool

	mu      sync.Mutex
	decoder *debezium.Decoder
	stamper *Stamper
	watch   *watch
	unsaved map[string]*seen
	// avro counts the binary messages at the end of what was read of each partition.
	avro map[kafka.Partition]int
}

// Follow returns a follower by the domain's present history.
func (f Feed) Follow(ctx context.Context, skipGaps bool) (*Follower, error) {
	h, err := f.History(ctx)
	if err != nil {
		return nil, err
	}
	floors, err := f.Floors(ctx)
	if err != nil {
		return nil, err
	}
	w, err := f.watch(ctx, h)
	return &Follower{
		feed: f, history: h, floors: floors, skips: skipGaps, decoder: debezium.NewDecoder(debezium.Options{}), stamper: h.Stamper(f.FileEpoch),
		watch: w, unsaved: map[string]*seen{}, avro: map[kafka.Partition]int{},
	}, err
}

// Epoch implements kafka.Follower.
func (f *Follower) Epoch() uint16 { return f.history.Latest() }

// Begin goes back to the start of each epoch that is new to the group, which may have read past it.
func (f *Follower) Begin(ctx context.Context, p kafka.Partition, topicID string, next int64, epoch uint16) (int64, error) {
	// Another member may have had the partition until now.
	stored, err := f.feed.watch(ctx, f.history)
	if err != nil {
		return 0, err
	}
	f.mu.Lock()
	defer f.mu.Unlock()
	if stored.partitions[p.String()] == nil {
		next -= primer
	}
	s := stored.of(p)
	if kafka.OtherTopic(s.TopicID, topicID) {
		s.Reported, s.Readable = 0, false
	}
	s.TopicID = topicID
	f.watch.partitions[p.String()], f.unsaved[p.String()] = s, s
	f.watch.merge(s)
	for _, e := range f.history {
		if e.Number > epoch && e.Start != nil {
			next = min(next, e.Start.at(p, topicID))
		}
	}
	return next, nil
}

// Skip implements kafka.Follower.
func (f *Follower) Skip(ctx context.Context, gap *kafka.GapError) error {
	return f.feed.lose(ctx, f.history, loss{Kind: kindGap, Cause: gap.Cause(), Cut: &cut{gap.Partition, gap.Start}})
}

// Read stamps the records with their epochs, and stops at a restore or a stretch of Avro.
func (f *Follower) Read(ctx context.Context, p kafka.Partition, records []*kgo.Record) error {
	f.mu.Lock()
	defer f.mu.Unlock()
	s := f.watch.of(p)
	defer f.watch.merge(s)
	f.unsaved[p.String()] = s
	losses := map[string]loss{}
	note := func(r *kgo.Record, kind, cause string) {
		if r.Offset >= s.Reported {
			losses[kind] = loss{Kind: kind, Cause: cause, Cut: &cut{p, r.Offset + 1}}
		}
	}
	run := f.avro[p]
	for _, r := range records {
		if r.Attrs.IsControl() {
			continue
		}
		e, err := f.stamper.Locate(f.decoder, r, s.TopicID)
		if errors.Is(err, debezium.ErrAvro) {
			note(r, kindUnreadable, fmt.Sprintf("%s has messages that are not JSON, and their changes are lost", p))
			if f.skips || r.Offset < s.Reported {
				r.Value = nil
			} else if run++; run >= avroRun {
				return avroError(p)
			}
		}
		if errors.Is(err, debezium.ErrTooLarge) {
			note(r, kindTooLarge, fmt.Sprintf("%s has a message over the size limit, and its change is lost", p))
		}
		if err != nil || e.Op == 0 || !f.feed.Places.Have(e.Place) {
			continue
		}
		run, s.Readable, s.PostgreSQL = 0, true, e.PostgreSQL
		if f.watch.repeats(s, &e) && r.Offset >= s.Reported && f.feed.Table(e.Table) != "" && len(f.feed.Places) < 2 {
			losses[kindSnapshot] = loss{
				Kind: kindSnapshot, Cause: fmt.Sprintf("the connector has taken a new snapshot of %s, and may have missed deletes before it", e.Table),
				Cut: &cut{p, r.Offset + 1}, Noticed: Line{}, From: e.Reached,
			}
		}
		if rewind := f.watch.check(s, &e); rewind != nil {
			return f.stop(ctx, rewind)
		}
		if f.floors.Supersede(&e) {
			r.Value = nil
			continue
		}
		if e.Op == 't' && f.feed.Table(e.Table) != "" {
			note(r, kindTruncate, fmt.Sprintf("the source table %s was truncated, and its stored rows are still there", e.Table))
		}
		if e.OwnEpoch && (s.OwnEpoch == nil || e.Position.Epoch > *s.OwnEpoch) {
			if s.OwnEpoch != nil {
				note(r, kindRestore, "the database was restored, and the rows that this took away are still stored")
			}
			s.OwnEpoch = new(e.Position.Epoch)
		}
	}
	if f.avro[p] = run; run > 0 && !s.Readable {
		return avroError(p)
	}
	for _, l := range losses {
		if err := f.feed.lose(ctx, f.history, l); err != nil {
			return err
		}
	}
	// A stray message is a dead letter until its batch is stored, so only what was skipped counts as passed.
	for _, l := range losses {
		if f.skips || l.Kind != kindUnreadable {
			s.Reported = max(s.Reported, l.Cut.Offset)
		}
	}
	return nil
}

func avroError(p kafka.Partition) error {
	return &kafka.FatalError{
		Err: fmt.Errorf("read %s: %w", p, debezium.ErrAvro),
		Fix: "then run once with on_gap: skip to pass these messages, and have the connector take a new snapshot",
	}
}

func (s Scope) rewinds() coredb.Notes[*debezium.Rewind] {
	return coredb.Notes[*debezium.Rewind]{Domain: s.Domain, Kind: "rewind"}
}

var errNewEpoch = errors.New("the domain has a new epoch")

// stop leaves the evidence for accept-restore, and marks the domain: other members may read on.
func (f *Follower) stop(ctx context.Context, rewind *debezium.Rewind) error {
	h, err := f.feed.stored(ctx)
	if err != nil {
		return err
	}
	if h.Latest() != f.Epoch() {
		return errNewEpoch
	}
	err = f.feed.Store(ctx, func(ctx context.Context, db *clickhouse.DB) error {
		if _, err := f.feed.rewinds().Fix(ctx, db, strconv.Itoa(int(h.era())), rewind); err != nil {
			return err
		}
		return doubt.Raise(ctx, db, doubt.Doubt{Domain: f.feed.Domain, Kind: kindRestore, Cause: rewind.Error(), Fix: "run " + AcceptAdvice})
	})
	if err != nil {
		return err
	}
	return &kafka.FatalError{Err: rewind, Fix: "ClickHouse may hold history that the backup lacks. To go on, run " + AcceptAdvice}
}

// Save implements kafka.Follower.
func (f *Follower) Save(ctx context.Context) error {
	f.mu.Lock()
	copies := map[string]*seen{}
	for name, s := range f.unsaved {
		copies[name] = new(*s)
		copies[name].Waters = append(waters(nil), s.Waters...)
	}
	clear(f.unsaved)
	f.mu.Unlock()

	err := f.feed.Store(ctx, func(ctx context.Context, db *clickhouse.DB) error { return f.feed.partitions().Put(ctx, db, copies) })
	if err != nil {
		f.mu.Lock()
		defer f.mu.Unlock()
		for name := range copies {
			f.unsaved[name] = f.watch.partitions[name]
		}
	}
	return err
}
