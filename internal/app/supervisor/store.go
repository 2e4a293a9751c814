package supervisor

import (
	"context"
	"errors"
	"slices"
	"sync"
	"time"

	"github.com/cenkalti/backoff/v4"

	"github.com/apdex-stream/apdex-stream/internal/app/maintain"
	"github.com/apdex-stream/apdex-stream/internal/store/clickhouse"
	"github.com/apdex-stream/apdex-stream/internal/store/coredb"
	"github.com/apdex-stream/apdex-stream/internal/store/doubt"
	"github.com/apdex-stream/apdex-stream/internal/when"
)

const (
	probeInterval = 2 * time.Second
	// frozenAfter is how long a probe may go unanswered.
	frozenAfter = 5 * time.Second
	// probesPerLook spaces the looks for lost parts, which list folders. A restart of the server brings the next forward.
	probesPerLook = 15
	justStarted   = 10 // seconds
	// leastRoom is what ClickHouse reserves for the smallest insert.
	leastRoom = 1 << 20
)

var errFull = errors.New("its disk is full")

// storeWatch is what a process knows of ClickHouse. To Benthos an output that waits is still connected.
type storeWatch struct {
	mu      sync.Mutex
	asked   time.Time // zero between probes
	failure error
}

// trouble says why ClickHouse can store nothing now, or nothing.
func (w *storeWatch) trouble() string {
	w.mu.Lock()
	defer w.mu.Unlock()
	switch {
	case w.failure != nil:
		return "waiting for ClickHouse: " + w.failure.Error()
	case !w.asked.IsZero() && time.Since(w.asked) > frozenAfter:
		return "waiting for ClickHouse: it does not answer"
	}
	return ""
}

func (w *storeWatch) probe(ctx context.Context, conn *coredb.Conn) (uptime uint32, _ error) {
	w.mu.Lock()
	w.asked = time.Now()
	w.mu.Unlock()
	var room uint64
	err := conn.Do(ctx, func(ctx context.Context, db *clickhouse.DB) error {
		return db.QueryRow(ctx, "SELECT filesystemUnreserved(), uptime()").Scan(&room, &uptime)
	})
	if err == nil && room < leastRoom {
		err = errFull
	}
	w.mu.Lock()
	defer w.mu.Unlock()
	w.asked, w.failure = time.Time{}, err
	return uptime, err
}

// watchStore probes ClickHouse while some pipeline writes to it, and has lost parts healed.
func (s *Supervisor) watchStore(ctx context.Context) {
	conn := coredb.New(s.options.Settings.ClickHouse)
	defer conn.Close()
	var healer sync.WaitGroup
	defer healer.Wait()
	lost := make(chan []doubt.LostPart)
	healer.Go(func() { s.heal(ctx, lost) })

	for untilLook := 0; when.Sleep(ctx, probeInterval) == nil; untilLook-- {
		if !slices.ContainsFunc(s.list(), func(p *pipeline) bool { return p.stores() && p.connected() }) {
			continue
		}
		uptime, err := s.store.probe(ctx, conn)
		if uptime < justStarted {
			untilLook = 0
		}
		if err != nil || untilLook > 0 {
			continue
		}
		var parts []doubt.LostPart
		err = conn.Do(ctx, func(ctx context.Context, db *clickhouse.DB) (err error) {
			parts, err = doubt.NoticeLostParts(ctx, db)
			return err
		})
		if err != nil {
			continue
		}
		select {
		case lost <- parts:
			untilLook = probesPerLook
		default: // the last are still being healed
		}
	}
}

// heal takes one pipeline at a time, and rests after a failure: each try may read a whole source.
func (s *Supervisor) heal(ctx context.Context, lost <-chan []doubt.LostPart) {
	pauses := backoff.NewExponentialBackOff(backoff.WithInitialInterval(5*time.Second), backoff.WithMaxInterval(time.Hour), backoff.WithMaxElapsedTime(0))
	for {
		var parts []doubt.LostPart
		select {
		case <-ctx.Done():
			return
		case parts = <-lost:
		}
		failed := false
		for _, p := range s.list() {
			if !p.stores() || len(maintain.Unhealed(p.file, parts)) == 0 {
				continue
			}
			log := s.options.Log.With("pipeline", p.Name)
			log.Warn("ClickHouse has set aside damaged or detached parts: healing")
			switch outcome, err := maintain.Heal(ctx, p.file, s.options.Settings); {
			case ctx.Err() != nil:
				return
			case err != nil:
				failed = true
				log.Warn("Healing failed, and will be tried again: " + err.Error())
			case outcome != "":
				log.Warn("ClickHouse had " + outcome)
			}
		}
		if !failed {
			pauses.Reset()
		} else if when.Sleep(ctx, pauses.NextBackOff()) != nil {
			return
		}
	}
}
