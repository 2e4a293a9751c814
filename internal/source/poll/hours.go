package poll

import (
	"context"
	"maps"
	"slices"
	"strconv"
	"time"

	"github.com/apdex-stream/apdex-stream/internal/store/clickhouse"
	"github.com/apdex-stream/apdex-stream/internal/store/coredb"
)

// Digest stands for a set of rows, in whatever order they are added. Its JSON is stored.
type Digest struct {
	Rows uint64 `json:"rows"`
	Sum  uint64 `json:"sum"`
}

func (d Digest) with(hash uint64) Digest { return Digest{d.Rows + 1, d.Sum + hash} }

// hour is the Unix time at which an hour of writing begins.
type hour int64

func hourOf(t time.Time) hour { return hour(t.Truncate(time.Hour).Unix()) }

func (h hour) start() time.Time { return time.Unix(int64(h), 0).UTC() }

func (h hour) end() time.Time { return h.start().Add(time.Hour) }

// hours has the digest of each hour's rows below the floor. They are notes, since a checkpoint is
// written whole every few seconds.
type hours struct {
	digests map[hour]Digest
	unsaved map[hour]bool
}

func (c Config) hourNotes() coredb.Notes[Digest] {
	return coredb.Notes[Digest]{Domain: c.Destination.Name(), Kind: "poll_hour " + c.CheckpointKey}
}

func (h *hours) load(ctx context.Context, db *clickhouse.DB, c Config) error {
	notes, err := c.hourNotes().All(ctx, db)
	h.digests, h.unsaved = map[hour]Digest{}, map[hour]bool{}
	for name, digest := range notes {
		if start, err := strconv.ParseInt(name, 10, 64); err == nil {
			h.digests[hour(start)] = digest
		}
	}
	return err
}

func (h *hours) set(at hour, d Digest) {
	h.digests[at], h.unsaved[at] = d, true
	if d.Rows == 0 {
		delete(h.digests, at)
	}
}

func (h *hours) add(at hour, hash uint64) { h.set(at, h.digests[at].with(hash)) }

// within returns the known hours that have a part from one time up to another.
func (h *hours) within(from, to time.Time) (some []hour) {
	first, end := hourOf(from), hour(to.Unix())
	for at := range h.digests {
		if at >= first && at < end {
			some = append(some, at)
		}
	}
	return some
}

// dropFrom forgets the hours that begin at a time or later.
func (h *hours) dropFrom(t time.Time) {
	for at := range h.digests {
		if !at.start().Before(t) {
			h.set(at, Digest{})
		}
	}
}

// saveHours leaves out the hour of the floor, which a new reader copies anyway.
func (r *reader) saveHours(ctx context.Context) error {
	const notesPerStatement = 1000
	h, notes := &r.hours, r.config.hourNotes()
	due := slices.DeleteFunc(slices.Collect(maps.Keys(h.unsaved)), func(at hour) bool { return at == hourOf(r.Floor) && h.digests[at].Rows > 0 })
	for some := range slices.Chunk(due, notesPerStatement) {
		kept, gone := map[string]Digest{}, []string(nil)
		for _, at := range some {
			if name := strconv.FormatInt(int64(at), 10); h.digests[at].Rows > 0 {
				kept[name] = h.digests[at]
			} else {
				gone = append(gone, name)
			}
			delete(h.unsaved, at)
		}
		err := r.inStore(ctx, func(ctx context.Context, db *clickhouse.DB) error {
			if err := notes.Put(ctx, db, kept); err != nil {
				return err
			}
			return notes.Remove(ctx, db, gone...)
		})
		if err != nil {
			return err
		}
	}
	return nil
}
