package notify

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"log/slog"
	"sync"
	"sync/atomic"
	"time"

	"github.com/apdex-stream/apdex-stream/internal/apdex"
	"github.com/apdex-stream/apdex-stream/internal/apdex/incident"
	"github.com/apdex-stream/apdex-stream/internal/app/config"
	"github.com/apdex-stream/apdex-stream/internal/app/jobs"
	"github.com/apdex-stream/apdex-stream/internal/app/status"
	"github.com/apdex-stream/apdex-stream/internal/store/checkpoint"
	"github.com/apdex-stream/apdex-stream/internal/store/clickhouse"
)

const (
	jobName = "notify"
	pause   = 8 * time.Second
)

// Keep tells each channel of the settings its news, until ctx ends. No channel waits for another.
func Keep(ctx context.Context, s *config.Settings, reader *clickhouse.Link, log *slog.Logger) {
	var (
		running sync.WaitGroup
		shared  lookout
	)
	defer running.Wait()
	for _, c := range Channels(s) {
		var leads atomic.Bool
		due := jobs.Sticky(pause)
		job := jobs.Job{
			Name: jobName, Owner: jobs.StoreOwner + c.id, Look: pause / 4,
			Due: func(ctx context.Context, db *clickhouse.DB, last jobs.Result) (bool, error) {
				leads.Store(last.Ours())
				return due(ctx, db, last)
			},
			Run: func(ctx context.Context) (string, error) {
				db, err := reader.DB(ctx)
				if err != nil {
					return "", err
				}
				v, err := shared.look(ctx, reader)
				if err == nil {
					err = c.tell(ctx, db, v)
				}
				if err != nil {
					return "", fmt.Errorf("%s: %w", c.Name, err)
				}
				return c.Name + " has been told everything", nil
			},
		}
		o := &outage{Channel: c, path: outageFile(s.ClickHouse, c)}
		running.Go(func() { job.Keep(ctx, s.ClickHouse, log) })
		running.Go(func() { o.keep(ctx, s.ClickHouse, &leads, log) })
	}
}

// lookout lets the channels share one reading of the store.
type lookout struct {
	mu   sync.Mutex
	last view
}

func (l *lookout) look(ctx context.Context, reader *clickhouse.Link) (view, error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if time.Since(l.last.at) < pause/2 {
		return l.last, nil
	}
	ctx, cancel := context.WithTimeout(ctx, time.Minute)
	defer cancel()
	v := view{at: time.Now().UTC(), zones: map[string]*time.Location{}}
	err := reader.Do(ctx, func(db *clickhouse.DB) error {
		domains, err := apdex.ActiveDomains(ctx, db)
		if err != nil && !errors.Is(err, apdex.ErrNoTables) {
			return err
		}
		for _, d := range domains {
			if v.zones[d.Name], err = d.Location(); err != nil {
				return err
			}
		}
		if v.pipelines, err = status.Check(ctx, db); err != nil {
			return err
		}
		v.incidents, err = incident.Stored(ctx, db, "", apdex.Period{From: v.at.Add(-remembered), To: v.at.Add(time.Hour)})
		return err
	})
	if err == nil {
		l.last = v
	}
	return v, err
}

// tell enters what is new into the ledger, and sends what waits there. It fails while the receiver does.
func (c *Channel) tell(ctx context.Context, db *clickhouse.DB, v view) error {
	record, err := checkpoint.Load[ledger](ctx, db, "notify:"+c.id)
	if err != nil {
		return err
	}
	l := &record.State
	stored, _ := json.Marshal(l) // It has just been read from JSON.
	record.Claim()
	save := func() error {
		now, err := json.Marshal(l)
		if err != nil || string(now) == string(stored) {
			return err
		}
		stored = now
		// What has been sent must be written down even when the process is stopping.
		saving, cancel := context.WithTimeout(context.WithoutCancel(ctx), 5*time.Second)
		defer cancel()
		return record.Save(saving, db)
	}
	l.open()
	c.noteIncidents(l, v)
	c.noteProblems(l, v)
	unknownErr := c.noteUnknownDomains(l, v)
	if err := save(); err != nil {
		return err
	}
	var digestErr error
	switch {
	case !l.maySend(v.at):
	case len(l.Outbox) > 0:
		err := c.send(ctx, c.fold(l.Outbox, l.Dropped, c.link("")))
		if l.tried(v.at, err); err == nil {
			l.Outbox, l.Dropped = nil, 0
		}
	default:
		digestErr = c.sendDueDigest(ctx, db, l, v)
	}
	if err := errors.Join(digestErr, save()); err != nil || l.Failures == 0 {
		return cmp.Or(err, unknownErr)
	}
	return errors.New(l.Failure + "; its messages wait")
}
