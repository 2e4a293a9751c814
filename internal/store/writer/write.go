package writer

import (
	"context"
	"time"

	"github.com/apdex-stream/apdex-stream/internal/store/collapse"
)

// Write logs and settles a batch, together with those that other calls bring meanwhile.
func (w *Writer) Write(ctx context.Context, b Batch) error {
	parts, err := encode(ctx, b, w.table)
	if err != nil {
		return err
	}
	w.writing.RLock()
	defer w.writing.RUnlock()
	watched := w.recent.watched(parts)
	rounds, err := w.enqueue(ctx, parts, b.Backlog)
	if err != nil {
		return err
	}
	if b.Taken != nil {
		// A trickle would bring a batch for each row. After this pause it brings a few in a period.
		if len(rounds) > 0 && !b.Backlog {
			select {
			case <-rounds[0].closed:
			case <-time.After(w.config.Period / 10):
			}
		}
		b.Taken()
	}
	for _, r := range rounds {
		select {
		case <-r.done:
		case <-ctx.Done():
			return ctx.Err()
		}
		if r.err != nil {
			return r.err
		}
	}
	return w.completeAgain(ctx, watched)
}

func (w *Writer) enqueue(ctx context.Context, parts []*part, backlog bool) (rounds []*round, _ error) {
	for _, p := range parts {
		q, _ := w.queues.LoadOrStore(p.destination, &queue{writer: w, destination: p.destination})
		r, err := q.(*queue).join(ctx, p.batch, backlog)
		if err != nil {
			return nil, err
		}
		rounds = append(rounds, r)
	}
	return rounds, nil
}

// table is an opener.
func (w *Writer) table(ctx context.Context, name string, after time.Time) (t *collapse.Table, err error) {
	err = w.retry(ctx, func(s *Session) (err error) {
		t, err = s.table(ctx, name, after)
		return err
	})
	return t, err
}
