package export

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/apdex-stream/apdex-stream/internal/source"
	"github.com/apdex-stream/apdex-stream/internal/source/feed"
	"github.com/apdex-stream/apdex-stream/internal/store/clickhouse"
	"github.com/apdex-stream/apdex-stream/internal/store/doubt"
	"github.com/apdex-stream/apdex-stream/internal/when"
)

// The codes of the warnings. WarnBroken is also the kind of a doubt.
const (
	WarnStale   = "export_stale"
	WarnBroken  = "export_broken"
	warnForeign = "export_refused"
)

const (
	// graceLooks is how long a file that cannot be read may stand still before it counts as broken.
	graceLooks = 3
	// notesEvery is how many looks pass before a request to read all again is noticed.
	notesEvery = 5
	// replicaMargin is how far back files are read again when the output moves to another replica.
	replicaMargin = time.Hour
)

var errStartOver = errors.New("the files are looked at anew")

// trouble is a file that could not be stored.
type trouble struct {
	file
	failures []Failure
	// stillFor counts the looks since it last changed, and retryAt is the count at which it is read again.
	stillFor, retryAt int
}

// follower is a Reader that keeps looking.
type follower struct {
	*Reader
	finder   *finder
	troubles map[uint64]*trouble
	began    time.Time
	replica  string
	// doubted is the cause of the domain's doubt, or nil before it is known.
	doubted *string
}

// Follow stores the files that are new, and goes on looking until ctx ends.
func (r *Reader) Follow(ctx context.Context, c Config) error {
	defer r.store.Close()
	f := &follower{Reader: r, began: time.Now()}
	r.committed = f.remember
	for {
		err := f.follow(ctx, c)
		if ctx.Err() != nil {
			return nil
		}
		if !errors.Is(err, feed.ErrRejected) && !errors.Is(err, errStartOver) {
			return err
		}
	}
}

func (f *follower) follow(ctx context.Context, c Config) error {
	if err := f.begin(ctx, c); err != nil {
		return err
	}
	reread := f.notes[noteReread]
	if err := f.inStore(ctx, f.recall); err != nil {
		return err
	}
	for looks := 1; ; looks++ {
		if err := f.look(ctx); err != nil {
			return err
		}
		if err := when.Sleep(ctx, c.Interval); err != nil {
			return err
		}
		if looks%notesEvery == 0 {
			if err := f.readNotes(ctx); err != nil {
				return err
			}
		}
		if f.notes[noteReread] != reread || f.replica != c.Replica() && f.replica != "" {
			return errStartOver
		}
		f.replica = c.Replica()
	}
}

// recall reads which files are stored. A new replica may lack the rows of the last ones.
func (f *follower) recall(ctx context.Context, db *clickhouse.DB) error {
	margin := 0
	if f.replica != "" && f.replica != f.config.Replica() {
		margin = int(replicaMargin.Seconds())
	}
	var id, stamp uint64
	known := map[uint64]uint64{}
	err := db.Each(ctx, "SELECT file, stamp FROM export_files FINAL WHERE domain = ? AND toUnixTimestamp64Milli(stored_at) > ? AND stored_at <= now64(3) - ?",
		[]any{&id, &stamp}, func() { known[id] = stamp }, f.domain(), f.notes[noteReread].To, margin)
	if err != nil {
		return fmt.Errorf("read export_files: %w", err)
	}
	f.finder, f.troubles, f.replica = newFinder(f.config.Paths, known), map[uint64]*trouble{}, f.config.Replica()
	return nil
}

func (f *follower) remember(ctx context.Context, files []file) error {
	for _, stored := range files {
		f.finder.known[stored.id()] = stored.stamp()
		f.finder.arrivals.add(time.Unix(0, stored.modified))
	}
	return f.inStore(ctx, func(ctx context.Context, db *clickhouse.DB) error {
		return clickhouse.Insert(ctx, db, "export_files (domain, file, stamp)", files, func(stored file) []any { return []any{f.domain(), stored.id(), stored.stamp()} })
	})
}

