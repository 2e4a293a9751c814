package collapse

import (
	"cmp"
	"context"
	"fmt"
	"math/rand/v2"
	"slices"
	"strconv"
	"strings"
	"time"

	ch "github.com/ClickHouse/clickhouse-go/v2"
	"github.com/ClickHouse/clickhouse-go/v2/ext"

	"github.com/apdex-stream/apdex-stream/internal/change"
	"github.com/apdex-stream/apdex-stream/internal/clickhouse"
	"github.com/apdex-stream/apdex-stream/internal/columnar"
)

// Write logs a batch of a domain's rows and settles it. It is safe to repeat after any error, and
// beside other writers on the same server.
func (t *Table) Write(ctx context.Context, domain string, b *Batch) error {
	if err := t.Log(ctx, b); err != nil {
		return err
	}
	return t.Settle(ctx, domain, b)
}

// Log appends a batch to the log. The table does not change until its keys are settled.
func (t *Table) Log(ctx context.Context, b *Batch) error { return t.Fill(ctx, t.LogName, b) }

// Fill appends a batch to a table that has the log's columns.
func (t *Table) Fill(ctx context.Context, into string, b *Batch) error {
	for _, k := range filled(b) {
		fields, names := k.fields(b.table, func(column) bool { return true })
		rows, err := columnar.External("_rows", k.rows, append(fields,
			columnar.Field{Name: "_sign", Type: signType, Column: k.sign},
			columnar.Field{Name: "_version", Type: versionType, Column: k.version},
			columnar.Field{Name: "_source_time", Type: timeType, Column: k.time}))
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
	const blocksPerStatement = 32
	for blocks := range slices.Chunk(filled(batches...), blocksPerStatement) {
		done, err := t.settleNew(ctx, domain, blocks)
		if err == nil && !done {
			oldest := slices.MinFunc(blocks, func(a, b *block) int { return cmp.Compare(a.oldest, b.oldest) }).oldest
			err = t.settle(ctx, domain, blocks, oldest)
		}
		if err != nil {
			return fmt.Errorf("settle %s: %w", t.Name, err)
		}
	}
	return nil
}

// settle needs each key to have a logged change at or above oldest. The log's index of versions
// then passes over all history but the batch itself, as a rule.
func (t *Table) settle(ctx context.Context, domain string, blocks []*block, oldest change.Version) error {
	selected, keys, err := t.selection(blocks)
	if err != nil {
		return err
	}
	return t.locked(ctx, domain, t.render("settle", vars{"selected": selected, "oldest": clickhouse.Literal(string(oldest))}), nil, keys)
}

func filled(batches ...*Batch) (blocks []*block) {
	for _, b := range batches {
		blocks = append(blocks, b.blocks...)
	}
	return slices.DeleteFunc(blocks, func(k *block) bool { return k.rows == 0 })
}

// selection returns the condition that picks the blocks' keys, and the tables to send with it.
func (t *Table) selection(blocks []*block) (condition string, _ []*ext.Table, _ error) {
	keys, tables, err := t.external(blocks, func(c column) bool { return c.InKey })
	return t.render("selected", vars{"bounds": t.bounds(blocks), "keys": keys}), tables, err
}

// external returns a query for the wanted columns of the blocks, and the tables to send with it.
func (t *Table) external(blocks []*block, wanted func(column) bool) (query string, tables []*ext.Table, _ error) {
	var selects []string
	for n, k := range blocks {
		fields, names := k.fields(t, wanted)
		table, err := columnar.External("_batch"+strconv.Itoa(n), k.rows, fields)
		if err != nil {
			return "", nil, err
		}
		for i, field := range fields {
			names[i] = field.Name + " AS " + clickhouse.Quote(names[i])
		}
		tables, selects = append(tables, table), append(selects, "SELECT "+strings.Join(names, ", ")+" FROM "+table.Name())
	}
	return strings.Join(selects, " UNION ALL "), tables, nil
}

// locked runs a statement under the domain's lock. The lock is the query id: the server refuses an
// id that is running, whoever started it and whether or not that client is still there.
func (t *Table) locked(ctx context.Context, domain, statement string, settings clickhouse.Settings, tables []*ext.Table) error {
	for wait := 2 * time.Millisecond; ; wait = min(2*wait, 100*time.Millisecond) {
		err := t.db.Exec(t.with(ctx, settings, ch.WithQueryID(t.lock(domain)), ch.WithExternalTable(tables...)), statement)
		if clickhouse.Code(err) != clickhouse.CodeQueryIDInUse {
			return err
		}
		select {
		case <-ctx.Done():
			return ctx.Err()
		case <-time.After(wait + rand.N(wait)):
		}
	}
}

// lock returns the query id of a domain's settles. Releases must agree on it.
func (t *Table) lock(domain string) string {
	if !t.hasDomain {
		domain = ""
	}
	return "apdex-stream:settle:" + t.db.Database + ":" + t.Name + ":" + domain
}
