package collapse

import (
	"context"
	"fmt"

	"github.com/apdex-stream/apdex-stream/internal/change"
	"github.com/apdex-stream/apdex-stream/internal/store/clickhouse"
)

// Inspect reads a table's definition, and unlike Open changes nothing. The result serves to encode
// rows and to ask about the table, not to write it.
func Inspect(ctx context.Context, db *clickhouse.DB, name string) (*Table, error) {
	d, err := describe(ctx, db, name)
	if err != nil {
		return nil, err
	}
	t := &Table{Name: name, LogName: name + "_changes", db: db, definition: d, byName: map[string]int{}}
	if err := t.interpret(); err != nil {
		return nil, fmt.Errorf("%w %s.%s: %w", ErrUnsuitable, db.Database, name, err)
	}
	return t, t.loadUnits(ctx)
}

// DefaultsToNull reports whether a row that lacks the column is stored with NULL in it.
func (t *Table) DefaultsToNull(column string) bool {
	at, ok := t.byName[column]
	return ok && t.columns[at].Default == "NULL"
}

// Contents is what a table and its log hold of a domain.
type Contents struct {
	Rows bool
	// Streamed says that the log has a change or a snapshot row, and Imported and Exported that it has such rows.
	Streamed, Imported, Exported bool
	// Epoch is the highest in the log, or the one that was asked about if none is higher.
	Epoch uint16
}

// Contents looks at a domain's rows. Only the part of the log above an epoch is read in full.
func (t *Table) Contents(ctx context.Context, domain string, epoch uint16) (Contents, error) {
	c := Contents{Epoch: epoch}
	values := vars{
		"where": t.InDomain(domain), "lowest": clickhouse.Literal(string(change.Lowest)), "replaced": clickhouse.Literal(string(change.Replaced)),
		// 'z' sorts above every digit of a commit.
		"above": clickhouse.Literal(fmt.Sprintf("%04xz", epoch)),
	}
	ctx = t.with(ctx, nil)
	if err := t.db.QueryRow(ctx, t.render("has_rows", values)).Scan(&c.Rows); err != nil {
		return c, fmt.Errorf("look at %s: %w", t.Name, err)
	}
	// The table of versions outlives the log's entries.
	for _, name := range []string{t.LogName, t.Name + "_versions"} {
		var (
			streamed, imported, exported bool
			newest                       string
		)
		values["log"] = clickhouse.Quote(name)
		err := t.db.QueryRow(ctx, t.render("log_contents", values)).Scan(&streamed, &imported, &exported, &newest)
		if err != nil && clickhouse.Code(err) != clickhouse.CodeUnknownTable {
			return c, fmt.Errorf("look at %s: %w", name, err)
		}
		c.Streamed, c.Imported, c.Exported = c.Streamed || streamed, c.Imported || imported, c.Exported || exported
		if higher, _, err := change.Version(newest).Commit(); err == nil {
			c.Epoch = max(c.Epoch, higher)
		}
	}
	return c, nil
}
