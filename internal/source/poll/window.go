package poll

import (
	"context"
	"slices"
	"time"
)

const (
	// A poll reads from pollOverlap before the newest row, which covers an ordinary commit, up to clockSkew
	// past the present. The look at the whole window finds the rest.
	pollOverlap = 2 * time.Second
	clockSkew   = time.Minute
	// rereadRate is how many rows a second may be read again by polls, or by looks at the window.
	rereadRate = 5000
)

// window knows the rows from the floor on that have been sent.
type window struct {
	rows map[uint64]sent
	// newest is the latest time of writing that was not in the future when it was read.
	newest time.Time
	// looks counts the readings of all rows, and notBefore delays the next.
	looks     uint32
	notBefore time.Time
	// unswept says that the store may have rows here that the source lacks.
	unswept bool
}

type sent struct {
	written int64
	look    uint32
}

func rereading(rows int) time.Duration { return time.Duration(rows) * time.Second / rereadRate }

// poll sends the newest rows.
func (r *reader) poll(ctx context.Context) error {
	from := r.window.newest.Add(-pollOverlap)
	if from.Before(r.Floor) {
		from = r.Floor
	}
	known, err := r.sendUnknown(ctx, from, r.asWritten(r.now()).Add(clockSkew))
	if err == nil {
		r.polled(known)
	}
	return err
}

func (r *reader) polled(reread int) {
	r.nextPoll = time.Now().Add(max(r.config.PollInterval, r.owed, min(rereading(reread), r.config.CheckInterval)))
	r.behindAt.Store(r.nextPoll.Add(r.config.PollInterval).UnixNano())
}

// sendUnknown reads a part of the window, and returns how many of its rows had been sent before.
func (r *reader) sendUnknown(ctx context.Context, from, to time.Time) (known int, _ error) {
	w, at := &r.window, r.stamp()
	present := r.asWritten(r.now())
	for c := (&cursor{filter: r.register.written(from, to)}); !c.done; {
		rows, err := r.next(ctx, c, mostPageRows)
		if err != nil {
			return 0, err
		}
		rows = slices.DeleteFunc(rows, func(row row) bool {
			_, was := w.rows[row.hash]
			w.rows[row.hash] = sent{row.written.Unix(), w.looks}
			if row.written.After(w.newest) && !row.written.After(present) {
				w.newest = row.written
			}
			if was {
				known++
			}
			return was
		})
		if err := r.send(ctx, r.register, 'r', at, rows, !c.done); err != nil {
			return 0, err
		}
	}
	return known, nil
}

// readWindow makes the store equal to the source from the floor on, and then moves the floor. It reports
// false if a large window has to rest.
func (r *reader) readWindow(ctx context.Context) (bool, error) {
	w, began := &r.window, r.now()
	if !w.unswept && time.Now().Before(w.notBefore) {
		return false, nil
	}
	if !w.unswept {
		w.looks++
		if _, err := r.sendUnknown(ctx, r.Floor, time.Time{}); err != nil {
			return false, err
		}
		for _, row := range w.rows {
			w.unswept = w.unswept || row.look != w.looks
		}
	}
	if w.unswept {
		if err := r.resendWindow(ctx); err != nil {
			return false, err
		}
	}
	if err := r.outbox.Flush(ctx); err != nil {
		return false, err
	}
	r.polled(0)
	err := r.raiseFloor(ctx, r.asWritten(began.Add(-r.config.Overlap)))
	w.notBefore = time.Now().Add(max(r.owed, rereading(len(w.rows))))
	return true, err
}

func (r *reader) resendWindow(ctx context.Context) error {
	// The sweep goes by a position that is below those of the rows.
	at := r.stamp()
	r.window.rows = map[uint64]sent{}
	if _, err := r.sendUnknown(ctx, r.Floor, time.Time{}); err != nil {
		return err
	}
	if err := r.sweep(ctx, at, r.Floor, time.Time{}); err != nil {
		return err
	}
	r.window.unswept = false
	return nil
}

// raiseFloor moves the rows below a new floor from the window to their hours' digests.
func (r *reader) raiseFloor(ctx context.Context, to time.Time) error {
	if len(r.Copies) > 0 || !to.After(r.Floor) {
		return nil
	}
	for hash, row := range r.window.rows {
		if row.written < to.Unix() {
			r.hours.add(hourOf(time.Unix(row.written, 0)), hash)
			delete(r.window.rows, hash)
		}
	}
	r.Floor = to
	return r.saveHours(ctx)
}
