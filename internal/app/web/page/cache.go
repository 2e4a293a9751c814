package page

import (
	"context"
	"maps"
	"sync"
	"time"
)

const (
	// reuseFactor keeps an answer for this many times as long as it took, so that a page left open
	// costs ClickHouse a fixed share of its time, whatever the period and however many watch.
	reuseFactor = 8
	// maxAnswers bounds the memory of answers kept for reuse.
	maxAnswers = 32
	// maxReads is how many views are read at once. Each runs several queries, and the pool is shared.
	maxReads = 2
)

// cache shares an answer between the requests that wait for it and those that come soon after.
type cache struct {
	reads chan struct{}

	mu      sync.Mutex
	answers map[string]*answer
}

type answer struct {
	done    chan struct{}
	body    []byte
	err     error
	cancel  context.CancelFunc
	waiting int
	// expires is zero while the answer is being read.
	expires time.Time
}

func newCache() *cache {
	return &cache{reads: make(chan struct{}, maxReads), answers: map[string]*answer{}}
}

// get returns the answer for key. A read is cancelled when nobody waits for it any more.
func (c *cache) get(ctx context.Context, key string, read func(context.Context) ([]byte, error)) ([]byte, error) {
	c.mu.Lock()
	now, full := time.Now(), len(c.answers) >= maxAnswers
	maps.DeleteFunc(c.answers, func(_ string, a *answer) bool { return !a.expires.IsZero() && (full || !now.Before(a.expires)) })
	a := c.answers[key]
	if a == nil {
		reading, cancel := context.WithCancel(context.WithoutCancel(ctx))
		a = &answer{done: make(chan struct{}), cancel: cancel}
		c.answers[key] = a
		go c.fill(reading, a, read)
	}
	a.waiting++
	c.mu.Unlock()

	defer func() {
		c.mu.Lock()
		defer c.mu.Unlock()
		if a.waiting--; a.waiting == 0 && a.expires.IsZero() {
			a.cancel()
			delete(c.answers, key)
		}
	}()
	select {
	case <-a.done:
		return a.body, a.err
	case <-ctx.Done():
		return nil, ctx.Err()
	}
}

func (c *cache) fill(ctx context.Context, a *answer, read func(context.Context) ([]byte, error)) {
	defer close(a.done)
	defer a.cancel()
	var keep time.Duration
	select {
	case c.reads <- struct{}{}:
		start := time.Now()
		if a.body, a.err = read(ctx); a.err == nil {
			keep = reuseFactor * time.Since(start)
		}
		<-c.reads
	case <-ctx.Done():
		a.err = ctx.Err()
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	a.expires = time.Now().Add(keep)
}