func (f *follower) look(ctx context.Context) error {
	files, unreachable := f.finder.look()
	var blocked string
	if unreachable != nil {
		blocked = strings.ReplaceAll(unreachable.Error(), "\n", "; ")
	}
	f.board.Reading(blocked)
	files = slices.DeleteFunc(files, func(candidate file) bool { return f.troubles[candidate.id()] != nil })
	files = append(files, f.retries(unreachable == nil)...)
	for i, next := range files {
		failures, err := f.readFile(ctx, next)
		if err != nil {
			return err
		}
		f.judge(next, failures)
		f.showBacklog(i+1, len(files))
	}
	if err := f.commit(ctx); err != nil {
		return err
	}
	f.board.Snapshot(false, 0, 0)
	f.showAge()
	return f.showTroubles(ctx)
}

// showBacklog shows many files as a snapshot, whose size is guessed from those read so far.
func (f *follower) showBacklog(done, total int) {
	const many = 100
	if rows := uint64(f.stored.Measurements + f.round.Measurements); total >= many {
		f.board.Snapshot(true, rows, rows*uint64(total)/uint64(done))
	}
}

// retries returns the troubled files that are worth another try: those that have changed and come to
// rest, and at growing pauses the others, whose failure may have been the share's.
func (f *follower) retries(reachable bool) (files []file) {
	for id, t := range f.troubles {
		info, err := os.Stat(t.path())
		switch {
		case errors.Is(err, fs.ErrNotExist) && reachable:
			delete(f.troubles, id)
		case err == nil && fileOf(t.dir, info) != t.file:
			t.file, t.stillFor, t.retryAt = fileOf(t.dir, info), 0, 1
		default:
			t.stillFor++
			if t.stillFor >= t.retryAt {
				files = append(files, t.file)
			}
		}
	}
	return files
}

func (f *follower) judge(read file, failures []Failure) {
	const longestPause = 2000 // looks
	t := f.troubles[read.id()]
	if failures == nil {
		delete(f.troubles, read.id())
		return
	}
	if t == nil {
		t = &trouble{file: read}
		f.troubles[read.id()] = t
	}
	t.failures, t.retryAt = failures, t.stillFor+min(max(graceLooks, 3*t.stillFor), longestPause)
}

func (f *follower) showAge() {
	newest, patience := f.finder.arrivals.newest(), f.config.StaleAfter
	if patience == 0 {
		patience = f.finder.arrivals.patience()
	}
	position, silence := "no file yet", time.Since(f.began)
	if !newest.IsZero() {
		position, silence = "newest file "+newest.UTC().Format(time.RFC3339), time.Since(newest)
	}
	var stale error
	if silence > patience {
		stale = fmt.Errorf("the data is stale: no export file has come for %s, though 1C writes one at each run even with nothing to export. "+
			"In 1C, check the scheduled job ЭкспортОценкиПроизводительности and its folder", source.Span(silence))
	} else {
		silence = 0
	}
	f.board.WarnOf(WarnStale, stale)
	f.board.Update(func(s *feed.Status) { s.Position, s.Lag, s.Confirmed = position, silence, newest })
}

func (f *follower) showTroubles(ctx context.Context) error {
	var broken, foreign []string
	for t := range maps.Values(f.troubles) {
		for _, failure := range t.failures {
			switch {
			case errors.Is(failure.Err, errForeign):
				foreign = append(foreign, failure.Error())
			case t.stillFor >= graceLooks, time.Since(time.Unix(0, t.modified)) > time.Minute && t.retryAt > 1:
				broken = append(broken, failure.Error())
			}
		}
	}
	f.board.WarnOf(warnForeign, listed(foreign))
	f.board.WarnOf(WarnBroken, listed(broken))
	var cause string
	if broken != nil {
		cause = fmt.Sprintf("%d of the export's files cannot be read, so measurements are missing; `apdex-stream status` names them", len(broken))
	}
	if f.doubted != nil && *f.doubted == cause {
		return nil
	}
	f.doubted = &cause
	return f.inStore(ctx, func(ctx context.Context, db *clickhouse.DB) error {
		if cause == "" {
			return doubt.Clear(ctx, db, f.domain(), WarnBroken)
		}
		return doubt.Raise(ctx, db, doubt.Doubt{
			Domain: f.domain(), Kind: WarnBroken, Cause: cause, Lasting: true,
			Fix: "export their period from 1C again, and take them out of the folder",
		})
	})
}

// listed returns the first of some failures as one error, or nil.
func listed(failures []string) error {
	const shown = 10
	if failures == nil {
		return nil
	}
	slices.Sort(failures)
	if len(failures) > shown {
		failures = append(failures[:shown:shown], fmt.Sprintf("and %d more", len(failures)-shown))
	}
	return errors.New(strings.Join(failures, "; "))
}
