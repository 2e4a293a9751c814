package page

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"sync/atomic"
	"time"

	"golang.org/x/sync/singleflight"

	"github.com/apdex-stream/apdex-stream/internal/apdex"
	"github.com/apdex-stream/apdex-stream/internal/app/status"
	"github.com/apdex-stream/apdex-stream/internal/store/clickhouse"
)

const (
	// patience is how long ClickHouse may take over the simplest query before it counts as away.
	patience = 4 * time.Second
	// surveyReuse spaces the surveys, however many watch.
	surveyReuse = 3 * time.Second
)

var errSilent = fmt.Errorf("no answer in %s", patience)

// survey is what ClickHouse knew of the domains and the pipelines at one moment.
type survey struct {
	at          time.Time
	domains     []apdex.Domain
	newest      map[string]time.Time
	pipelines   []status.Pipeline
	deadLetters map[string]uint64
}

// monitor tells within patience whether ClickHouse answers, and remembers the last survey for when
// it does not. Its queries never wait behind a view's.
type monitor struct {
	reader  *clickhouse.Link
	flights singleflight.Group
	last    atomic.Pointer[survey]
}

// look returns the newest survey, which is empty before the first, and why there is no newer one.
// A survey that is only slow is no error, and goes on for a later look.
func (m *monitor) look(ctx context.Context) (survey, error) {
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	wait := func(flight <-chan singleflight.Result, late error) error {
		select {
		case result := <-flight:
			return result.Err
		case <-ctx.Done():
			return late
		}
	}
	err := wait(m.start("ping", 2*patience, func(ctx context.Context, db *clickhouse.DB) error { return db.Exec(ctx, "SELECT 1") }), errSilent)
	if last := m.last.Load(); err == nil && (last == nil || time.Since(last.at) >= surveyReuse) {
		err = wait(m.start("survey", answerTimeout, m.survey), nil)
	}
	return *cmp.Or(m.last.Load(), &survey{}), err
}

// start joins the flight of that name, if one is under way.
func (m *monitor) start(name string, timeout time.Duration, read func(context.Context, *clickhouse.DB) error) <-chan singleflight.Result {
	return m.flights.DoChan(name, func() (any, error) {
		ctx, cancel := context.WithTimeout(context.Background(), timeout)
		defer cancel()
		return nil, m.reader.Do(ctx, func(db *clickhouse.DB) error { return read(ctx, db) })
	})
}

func (m *monitor) survey(ctx context.Context, db *clickhouse.DB) error {
	s := &survey{at: time.Now()}
	if err := s.read(ctx, db); err != nil && !errors.Is(err, apdex.ErrNoTables) {
		return err
	}
	m.last.Store(s)
	return nil
}

func (s *survey) read(ctx context.Context, db *clickhouse.DB) (err error) {
	if s.pipelines, err = status.Read(ctx, db); err != nil {
		return err
	}
	if s.deadLetters, err = apdex.DeadLetters(ctx, db); err != nil {
		return err
	}
	if s.domains, err = apdex.ActiveDomains(ctx, db); err != nil {
		return err
	}
	s.newest, err = apdex.Newest(ctx, db, s.domains)
	return err
}
