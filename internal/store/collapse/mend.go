package collapse

import (
	"context"
	"fmt"
	"strings"
	"time"

	ch "github.com/ClickHouse/clickhouse-go/v2"

	"github.com/apdex-stream/apdex-stream/internal/store/clickhouse"
	"github.com/apdex-stream/apdex-stream/internal/store/replica"
)

// SettleSelected mends a domain's keys that a query gives: it must return the KeyColumns, by name.
// Keys that the log does not know, and stale ones, are left as they are. There may be any number.
func (t *Table) SettleSelected(ctx context.Context, domain, query string) error {
	logged := keyQuery{
		source: t.render("logged", vars{"where": t.InDomain(domain), "query": query}),
		having: "max(_chosen) AND max(_logged) != '' AND max(_logged) >= max(_kept)", version: "max(_logged)",
	}
	return t.eachKey(ctx, logged, func(page *Batch) error {
		if err := t.Mend(ctx, domain, page); err != nil {
			return err
		}
		if err := t.keepVersions(ctx, runsOf(page), page.Oldest()); err != nil {
			return err
		}
		return t.replaceKept(ctx, domain, runsOf(page), true)
	})
}

// SettleSince mends every key of a domain that was logged at or after a time by the server's clock.
func (t *Table) SettleSince(ctx context.Context, domain string, since time.Time) error {
	return t.SettleSelected(ctx, domain, fmt.Sprintf("SELECT %s FROM %s WHERE %s AND _arrived_at >= toDateTime(%d)",
		quoteAll(t.KeyColumns()), clickhouse.Quote(t.LogName), t.InDomain(domain), max(0, since.Unix())))
}

// Mend is Settle for keys whose stored rows may have come from elsewhere: a plain insert, or a
// part from another replica.
//
// Settling such a key makes its sum right, but not for good. A merge of +A +A alone gives one +A,
// which the cancel meant for the second then removes; and FINAL shows the row of -A +A. So the rows
// of a key that do not alternate are erased, and the key is settled from nothing.
func (t *Table) Mend(ctx context.Context, domain string, b *Batch) error {
	for settled := false; b.Len() > 0; settled = true {
		damaged, err := t.damaged(ctx, b)
		if err != nil || settled && len(damaged) == 0 {
			return err
		}
		if len(damaged) > 0 {
			if err := replica.CheckCanDelete(ctx, t.db); err != nil {
				return fmt.Errorf("erase damaged rows of %s: %w", t.Name, err)
			}
		}
		for partition, digests := range damaged {
			statement := t.render("erase", vars{"partition": clickhouse.Literal(partition), "digests": strings.Join(digests, ",")})
			// The wait is for this replica only: another may be down.
			if err := t.db.Exec(t.with(ctx, clickhouse.Settings{"lightweight_deletes_sync": 1}), statement); err != nil {
				return fmt.Errorf("erase damaged rows of %s: %w", t.Name, err)
			}
		}
		if err := t.settle(ctx, domain, runsOf(b), ""); err != nil {
			return fmt.Errorf("settle %s: %w", t.Name, err)
		}
	}
	return nil
}

// damaged returns digests of some of the batch's damaged keys, as SQL strings, by partition.
func (t *Table) damaged(ctx context.Context, b *Batch) (map[string][]string, error) {
	selected, keys, err := t.selection(runsOf(b), keyColumn)
	if err != nil {
		return nil, err
	}
	var partition, digest string
	damaged := map[string][]string{}
	return damaged, t.db.Each(t.with(ctx, nil, ch.WithExternalTable(keys...)), t.render("damaged", vars{"selected": selected}),
		[]any{&partition, &digest}, func() { damaged[partition] = append(damaged[partition], clickhouse.Literal(digest)) })
}
