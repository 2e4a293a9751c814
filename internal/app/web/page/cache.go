package page

import (
	"context"
	"fmt"
	"maps"
	"net/http"
	"sync"
	"time"
)

const (
	// An answer is kept for reuseFactor times as long as it took, and at most for maxReuse, which is
	// less than the page waits between refreshes. So viewers share reads, and none sees an answer twice.
	reuseFactor = 8
	maxReuse    = 4 * time.Second
	// maxViews bounds the different views that are being read, wait for their turn, or are kept.
	maxViews = 64
)

var errBusy = &problem{http.StatusTooManyRequests, "busy", fmt.Sprintf("%d other views are waiting to be read", maxViews)}

// reading is an answer, and when ClickHouse was asked for it.
type reading struct {
	body  []byte
	began time.Time
}

// cache shares an answer between the requests that wait for it and those that come soon after.
type cache struct {
	turns chan struct{}

	mu      sync.Mutex
	answers map[string]*answer
}

type answer struct {
	reading
	err     error
	done    chan struct{}
	cancel  context.CancelFunc
	waiting int
	// expires is zero while the answer is being read.
	expires time.Time
}

// newCache returns a cache that reads one answer at a time.
func newCache() *cache {
	return &cache{turns: make(chan struct{}, 1), answers: map[string]*answer{}}
}

// wanted counts the answers that are being read, or wait for their turn.
func (c *cache) wanted() (n int) {
	c.mu.Lock()
	defer c.mu.Unlock()
	for _, a := range c.answers {
		if a.expires.IsZero() {
			n++
		}
	}
	return n
}

// get returns the answer for key, or errBusy. A read is cancelled when nobody waits for it any more.
func (c *cache) get(ctx context.Context, key string, read func(context.Context) ([]byte, error)) (reading, error) {
	a := c.join(ctx, key, read)
	if a == nil {
		return reading{}, errBusy
	}
	defer c.leave(key, a)
	select {
	case <-a.done:
		return a.reading, a.err
	case <-ctx.Done():
		return reading{}, ctx.Err()
	}
}

func (c *cache) join(ctx context.Context, key string, read func(context.Context) ([]byte, error)) *answer {
	c.mu.Lock()
	defer c.mu.Unlock()
	now, full := time.Now(), len(c.answers) >= maxViews
	maps.DeleteFunc(c.answers, func(_ string, a *answer) bool { return !a.expires.IsZero() && (full || !now.Before(a.expires)) })
	a := c.answers[key]
	if a == nil {
		if len(c.answers) >= maxViews {
			return nil
		}
		shared, cancel := context.WithCancel(context.WithoutCancel(ctx))
		a = &answer{done: make(chan struct{}), cancel: cancel}
		c.answers[key] = a
		go c.fill(shared, a, read)
	}
	a.waiting++
	return a
}

func (c *cache) leave(key string, a *answer) {
	c.mu.Lock()
	defer c.mu.Unlock()
	a.waiting--
	if a.waiting == 0 && a.expires.IsZero() {
		a.cancel()
		delete(c.answers, key)
	}
}

func (c *cache) fill(ctx context.Context, a *answer, read func(context.Context) ([]byte, error)) {
	defer close(a.done)
	defer a.cancel()
	var keep time.Duration
	select {
	case c.turns <- struct{}{}:
		a.began = time.Now()
		a.body, a.err = read(ctx)
		// What was held up for long is old already.
		if took := time.Since(a.began); a.err == nil {
			keep = min(reuseFactor*took, maxReuse-took)
		}
		<-c.turns
	case <-ctx.Done():
		a.err = ctx.Err()
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	a.expires = time.Now().Add(keep)
}
