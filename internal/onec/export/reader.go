package export

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"time"

	"github.com/apdex-stream/apdex-stream/internal/onec"
	"github.com/apdex-stream/apdex-stream/internal/source"
	"github.com/apdex-stream/apdex-stream/internal/source/feed"
	"github.com/apdex-stream/apdex-stream/internal/store/clickhouse"
	"github.com/apdex-stream/apdex-stream/internal/store/coredb"
)

// A round ends, and its files count as stored, after this many of either. A kill repeats one round at most.
const roundRows, roundSightings = 1_000_000, 50_000

// Config says what to read.
type Config struct {
	// Paths are files, folders and patterns.
	Paths   []string
	Mapping *onec.Mapping
	// Interval is the pause between looks. StaleAfter is zero to go by the pauses between earlier files.
	Interval, StaleAfter time.Duration
	// Replica names the server that the output writes to.
	Replica func() string
	// Rekeyed says that a step may change the columns of 1C's key, so that different measurements share one.
	Rekeyed bool
}

// Tally counts what has been stored.
type Tally struct {
	// Files counts a zip's entries. Heartbeats are those of them that have no measurement.
	Files, Heartbeats int
	Measurements      int64
	started           span
}

// Period returns the first and the last start. Both are zero if there was none.
func (t Tally) Period() (first, last time.Time) {
	if t.started == (span{}) {
		return first, last
	}
	return time.UnixMilli(t.started.From), time.UnixMilli(t.started.To)
}

func (t *Tally) count(rows int64, started span) {
	t.Files, t.Measurements, t.started = t.Files+1, t.Measurements+rows, t.started.with(started)
	if rows == 0 {
		t.Heartbeats++
	}
}

// round is what has been read since the last commit.
type round struct {
	Tally
	files []file
	// numbered spans the times of writing of its rows whose starts have milliseconds.
	numbered span
	// alone says that the domain was found to have no other source, and noted that its notes are saved.
	alone, noted bool
}

// Reader stores export files. Every row of every file has the same version, so reading one again changes
// nothing, and several processes may read the same folder.
type Reader struct {
	config Config
	log    feed.Logger
	board  *feed.Board
	outbox *feed.Outbox
	store  *coredb.Conn

	parser  *parser
	encoder *encoder
	events  feed.Events
	history *history
	notes   map[string]span
	round   round
	stored  Tally
	// advance hears of bytes that have been read, and committed of files that are stored.
	advance   func(bytes float64)
	committed func(context.Context, []file) error
}

// NewReader returns a reader that has looked at nothing. Follow or Load must be called once.
func NewReader(store clickhouse.Config, log feed.Logger) *Reader {
	return &Reader{
		log: log, board: feed.NewBoard(log), outbox: feed.NewOutbox(), store: coredb.New(store), parser: newParser(),
		advance: func(float64) {}, committed: func(context.Context, []file) error { return nil },
	}
}

// Batches delivers the events.
func (r *Reader) Batches() <-chan *feed.Batch { return r.outbox.Batches() }

// Status returns how the reader is doing now.
func (r *Reader) Status() feed.Status { return r.board.Get() }

func (r *Reader) domain() string { return r.config.Mapping.Domain }

func (r *Reader) inStore(ctx context.Context, use func(context.Context, *clickhouse.DB) error) error {
	return feed.InStore(ctx, r.store, r.board, use)
}

// begin starts from what the store knows.
func (r *Reader) begin(ctx context.Context, c Config) error {
	r.config, r.encoder, r.history = c, newEncoder(c.Mapping), newHistory(c.Mapping.Domain)
	r.events, r.round, r.stored = feed.Events{}, round{}, Tally{}
	return r.readNotes(ctx)
}

func (r *Reader) readNotes(ctx context.Context) error {
	return r.inStore(ctx, func(ctx context.Context, db *clickhouse.DB) error {
		notes, err := notesOf(r.domain()).All(ctx, db)
		if err != nil {
			return err
		}
		if notes[noteStored] != r.notes[noteStored] { // Another process may have seen later targets.
			clear(r.history.latest)
		}
		r.notes = notes
		return nil
	})
}

// Failure is a file, or an entry of a zip, that could not be stored.
type Failure struct {
	Name string
	Err  error
}

func (f Failure) Error() string {
	if path, ok := errors.AsType[*fs.PathError](f.Err); ok {
		return fmt.Sprintf("%s: %v", f.Name, path.Err)
	}
	return fmt.Sprintf("%s: %v", f.Name, f.Err)
}

