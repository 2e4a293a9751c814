package deadletter

import (
	"context"
	"fmt"
	"slices"

	"github.com/apdex-stream/apdex-stream/internal/store/clickhouse"
)

// unsealed selects the letters of a pipeline, and of its domain under the file's former names, that are not sealed.
func unsealed(pipeline, domain string) string {
	return fmt.Sprintf(" WHERE (pipeline = %s OR domain != '' AND domain = %s) AND NOT startsWith(raw, '%s')",
		clickhouse.Literal(pipeline), clickhouse.Literal(domain), sealedPrefix)
}

// CountUnsealed returns how many letters SealStored would seal.
func CountUnsealed(ctx context.Context, db *clickhouse.DB, pipeline, domain string) (n uint64, err error) {
	if err := db.QueryRow(ctx, "SELECT uniqExact(pipeline, id) FROM dead_letters"+unsealed(pipeline, domain)).Scan(&n); err != nil {
		return 0, fmt.Errorf("count dead letters: %w", err)
	}
	return n, nil
}

// SealStored seals the letters that were stored before a pipeline had a secret. They keep their age.
func (s Seal) SealStored(ctx context.Context, db *clickhouse.DB, pipeline, domain string) (n int, err error) {
	var sealed []Letter
	err = Pages(ctx, db, Filter{}, nil, func(page []Letter) error {
		page = slices.DeleteFunc(page, func(l Letter) bool {
			return l.Sealed() || l.Pipeline != pipeline && (domain == "" || l.Domain != domain)
		})
		for _, l := range page {
			l.Pipeline = pipeline
			sealed = append(sealed, s.Close(l))
		}
		if _, err := Put(ctx, db, sealed); err != nil {
			return err
		}
		n, sealed = n+len(sealed), nil
		return Remove(ctx, db, page)
	})
	return n, err
}
