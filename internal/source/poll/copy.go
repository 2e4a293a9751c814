package poll

import (
	"context"
	"slices"
	"time"

	"github.com/apdex-stream/apdex-stream/internal/change"
)

// piecePages is how many pages are sent before a copy waits for them, and moves its saved place.
const piecePages = 50

// Copy is a range of times of writing whose rows have to be sent, and the others swept.
type Copy struct {
	From time.Time `json:"from,omitzero"`
	To   time.Time `json:"to"`
	// Carry is the digest of the rows of From's hour that precede it.
	Carry Digest `json:"carry,omitzero"`
}

// piece is the beginning of the first Copy, while it is read. Each piece has a position of its own, so
// one that is read twice also sweeps what only its first reading saw.
type piece struct {
	cursor
	at      change.Position
	pages   int
	rows    uint64
	digests map[hour]Digest
	// last is the latest time of writing that has been sent.
	last time.Time
}

// firstStorable is the end of the times that ClickHouse keeps as one: 1C's empty date is among them.
func (r *reader) firstStorable() time.Time { return r.asWritten(time.Unix(3600, 0).UTC()) }

// enqueue adds the hours from one time up to another, as far as they are below the floor.
func (r *reader) enqueue(from, to time.Time) {
	from = from.Truncate(time.Hour)
	if from.Before(r.firstStorable()) {
		from, to = time.Time{}, later(to, r.firstStorable())
	}
	copies := append(r.Copies, Copy{From: later(from, r.Since), To: to})
	slices.SortStableFunc(copies, func(a, b Copy) int { return a.From.Compare(b.From) })
	r.Copies, r.piece = nil, nil
	for _, c := range copies {
		if c.To.After(r.Floor) {
			c.To = r.Floor
		}
		switch n := len(r.Copies) - 1; {
		case !c.From.Before(c.To):
		case n >= 0 && !c.From.After(r.Copies[n].To):
			r.Copies[n].To = later(r.Copies[n].To, c.To)
		default:
			r.Copies = append(r.Copies, c)
		}
	}
}

func later(a, b time.Time) time.Time {
	if b.After(a) {
		return b
	}
	return a
}

// bridge joins the first Copy with the next ones across hours that have few rows. Sending a page of rows
// again costs less than another sweep.
func (r *reader) bridge() {
	for len(r.Copies) > 1 {
		var between uint64
		for _, at := range r.hours.within(r.Copies[0].To, r.Copies[1].From) {
			between += r.hours.digests[at].Rows
		}
		if between > mostPageRows {
			return
		}
		r.Copies[0].To = r.Copies[1].To
		r.Copies = slices.Delete(r.Copies, 1, 2)
	}
}

// copyPage sends the next page of the first Copy.
func (r *reader) copyPage(ctx context.Context) error {
	if r.piece == nil {
		r.bridge()
	}
	c := r.Copies[0]
	if r.piece == nil {
		r.Clean, r.unfinished = r.Clean && !r.unfinished, true
		// Saved first: rows that are sent and then deleted would leave no trace in any digest.
		if err := r.persist(ctx); err != nil {
			return err
		}
		r.piece = &piece{cursor: cursor{filter: r.register.written(c.From, c.To)}, at: r.stamp(), digests: map[hour]Digest{hourOf(c.From): c.Carry}}
	}
	p := r.piece
	rows, err := r.next(ctx, &p.cursor, mostPageRows)
	if err != nil {
		return err
	}
	end := c.To
	for i, row := range rows {
		// A piece ends between two seconds.
		if second := row.written.Truncate(time.Second); p.pages >= piecePages && second.After(later(p.last, r.firstStorable())) {
			rows, end, p.done = rows[:i], second, true
			break
		}
		p.digests[hourOf(row.written)], p.last = p.digests[hourOf(row.written)].with(row.hash), row.written
	}
	p.pages, p.rows = p.pages+1, p.rows+uint64(len(rows))
	if err := r.send(ctx, r.register, 'r', p.at, rows, !p.done); err != nil || !p.done {
		return err
	}
	r.piece = nil
	if err := r.sweep(ctx, p.at, c.From, end); err != nil {
		return err
	}
	return r.finishPiece(ctx, p, end)
}

func (r *reader) finishPiece(ctx context.Context, p *piece, end time.Time) error {
	c := &r.Copies[0]
	for _, at := range r.hours.within(c.From, end) {
		r.hours.set(at, Digest{})
	}
	for at, digest := range p.digests {
		r.hours.set(at, digest)
	}
	if err := r.saveHours(ctx); err != nil {
		return err
	}
	c.From, c.Carry, r.CopiedAt, r.unfinished = end, p.digests[hourOf(end)], r.now(), false
	if !end.Before(c.To) {
		r.Copies = r.Copies[1:]
	}
	if r.Whole {
		r.Rows += p.rows
	}
	if r.Whole && len(r.Copies) == 0 {
		r.finishWhole()
	}
	return r.persist(ctx)
}

// finishWhole counts a copy of all rows as a pass.
func (r *reader) finishWhole() {
	r.log.Infof("%s: all %d rows are read", r.register.Name, r.Rows+uint64(len(r.window.rows)))
	// Only now does the store know how far back the source goes, by which it tells an export's rows from history.
	if r.Exports != 0 {
		r.window.unswept, r.nextLook = true, time.Time{}
	}
	r.Whole, r.Clean, r.AllowEmpty, r.Rows, r.Estimate = false, false, false, 0, 0
	r.Passed, r.PassFrom = r.PassBegan, time.Time{}
	r.checks.restart()
}
