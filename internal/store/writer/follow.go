package writer

import (
	"context"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/apdex-stream/apdex-stream/internal/store/replica"
)

// statusTimeout is how long a server may be silent before the writer looks for another.
const statusTimeout = 20 * time.Second

// Follow keeps the writer on its domain's replica, and mends the tables after a move, whichever
// process made it. It returns when the context ends, or with an error that retrying cannot cure.
// An idle writer must notice a dead replica too: its last writes may have died with it.
func (w *Writer) Follow(ctx context.Context) error {
	group, ctx := errgroup.WithContext(ctx)
	interval := min(5*time.Second, w.config.ReplicaMargin/10)
	repeat := func(step func(context.Context, *Session) error) {
		group.Go(func() error {
			for {
				if err := w.retry(ctx, func(s *Session) error { return step(ctx, s) }); err != nil {
					return err
				}
				select {
				case <-ctx.Done():
					return ctx.Err()
				case <-time.After(interval):
				}
			}
		})
	}
	repeat(w.watch)
	repeat((&mender{Writer: w}).step)
	return group.Wait()
}

func (w *Writer) watch(ctx context.Context, s *Session) error {
	ctx, cancel := context.WithTimeout(ctx, statusTimeout)
	defer cancel()
	status, err := replica.Read(ctx, s.db, w.config.Domain)
	if err == nil && status.Claimed != status.Server {
		w.abandon(s)
	}
	return err
}

// mender settles again the keys that were logged around a move. Late parts may come at any time,
// so it does that as soon as the replica waits for nothing from before, then at growing intervals
// through the margin, and a last time when the margin has passed and no part is in question.
type mender struct {
	*Writer
	claim, due time.Time
	warned     bool
}

func (m *mender) step(ctx context.Context, s *Session) error {
	status, err := replica.Read(ctx, s.db, m.config.Domain)
	if err != nil || !status.Open || status.Claimed != status.Server {
		return err
	}
	if !status.ClaimedAt.Equal(m.claim) {
		m.claim, m.due, m.warned = status.ClaimedAt, time.Time{}, false
	}
	missing, err := replica.Missing(ctx, s.db)
	if err != nil {
		return err
	}
	end := m.claim.Add(m.config.ReplicaMargin)
	over, behind := status.Now.After(end), missing != nil && missing.Before(end)
	if over && behind && !m.warned {
		m.warned = true
		m.config.Log.Warnf("%s still lacks inserts made on another replica since %s; bring that replica back, or remove it with SYSTEM DROP REPLICA",
			s.db.Address, missing.Format(time.RFC3339))
	}
	unsure, err := replica.Unsure(ctx, s.db)
	if err != nil {
		return err
	}
	// A pass may have to delete rows, and ClickHouse makes a delete wait for every earlier part.
	if behind {
		return nil
	}
	last := over && !unsure
	if !last && (status.Now.Before(m.due) || m.due.After(end)) {
		return nil
	}
	for _, name := range m.config.Tables {
		t, err := s.table(ctx, name, time.Now())
		if err != nil {
			return err
		}
		if err := t.SettleSince(ctx, m.config.Domain, status.MendFrom); err != nil {
			return err
		}
	}
	m.due = status.Now.Add(status.Now.Sub(m.claim))
	if !last {
		return nil
	}
	m.config.Log.Infof("%s has caught up, and every key logged since %s has been settled again", s.db.Address, status.MendFrom.Format(time.RFC3339))
	return replica.Mended(ctx, s.db, m.config.Domain, status)
}
