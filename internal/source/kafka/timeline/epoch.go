package timeline

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"math"
	"slices"
	"strconv"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/apdex-stream/apdex-stream/internal/source/debezium"
	"github.com/apdex-stream/apdex-stream/internal/source/kafka"
	"github.com/apdex-stream/apdex-stream/internal/store/clickhouse"
	"github.com/apdex-stream/apdex-stream/internal/store/coredb"
)

// Line cuts across the topics, by name. A topic or partition that it lacks is newer, and lies wholly past it.
type Line map[string]TopicLine

// TopicLine has the first offset past a Line in each partition.
type TopicLine struct {
	ID      string          `json:"id,omitempty"`
	Offsets map[int32]int64 `json:"offsets"`
}

func lineOf(now extent, offset func(kafka.Partition, kafka.Offsets) int64) Line {
	line := Line{}
	for p, o := range now {
		if _, ok := line[p.Topic]; !ok {
			line[p.Topic] = TopicLine{o.TopicID, map[int32]int64{}}
		}
		line[p.Topic].Offsets[p.Number] = offset(p, o)
	}
	return line
}

func ends(now extent) Line {
	return lineOf(now, func(_ kafka.Partition, o kafka.Offsets) int64 { return o.End })
}

func (l Line) at(p kafka.Partition, topicID string) int64 {
	if topic := l[p.Topic]; !kafka.OtherTopic(topic.ID, topicID) {
		return topic.Offsets[p.Number]
	}
	return 0
}

// Epoch is a stretch of the topics, from its Start to the next one's. Its JSON is stored.
type Epoch struct {
	Number uint16 `json:"number"`
	Start  Line   `json:"start,omitempty"`
	// Began is when its first record was written, or else when it was accepted.
	Began time.Time `json:"began,omitzero"`
	// Restored is set after a restore that the clocks show. It is the source's time of the last event
	// before that, and no event that old belongs to this epoch, even if it is sent again.
	Restored time.Time `json:"restored,omitzero"`
	// File is debezium_to_sign's epoch when this one was made.
	File uint16 `json:"file,omitempty"`
	// Snapshots is set when the LSNs go on, and the epoch only puts PostgreSQL's snapshots above the
	// changes before them. It says when each table's began.
	Snapshots map[string]time.Time `json:"snapshots,omitempty"`
}

// History is a domain's epochs, oldest first. All that precedes them is epoch 0.
type History []Epoch

// Latest returns the number of the newest epoch.
func (h History) Latest() uint16 {
	if len(h) == 0 {
		return 0
	}
	return h[len(h)-1].Number
}

// era returns the first of the epochs whose LSNs compare with the latest's.
func (h History) era() uint16 {
	for _, e := range slices.Backward(h) {
		if e.Snapshots == nil {
			return e.Number
		}
	}
	return 0
}

// At returns the epoch of a record. happened is its event's time in the source, or zero.
func (h History) At(p kafka.Partition, topicID string, offset int64, happened time.Time) uint16 {
	for _, e := range slices.Backward(h) {
		if offset >= e.Start.at(p, topicID) && (happened.IsZero() || happened.After(e.Restored)) {
			return e.Number
		}
	}
	return 0
}

// Before returns the epochs that had begun by a time. A record that was read then is in one of them,
// even if its topic has been re-created since.
func (h History) Before(read time.Time) History {
	return slices.DeleteFunc(slices.Clone(h), func(e Epoch) bool { return e.Began.After(read) })
}

func (h History) with(e Epoch) (History, error) {
	if h.Latest() == math.MaxUint16 {
		return nil, errors.New("the domain has used up its epochs: use a new ClickHouse database")
	}
	e.Number = max(e.Number, h.Latest()+1)
	return append(slices.Clone(h), e), nil
}

func (s Scope) epochs() coredb.Notes[Epoch] {
	return coredb.Notes[Epoch]{Domain: s.Domain, Kind: "epoch"}
}

func (f Feed) stored(ctx context.Context) (History, error) {
	epochs, err := all(ctx, f, f.epochs())
	return slices.SortedFunc(maps.Values(epochs), func(a, b Epoch) int { return cmp.Compare(a.Number, b.Number) }), err
}

// History returns the domain's epochs. If the file's has been raised, it first finds where that begins.
func (f Feed) History(ctx context.Context) (History, error) {
	h, err := f.stored(ctx)
	if err != nil || f.FileEpoch == 0 || slices.ContainsFunc(h, func(e Epoch) bool { return e.File >= f.FileEpoch }) {
		return h, err
	}
	if err := f.adopt(ctx, h); err != nil {
		return nil, err
	}
	return f.stored(ctx)
}

// save stores new epochs. Of two processes that make the same number, the first is right. Only the
// last gets the file's epoch, so that work which is cut short is taken up again.
func (f Feed) save(ctx context.Context, added History) error {
	added[len(added)-1].File = f.FileEpoch
	return f.Store(ctx, func(ctx context.Context, db *clickhouse.DB) error {
		for _, e := range added {
			if _, err := f.epochs().Fix(ctx, db, strconv.Itoa(int(e.Number)), e); err != nil {
				return err
			}
		}
		return nil
	})
}

// stretch returns an epoch that starts in each partition at the first event which is within, or else
// at its end. It also returns the latest source time before that start.
func (f Feed) stretch(ctx context.Context, h History, now extent, within func(*kgo.Record, *debezium.Event) bool) (_ Epoch, before time.Time, _ error) {
	epoch := Epoch{Start: ends(now), Began: time.Now()}
	err := f.scan(ctx, h, now, func(r *kgo.Record, e *debezium.Event) {
		switch start := epoch.Start[r.Topic].Offsets; {
		case r.Offset >= start[r.Partition]:
		case within(r, e):
			start[r.Partition] = r.Offset
			if r.Timestamp.Before(epoch.Began) {
				epoch.Began = r.Timestamp
			}
		case e.Time.After(before):
			before = e.Time
		}
	})
	return epoch, before, err
}

type epochKey struct{}

// Stamper gives records their epochs. It is not safe for concurrent use.
type Stamper struct {
	history History
	file    uint16
	// last is the context of the epoch that was stamped last.
	last context.Context
}

// Stamper returns one for a pipeline whose file has the given epoch.
func (h History) Stamper(file uint16) *Stamper { return &Stamper{history: h, file: file} }

// Stamp gives its epoch to a record, and to its event, which is empty if the record has none.
func (s *Stamper) Stamp(r *kgo.Record, topicID string, e *debezium.Event) {
	if e.OwnEpoch {
		return
	}
	epoch := s.history.At(kafka.PartitionOf(r), topicID, r.Offset, e.Time)
	e.Position.Epoch = epoch
	if epoch == s.file {
		return
	}
	r.Context = s.last
	if !is(r, epoch) {
		s.last = context.WithValue(context.Background(), epochKey{}, epoch)
		r.Context = s.last
	}
}

// Locate stamps a record even if it cannot be read, since a step of the pipeline may yet make it an event.
func (s *Stamper) Locate(d *debezium.Decoder, r *kgo.Record, topicID string) (debezium.Event, error) {
	e, err := d.Locate(r.Value)
	s.Stamp(r, topicID, &e)
	return e, err
}

func is(r *kgo.Record, epoch uint16) bool {
	has, stamped := EpochOf(r)
	return stamped && has == epoch
}

// EpochOf returns the epoch of a stamped record. It reports false when that is the file's.
func EpochOf(r *kgo.Record) (epoch uint16, stamped bool) {
	if r.Context != nil {
		epoch, stamped = r.Context.Value(epochKey{}).(uint16)
	}
	return epoch, stamped
}
