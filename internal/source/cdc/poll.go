package cdc

import (
	"context"
	"sync"
	"time"

	"github.com/apdex-stream/apdex-stream/internal/change"
)

// pollers holds one poller per database, so that an idle poll is one statement however many of the
// process's pipelines read it.
var pollers sync.Map

// poller shares the latest answer to "how far has capture got". Whoever finds it out of date asks, on
// its own connection. The answer only wakes readers up: each then reads its own upper bound.
type poller struct {
	mu      sync.Mutex
	askedAt time.Time
	lsn     change.LSN
	moved   chan struct{}
}

func pollerOf(address string) *poller {
	p, _ := pollers.LoadOrStore(address, &poller{moved: make(chan struct{})})
	return p.(*poller)
}

// wait returns when capture may have moved from seen, when wake has a value, or at the deadline.
func (p *poller) wait(ctx context.Context, seen change.LSN, interval time.Duration, deadline time.Time,
	wake <-chan struct{}, ask func() (change.LSN, error),
) error {
	for time.Now().Before(deadline) {
		p.mu.Lock()
		next, moved := p.askedAt.Add(interval), p.moved
		p.mu.Unlock()
		select {
		case <-moved:
			return nil
		case <-wake:
			return nil
		case <-ctx.Done():
			return ctx.Err()
		case <-time.After(min(time.Until(next), time.Until(deadline))):
		}
		if lsn, err := p.latest(interval, ask); err != nil || lsn != seen {
			return err
		}
	}
	return nil
}

func (p *poller) latest(interval time.Duration, ask func() (change.LSN, error)) (change.LSN, error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if time.Since(p.askedAt) < interval {
		return p.lsn, nil
	}
	p.askedAt = time.Now()
	p.mu.Unlock() // a connection that hangs must not hold up the others
	lsn, err := ask()
	p.mu.Lock()
	if err == nil && lsn != p.lsn {
		close(p.moved)
		p.lsn, p.moved = lsn, make(chan struct{})
	}
	return lsn, err
}
