package clickhousecollapse

import (
	"cmp"
	"errors"
	"fmt"
	"sync"
)

// streaks counts the failures in a row of each source table, so that a healthy table cannot hide a
// broken one. Messages that failed before their table was known count as one more.
type streaks struct {
	limit int

	mu     sync.Mutex
	counts map[string]int
}

// outcome is a failure, or with no reason a stored insert. A stored delete is none: it needs only its
// key, so it passes when every insert fails.
type outcome struct {
	source, reason string
	stops          bool
}

// count returns an error once a streak reaches the limit, or a row asks for a stop.
func (s *streaks) count(outcomes []outcome) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, o := range outcomes {
		if o.stops {
			return errors.New(o.reason)
		}
		if o.reason == "" {
			delete(s.counts, o.source)
			delete(s.counts, "")
		} else if s.counts[o.source]++; s.limit > 0 && s.counts[o.source] >= s.limit {
			return fmt.Errorf("%d messages in a row from %s failed, the last with: %s; fix that and start again, "+
				"or set %s: 0 to have them all kept as dead letters", s.limit, cmp.Or(o.source, "the input"), o.reason, fieldMaxFailures)
		}
	}
	return nil
}
