package clickhousecollapse

import (
	"cmp"
	"fmt"
	"sync"

	"github.com/redpanda-data/benthos/v4/public/service"

	"github.com/apdex-stream/apdex-stream/internal/change"
	"github.com/apdex-stream/apdex-stream/internal/writer"
)

// streaks counts the failures in a row of each source table, so that a healthy table cannot hide a
// broken one. Messages that failed before their table was known count as one more.
type streaks struct {
	limit int

	mu     sync.Mutex
	counts map[string]int
}

// count returns an error once a streak reaches the limit. A stored delete does not end a streak:
// it needs only its key, so it passes when every insert fails.
func (s *streaks) count(batch service.MessageBatch, rows []writer.Row) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	for i := range rows {
		switch row := &rows[i]; {
		case row.Refused != nil && s.limit > 0:
			source := text(batch[i], change.MetaSourceTable)
			if s.counts[source]++; s.counts[source] >= s.limit {
				return fmt.Errorf("%d messages in a row from %s failed, the last with: %w; fix that and start again, "+
					"or set %s: 0 to have them all kept as dead letters", s.limit, cmp.Or(source, "the input"), row.Refused, fieldMaxFailures)
			}
		case row.Sign == 1 && len(s.counts) > 0:
			delete(s.counts, text(batch[i], change.MetaSourceTable))
			delete(s.counts, "")
		}
	}
	return nil
}
