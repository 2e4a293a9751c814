package collapse

import (
	"context"
	"slices"
	"strconv"
	"strings"
	"sync"

	"github.com/apdex-stream/apdex-stream/internal/clickhouse"
)

// The errors with which the shortcut declines, before it has written anything.
const (
	codeSetTooLarge = 191
	codeThrown      = 395
)

// settleNew is a cheaper settle for the usual batch: inserts of distinct keys that have no stored
// row and no logged delete. It checks that under the lock, and inserts the rows as they are.
//
// It does not look for a newer +1 in the log. Had one been settled, the key would have a stored
// row; so it has not been acknowledged, and its own settle is still to come.
func (t *Table) settleNew(ctx context.Context, domain string, blocks []*block) (done bool, _ error) {
	count := 0
	for _, k := range blocks {
		if count += k.rows; k.deletes > 0 || slices.Contains(k.omitted, 1) {
			return false, nil
		}
	}
	if !t.shortcut.worthTrying() {
		return false, nil
	}
	rows, tables, err := t.external(blocks, func(column) bool { return true })
	if err != nil {
		return false, err
	}
	// The bounds stand in for the key from its first time on, which spares a set of all the keys.
	nearby := t.bounds(blocks)
	if prefix := strings.Join(t.key[:t.beforeClock], ", "); prefix != "" {
		nearby += " AND (" + prefix + ") IN (SELECT " + prefix + " FROM (" + rows + "))"
	}
	statement := t.render("settle_new", vars{"rows": rows, "count": strconv.Itoa(count), "nearby": nearby})
	err = t.locked(ctx, domain, statement, clickhouse.Settings{"max_rows_in_set": 200_000}, tables)
	code := clickhouse.Code(err)
	declined := code == codeThrown || code == codeSetTooLarge
	if t.shortcut.record(declined); declined {
		return false, nil
	}
	return err == nil, err
}

// shortcut rests for longer after each miss in a row, so that a replay does not pay for two statements.
type shortcut struct {
	mu          sync.Mutex
	rest, until int
}

func (s *shortcut) worthTrying() bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.until--
	return s.until < 0
}

func (s *shortcut) record(missed bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.until, s.rest = s.rest, min(2*s.rest+1, 100); !missed {
		s.until, s.rest = 0, 0
	}
}