// readFile returns what was wrong with a file. An error is not the file's.
func (r *Reader) readFile(ctx context.Context, f file) (failures []Failure, _ error) {
	err := eachDocument(f.path(), func(d document) error {
		err := r.read(ctx, d)
		if stop, halted := errors.AsType[halt](err); halted {
			return stop
		}
		if err != nil {
			failures = append(failures, Failure{d.name, err})
		}
		if r.round.Measurements >= roundRows || len(r.history.unsaved)+len(r.round.files) >= roundSightings {
			return halting(r.commit(ctx))
		}
		return halting(ctx.Err())
	})
	if stop, halted := errors.AsType[halt](err); halted {
		return nil, stop.error
	}
	if err != nil {
		failures = append(failures, Failure{f.path(), err})
	}
	if failures == nil {
		r.round.files = append(r.round.files, f)
	}
	return failures, nil
}

// send hands on the first n waiting events. No row is stored before the domain's notes tell of its kind.
func (r *Reader) send(ctx context.Context, n int, backlog bool) error {
	if n > 0 && !r.round.noted {
		if err := r.saveNotes(ctx); err != nil {
			return err
		}
	}
	return r.outbox.Put(ctx, feed.Batch{Events: r.events.Take(n), Backlog: backlog})
}

func (r *Reader) saveNotes(ctx context.Context) error {
	r.round.noted, r.notes[noteStored] = true, span{To: time.Now().UnixMilli()}
	own := map[string]span{}
	for _, kind := range []string{noteDated, noteNumbered, noteStored} {
		if written, ok := r.notes[kind]; ok {
			own[kind] = written
		}
	}
	return r.inStore(ctx, func(ctx context.Context, db *clickhouse.DB) error {
		if _, dated := own[noteDated]; dated {
			const held = "rows of 1C's export in a format older than 1.0.0.2, whose starts are whole seconds, so this source would store those measurements again"
			if err := source.NoDatabases.Raise(ctx, db, r.domain(), held); err != nil {
				return err
			}
		}
		return notesOf(r.domain()).Put(ctx, db, own)
	})
}

// commit ends the round, once all its rows are stored.
func (r *Reader) commit(ctx context.Context) error {
	var changes []sighting
	if len(r.history.unsaved) > 0 {
		err := r.inStore(ctx, func(ctx context.Context, db *clickhouse.DB) (err error) {
			changes, err = r.history.save(ctx, db)
			return err
		})
		if err != nil {
			return err
		}
	}
	for _, s := range changes {
		r.encoder.operation(&r.events, s)
	}
	err := r.send(ctx, len(r.events.All), false)
	if err == nil {
		err = r.outbox.Flush(ctx)
	}
	if err == nil {
		err = r.cancelReplaced(ctx)
	}
	if err == nil && r.round.noted {
		err = r.saveNotes(ctx)
	}
	if err == nil && len(r.round.files) > 0 {
		err = r.committed(ctx, r.round.files)
	}
	if err != nil {
		return err
	}
	r.stored = Tally{
		r.stored.Files + r.round.Files, r.stored.Heartbeats + r.round.Heartbeats,
		r.stored.Measurements + r.round.Measurements, r.stored.started.with(r.round.started),
	}
	r.round = round{}
	return nil
}

// Find returns the size of the files that paths lead to, and fails if one leads nowhere or there are none.
func Find(paths []string) (bytes int64, _ error) {
	files, err := newFinder(paths, nil).look()
	for _, f := range files {
		bytes += f.size
	}
	if err == nil && len(files) == 0 {
		err = fmt.Errorf("there is no .xml or .zip file in %q", paths)
	}
	return bytes, err
}

// Load stores all files once. advance hears how many of their bytes have been read.
func (r *Reader) Load(ctx context.Context, c Config, advance func(bytes float64)) (_ Tally, failures []Failure, _ error) {
	defer r.store.Close()
	r.advance = advance
	if err := r.begin(ctx, c); err != nil {
		return Tally{}, nil, err
	}
	r.board.Reading("")
	files, err := newFinder(c.Paths, nil).look()
	for i := 0; i < len(files) && err == nil; i++ {
		var failed []Failure
		failed, err = r.readFile(ctx, files[i])
		failures = append(failures, failed...)
	}
	if err == nil {
		err = r.commit(ctx)
	}
	return r.stored, failures, err
}
