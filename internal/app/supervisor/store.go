package supervisor

import (
	"context"
	"errors"
	"slices"
	"sync"
	"time"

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
	lost    []doubt.LostPart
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

// watchStore probes ClickHouse while some pipeline writes to it, and looks for lost parts.
func (s *Supervisor) watchStore(ctx context.Context) {
	conn := coredb.New(s.options.Settings.ClickHouse)
	defer conn.Close()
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
		s.store.mu.Lock()
		s.store.lost = parts
		s.store.mu.Unlock()
		if !slices.ContainsFunc(parts, func(p doubt.LostPart) bool { return p.Healed == 0 }) {
			untilLook = probesPerLook
		}
	}
}

// lostParts returns the parts that the store had lost at the last look.
func (w *storeWatch) lostParts() []doubt.LostPart {
	w.mu.Lock()
	defer w.mu.Unlock()
	return w.lost
}
