package cdc

import (
	"sync"
)

// ledger turns acknowledgements, which come in any order, into progress that never passes a batch
// which is still in flight.
type ledger struct {
	mu     sync.Mutex
	open   []*entry
	stored Progress
	// version rises whenever stored is replaced.
	version uint64
}

type entry struct {
	// after is the progress once this batch and all before it are stored.
	after   Progress
	acked   bool
	reached chan struct{}
}

// add records a batch, and returns the function that acknowledges it.
func (l *ledger) add(after Progress) func() {
	e := &entry{after: after, reached: make(chan struct{})}
	l.mu.Lock()
	defer l.mu.Unlock()
	l.open = append(l.open, e)
	return func() {
		l.mu.Lock()
		defer l.mu.Unlock()
		for e.acked = true; len(l.open) > 0 && l.open[0].acked; l.open = l.open[1:] {
			l.stored = l.open[0].after
			l.version++
			close(l.open[0].reached)
		}
	}
}

// advance records progress that has no batch of its own. The channel is closed once it counts as stored.
func (l *ledger) advance(to Progress) <-chan struct{} {
	l.mu.Lock()
	defer l.mu.Unlock()
	if n := len(l.open); n > 0 {
		l.open[n-1].after = to
		return l.open[n-1].reached
	}
	l.stored = to
	l.version++
	reached := make(chan struct{})
	close(reached)
	return reached
}

func (l *ledger) get() (Progress, uint64) {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.stored, l.version
}
