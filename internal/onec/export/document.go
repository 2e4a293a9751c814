package export

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"time"

	"github.com/google/uuid"

	"github.com/apdex-stream/apdex-stream/internal/onec"
	"github.com/apdex-stream/apdex-stream/internal/store/clickhouse"
)

const (
	batchBytes = 4 << 20
	// mostOperations bounds the memory of one document. The largest configurations have a few thousand.
	mostOperations = 100_000
)

var unixEpoch = onec.StartValue(time.Unix(0, 0))

// halt is a failure of the store or the pipeline, for which the file is not to blame.
type halt struct{ error }

func (h halt) Unwrap() error { return h.error }

// reading is one document on its way. Its events wait behind those of earlier documents until it has
// ended or fills a batch. So a refused file stores nothing, and a broken one only if it is large.
type reading struct {
	*Reader
	ctx context.Context
	// ahead is the number of waiting events that are earlier documents'.
	ahead   int
	rows    int64
	sent    bool
	current *sighting
	seen    map[uuid.UUID]*sighting
	started span
	// written spans the times of writing, by kind. suspects fall in the other kind's span.
	written  map[string]span
	suspects []rowKey
}

// read returns a halt, or else what is wrong with the document.
func (r *Reader) read(ctx context.Context, d document) error {
	doc := &reading{Reader: r, ctx: ctx, ahead: len(r.events.All), seen: map[uuid.UUID]*sighting{}, written: map[string]span{}}
	content, err := d.open()
	if err != nil {
		return err
	}
	defer func() { _ = content.Close() }()
	if err = r.parser.parse(&metered{content, d, r.advance}, doc); err == nil {
		err = doc.admit()
	}
	if err != nil {
		r.events.Keep(doc.ahead)
	}
	if err == nil || doc.sent {
		doc.sight()
	}
	if err == nil {
		r.round.count(doc.rows, doc.started)
		r.round.numbered = r.round.numbered.with(doc.written[noteNumbered])
	}
	return err
}

func (d *reading) operation(e *element) error {
	d.current = d.seen[e.id]
	if d.current == nil {
		d.current = &sighting{ID: e.id}
		d.seen[e.id] = d.current
	}
	d.current.operation = e.operation
	if len(d.seen) > mostOperations {
		return fmt.Errorf("it has over %d key operations, which is the limit", mostOperations)
	}
	return nil
}

func (d *reading) measurement(m *measurement) error {
	d.rows++
	d.encoder.measurement(&d.events, d.current.ID, m)
	start, written, kind := m.start-unixEpoch, m.recorded.UnixMilli(), kindOf(m.dated)
	if start > 0 {
		d.started, d.current.SinceMS = d.started.with(span{start, start}), min(start, cmp.Or(d.current.SinceMS, start))
	}
	if known := d.written[kind]; !known.has(written) {
		d.written[kind] = known.with(span{written, written})
	}
	if len(d.suspects) < mostSuspects && d.notes[kindOf(!m.dated)].has(written) {
		d.suspects = append(d.suspects, rowKey{d.current.ID, start, m.session, m.recorded.Unix(), m.durationMS})
	}
	switch {
	case d.events.Bytes < batchBytes:
		return nil
	case d.ahead > 0:
		return d.sendAhead()
	case d.rows < trial:
		return nil
	}
	if err := d.admit(); err != nil {
		return err
	}
	d.ahead, d.sent = len(d.events.All), true
	return d.sendAhead()
}

func (d *reading) sendAhead() error {
	n := d.ahead
	d.ahead = 0
	return halting(d.send(d.ctx, n, true))
}

func halting(err error) error {
	if err != nil {
		return halt{err}
	}
	return nil
}

// admit refuses rows that the domain may hold under other keys, and otherwise notes their kind.
func (d *reading) admit() error {
	var mixed, twins bool
	if _, dated := d.written[noteDated]; dated && !d.round.alone {
		err := d.inStore(d.ctx, func(ctx context.Context, db *clickhouse.DB) (err error) {
			mixed, err = fedOtherwise(ctx, db, d.domain())
			return err
		})
		if err != nil || mixed {
			return cmp.Or(halting(err), errMixed)
		}
		d.round.alone = true
	}
	if len(d.suspects) > 0 {
		if err := cmp.Or(d.sendAhead(), halting(d.outbox.Drain(d.ctx))); err != nil {
			return err
		}
		err := d.inStore(d.ctx, func(ctx context.Context, db *clickhouse.DB) (err error) {
			twins, err = hasTwins(ctx, db, d.domain(), d.suspects)
			return err
		})
		if err != nil || twins {
			return cmp.Or(halting(err), errTwins)
		}
		d.suspects = nil
	}
	for kind, written := range d.written {
		_, known := d.notes[kind]
		d.notes[kind], d.round.noted = d.notes[kind].with(written), d.round.noted && known
	}
	return nil
}

// sight dates the document by its newest row, since its name may have been changed.
func (d *reading) sight() {
	seen := max(0, d.written[noteDated].with(d.written[noteNumbered]).To)
	for _, s := range d.seen {
		s.SeenMS, s.SinceMS = seen, min(seen, cmp.Or(s.SinceMS, seen))
		d.history.add(*s)
	}
}

// metered tells how many bytes of its file a document's reading has passed.
type metered struct {
	io.Reader
	document
	advance func(bytes float64)
}

func (m *metered) Read(p []byte) (int, error) {
	n, err := m.Reader.Read(p)
	m.advance(float64(n) * float64(m.share) / float64(max(m.size, 1)))
	return n, err
}
