package clickhousecollapse

import (
	"cmp"
	"errors"
	"fmt"
	"sync"

	"github.com/apdex-stream/apdex-stream/plugins/host"
)

// streaks counts the failures in a row of each source table, so that a healthy table cannot hide a
// broken one. Messages that failed before their table was known count as one more.
type streaks struct {
	limit int

	mu     sync.Mutex
	counts map[string]int
}

// outcome is a failure, or with no error a stored insert. A stored delete is none: it needs only its
// key, so it passes when every insert fails.
type outcome struct {
	source string
	err    error
}

// count returns an error once a streak reaches the limit, or a row asks for a stop.
func (s *streaks) count(outcomes []outcome) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, o := range outcomes {
		if errors.Is(o.err, host.ErrStop) {
			return o.err
		}
		if o.err == nil {
			delete(s.counts, o.source)
			delete(s.counts, "")
		} else if s.counts[o.source]++; s.limit > 0 && s.counts[o.source] >= s.limit {
			return fmt.Errorf("%d messages in a row from %s failed, the last with: %w; fix that and start again, "+
				"or set %s: 0 to have them all kept as dead letters", s.limit, cmp.Or(o.source, "the input"), o.err, fieldMaxFailures)
		}
	}
	return nil
}
