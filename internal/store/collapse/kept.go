package collapse

import (
	"context"
	"slices"
	"strings"
	"time"
)

// Kept describes a table whose old rows outlive their source rows, because their deletes are not sent.
//
// The source may then store another row under the same key of its own. Where the table's key is
// finer than the source's, both would stay, so the one with the lower version is cancelled.
type Kept struct {
	// Rows whose Column, a time in the key, is older than Age are kept.
	Column string
	Age    time.Duration
	// SourceKey identifies a source row, as SQL expressions of the key's columns.
	SourceKey []string
}

// keep makes rows with one source key count as rows of one key wherever that is only a hint:
// in bounds and digests. So none of them passes for fresh while another is stored.
func (t *Table) keep(kept Kept) {
	if kept.Age == 0 || len(kept.SourceKey) == 0 {
		return
	}
	t.kept = kept
	for i := range t.columns {
		c := &t.columns[i]
		c.bare = c.bare && slices.Contains(kept.SourceKey, c.Name)
	}
	t.clocks = slices.DeleteFunc(t.clocks, func(i int) bool { return !t.columns[i].bare })
}

// SourceKey returns what identifies a source row, as a list of SQL expressions.
func (t *Table) SourceKey() string {
	if t.kept.Age == 0 {
		return t.Key()
	}
	return strings.Join(t.kept.SourceKey, ", ")
}

// replaceKept cancels the rows that share a source key with a newer one, among the settled rows'.
// Only inserts are looked at, unless the runs are bare keys.
func (t *Table) replaceKept(ctx context.Context, domain string, runs []*run, bareKeys bool) error {
	if t.kept.Age == 0 || !t.anyKept(runs, bareKeys) {
		return nil
	}
	keys, tables, err := t.keysOf(runs, keyColumn)
	if err != nil {
		return err
	}
	rivals := t.render("selected", vars{"bounds": t.bounds(runs, false), "sieve": t.sieve(keys), "keys": keys, "key": t.SourceKey()})
	replaced := keyQuery{source: t.render("rivals", vars{"selected": rivals}), having: "any(_own) < any(_best)", version: "any(_best)", tables: tables}
	return t.eachKey(ctx, replaced, func(page *Batch) error { return t.Write(ctx, domain, page) })
}

// anyKept reports whether a row that is not fresh is old enough to be kept, by either clock.
func (t *Table) anyKept(runs []*run, bareKeys bool) bool {
	i, now := t.byName[t.kept.Column], time.Now().UnixMilli()
	clock := t.columns[i].Clock
	for _, r := range runs {
		for n, at := range r.all() {
			if r.isFresh(n) || !at.inserts[at.row] && !bareKeys {
				continue
			}
			lastDay := time.UnixMilli(max(now, timeType.Clock.Ticks(at.time, at.row))).Add(-t.kept.Age).Unix() / (24 * 60 * 60)
			if clock.Day(clock.Ticks(at.columns[i], at.row)) <= lastDay+1 {
				return true
			}
		}
	}
	return false
}
