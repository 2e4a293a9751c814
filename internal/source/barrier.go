package source

import (
	"context"
	"fmt"

	"github.com/apdex-stream/apdex-stream/internal/store/clickhouse"
	"github.com/apdex-stream/apdex-stream/internal/store/coredb"
)

// Barrier keeps out of a domain the rows that could not replace those which a source has stored there.
type Barrier string

// The barriers.
const (
	NoEvents    Barrier = "no events"
	NoDatabases Barrier = "no databases"
)

func (b Barrier) notes(domain string) coredb.Notes[string] {
	return coredb.Notes[string]{Domain: domain, Kind: "barrier"}
}

// Raise stands until the domain's rows are removed. held completes "the domain holds ...".
func (b Barrier) Raise(ctx context.Context, db *clickhouse.DB, domain, held string) error {
	return b.notes(domain).Put(ctx, db, map[string]string{string(b): held})
}

// Check fails if the barrier has been raised.
func (b Barrier) Check(ctx context.Context, db *clickhouse.DB, domain string) error {
	raised, err := b.notes(domain).All(ctx, db)
	if err != nil || raised[string(b)] == "" {
		return err
	}
	return fmt.Errorf("the domain %s holds %s: give this pipeline another domain, or remove the rows with `apdex-stream retire --data %[1]s`", domain, raised[string(b)])
}
