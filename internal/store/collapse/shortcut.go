package collapse

import (
	"context"
	"slices"
	"strings"
	"sync"

	"github.com/ClickHouse/clickhouse-go/v2/ext"

	"github.com/apdex-stream/apdex-stream/internal/change"
	"github.com/apdex-stream/apdex-stream/internal/store/clickhouse"
)

// The errors with which the shortcut declines, before it has written anything.
const (
	codeSetTooLarge = 191
	codeThrown      = 395
)

// leastFresh is how many fresh rows save more than it costs to plan their part of a statement.
const leastFresh = 2000

// settleFresh is a cheaper settle for the usual batch, which is mostly fresh rows: inserts whose key
// is in no other of its rows. It checks under the lock that those keys have no stored row, no kept
// version and no later delete in the log, and inserts the rows as they are. The same statement settles
// the other keys the general way, so that readers see all of a batch at once. It returns the runs with
// their fresh rows marked, or nil when it declines.
//
// It does not look for a newer +1 in the log. Had one been settled, the key would have a stored
// row; so it has not been acknowledged, and its own settle is still to come. No delete has an insert's
// very version, so it looks only above the oldest, which passes over all of a snapshot's own rows.
func (t *Table) settleFresh(ctx context.Context, domain string, runs []*run) (settled []*run, _ error) {
	at := slices.IndexFunc(runs, (*run).complete)
	if at < 0 {
		return nil, nil
	}
	marked := t.markFresh(runs, at)
	r := marked[at]
	if mixed := len(runs) > 1 || r.freshRows < r.rows; r.freshRows == 0 || mixed && r.freshRows < t.shortcut.least || !t.shortcut.worthTrying() {
		return nil, nil
	}
	query, tables, err := t.freshQuery(ctx, domain, marked, r)
	if err != nil {
		return nil, err
	}
	err = t.insert(ctx, domain, query, clickhouse.Settings{"max_rows_in_set": 500_000}, tables)
	code := clickhouse.Code(err)
	declined := code == codeThrown || code == codeSetTooLarge
	if t.shortcut.record(declined); declined {
		return nil, nil
	}
	return marked, err
}

// freshQuery returns the query that gives r's fresh rows and the difference for all others, and the tables that it reads.
func (t *Table) freshQuery(ctx context.Context, domain string, runs []*run, r *run) (string, []*ext.Table, error) {
	others, tables, err := t.selection(runs, anyColumn)
	if err != nil {
		return "", nil, err
	}
	above := r.unkept()
	versioned, err := t.anyVersions(ctx, domain, runs, true, above)
	if err != nil {
		return "", nil, err
	}
	bounds, keys := t.bounds(runs, true), r.query(t, keyColumn, true)
	values := vars{
		"rows": r.query(t, anyColumn, true), "nearby": t.nearby(bounds, keys, t.beforeClock), "or_versioned": "",
		// The log's index of versions leaves so little that a set of more of the key would cost more than it spares.
		"about":  t.nearby(bounds, keys, min(1, t.beforeClock)),
		"oldest": clickhouse.Literal(string(oldest(runs))), "above": clickhouse.Literal(string(above)),
	}
	if versioned {
		values["or_versioned"] = t.render("versioned", values)
	}
	query := t.render("fresh", values)
	if others == "" {
		return query, tables, nil
	}
	difference, err := t.difference(ctx, domain, runs, others, oldest(runs))
	return query + "UNION ALL (" + difference + ")", tables, err
}

// unkept returns the version up to which a kept one does not stop a row from being fresh. A snapshot's
// rows will have theirs kept anyway. Any other row must go the general way to raise its key's.
func (r *run) unkept() change.Version {
	for n, at := range r.all() {
		if r.isFresh(n) && !at.snapshots[at.row] {
			return ""
		}
	}
	return oldest([]*run{r})
}

// nearby returns a condition that a query's keys meet, and few others. It compares the given number of
// the key's parts, and a time stands in for the rest, which spares a set of the whole keys.
func (t *Table) nearby(bounds, keys string, parts int) string {
	if len(t.clocks) == 0 {
		parts = t.beforeClock
	}
	starts := "1"
	if prefix := strings.Join(t.key[:parts], ", "); prefix != "" {
		starts = "(" + prefix + ") IN (SELECT " + prefix + " FROM (" + keys + "))"
	}
	if len(t.clocks) == 0 {
		return starts
	}
	return "indexHint(" + bounds + " AND " + starts + ") AND " + t.sieve(keys)
}

// markFresh returns the runs with the fresh rows of one of them marked. Equal keys have equal
// digests, and two keys that merely share a digest are settled the general way.
func (t *Table) markFresh(runs []*run, at int) []*run {
	digests := make([][]uint64, len(runs))
	repeated := make(map[uint64]bool, runs[at].rows)
	for i, r := range runs {
		digests[i] = r.digests(t)
		for _, digest := range digests[i] {
			_, seen := repeated[digest]
			repeated[digest] = seen
		}
	}
	marked := *runs[at]
	marked.fresh = make([]bool, marked.rows)
	for n, place := range marked.all() {
		if place.inserts[place.row] && !repeated[digests[at][n]] {
			marked.fresh[n] = true
			marked.freshRows++
		}
	}
	runs = slices.Clone(runs)
	runs[at] = &marked
	return runs
}

// shortcut rests for longer after each miss in a row, so that a replay does not pay for two statements.
type shortcut struct {
	// least is the number of fresh rows from which a batch that has others too takes the shortcut.
	least int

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
	s.until, s.rest = s.rest, min(2*s.rest+1, 100)
	if !missed {
		s.until, s.rest = 0, 0
	}
}
