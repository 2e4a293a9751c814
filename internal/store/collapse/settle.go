package collapse

import (
	"context"
	"fmt"
	"slices"
	"strings"

	ch "github.com/ClickHouse/clickhouse-go/v2"
	"github.com/ClickHouse/clickhouse-go/v2/ext"

	"github.com/apdex-stream/apdex-stream/internal/change"
	"github.com/apdex-stream/apdex-stream/internal/store/clickhouse"
	"github.com/apdex-stream/apdex-stream/internal/store/columnar"
)

// Write logs a batch of a domain's rows and settles it. It is safe to repeat after any error, and
// beside other writers on the same server.
func (t *Table) Write(ctx context.Context, domain string, b *Batch) error {
	if err := t.Log(ctx, b); err != nil {
		return err
	}
	return t.Settle(ctx, domain, b)
}

// Log appends batches to the log. The table does not change until their keys are settled.
func (t *Table) Log(ctx context.Context, batches ...*Batch) error {
	return t.Fill(ctx, t.LogName, batches...)
}

// Fill appends batches to a table that has the log's columns.
func (t *Table) Fill(ctx context.Context, into string, batches ...*Batch) error {
	if err := t.saveUnits(ctx, batches); err != nil {
		return err
	}
	for _, r := range runsOf(batches...) {
		fields, names := r.fields(t, anyColumn)
		rows, err := columnar.External("_rows", r.rows, append(fields,
			r.field("_sign", signType, func(k *block) columnar.Column { return k.sign }),
			r.versions(),
			r.field("_source_time", timeType, func(k *block) columnar.Column { return k.time })))
		if err != nil {
			return err
		}
		statement := t.render("append", vars{"into": clickhouse.Quote(into), "given": quoteAll(names)})
		if err := t.db.Exec(t.with(ctx, nil, ch.WithExternalTable(rows)), statement); err != nil {
			return fmt.Errorf("append to %s: %w", into, err)
		}
	}
	return nil
}

// Settle makes the table agree with the log on exactly the keys of the batches, which must have
// been logged on this server: a key that the log does not know would lose its row.
func (t *Table) Settle(ctx context.Context, domain string, batches ...*Batch) error {
	const runsPerStatement = 32
	for runs := range slices.Chunk(runsOf(batches...), runsPerStatement) {
		if err := t.settleRuns(ctx, domain, runs); err != nil {
			return fmt.Errorf("settle %s: %w", t.Name, err)
		}
	}
	return nil
}

func (t *Table) settleRuns(ctx context.Context, domain string, runs []*run) error {
	settled, err := t.settleFresh(ctx, domain, runs)
	if err == nil && settled == nil {
		settled, err = runs, t.settle(ctx, domain, runs, oldest(runs))
	}
	if err != nil {
		return err
	}
	if err := t.keepVersions(ctx, settled, oldest(runs)); err != nil {
		return err
	}
	return t.replaceKept(ctx, domain, settled, false)
}

// settle needs each key to have a logged change at or above oldest. The log's index of versions
// then passes over all history but the batch itself, as a rule.
func (t *Table) settle(ctx context.Context, domain string, runs []*run, oldest change.Version) error {
	selected, keys, err := t.selection(runs, keyColumn)
	if err != nil {
		return err
	}
	query, err := t.difference(ctx, domain, runs, selected, oldest)
	if err != nil {
		return err
	}
	return t.insert(ctx, domain, query, nil, keys)
}

// difference returns a query for wanted minus stored, over the keys that a condition picks, but for stale ones.
func (t *Table) difference(ctx context.Context, domain string, runs []*run, selected string, oldest change.Version) (string, error) {
	values := vars{"selected": selected, "oldest": clickhouse.Literal(string(oldest))}
	values["difference"] = t.render("difference", values)
	mayBeStale, err := t.anyVersions(ctx, domain, runs, false, oldest)
	if !mayBeStale {
		return values["difference"], err
	}
	return t.render("stale", values), nil
}

// selection returns the condition that picks the keys of the rows that are not fresh, and the
// tables to send with it, which have the wanted columns.
func (t *Table) selection(runs []*run, wanted func(column) bool) (condition string, _ []*ext.Table, _ error) {
	keys, tables, err := t.keysOf(runs, wanted)
	if err != nil || keys == "" {
		return "", tables, err
	}
	return t.render("selected", vars{"bounds": t.bounds(runs, false), "sieve": t.sieve(keys), "keys": keys}), tables, nil
}

// keysOf returns a query for the keys of the rows that are not fresh, and the tables that it reads.
func (t *Table) keysOf(runs []*run, wanted func(column) bool) (query string, tables []*ext.Table, _ error) {
	var selects []string
	for _, r := range runs {
		table, err := r.external(t, wanted)
		if err != nil {
			return "", nil, err
		}
		tables = append(tables, table)
		if r.freshRows < r.rows {
			selects = append(selects, r.query(t, keyColumn, false))
		}
	}
	return strings.Join(selects, " UNION ALL "), tables, nil
}

// insert adds a query's rows to the table, under the domain's lock.
func (t *Table) insert(ctx context.Context, domain, query string, settings clickhouse.Settings, tables []*ext.Table) error {
	return t.db.ExecAlone(t.with(ctx, settings, ch.WithExternalTable(tables...)), t.lock(domain), t.render("insert", vars{"query": query}))
}

// lock returns the query id of a domain's settles. Releases must agree on it.
func (t *Table) lock(domain string) string {
	if !t.hasDomain {
		domain = ""
	}
	return "apdex-stream:settle:" + t.db.Database + ":" + t.Name + ":" + domain
}
