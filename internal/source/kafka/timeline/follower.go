package timeline

import (
	"context"
	"errors"
	"strconv"
	"sync"

	"github.com/apdex-stream/apdex-stream/internal/source/debezium"
	"github.com/apdex-stream/apdex-stream/internal/source/kafka"
	"github.com/apdex-stream/apdex-stream/internal/store/clickhouse"
	"github.com/apdex-stream/apdex-stream/internal/store/coredb"
	"github.com/apdex-stream/apdex-stream/internal/store/doubt"
)

const (
	// primer is how many records are read again of a partition whose past is unknown, to find its high
	// water. A tombstone or a transaction's marker may come last.
	primer = 4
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
		return doubt.Raise(ctx, db, doubt.Doubt{Domain: f.feed.Domain, Kind: kindRestore, Cause: rewind.Error(), Fix: "run " + debezium.AcceptAdvice})
	})
	if err != nil {
		return err
	}
	return &kafka.FatalError{Err: rewind, Fix: "ClickHouse may hold history that the backup lacks. To go on, run " + debezium.AcceptAdvice}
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
