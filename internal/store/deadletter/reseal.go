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
func (s Seal) SealStored(ctx context.Context, db *clickhouse.DB, pipeline, domain string) (sealed int, err error) {
	err = Pages(ctx, db, Filter{}, nil, func(page []Letter) error {
		page = slices.DeleteFunc(page, func(l Letter) bool {
			return l.Sealed() || l.Pipeline != pipeline && (domain == "" || l.Domain != domain)
		})
		byPipeline, ids := map[string][]Letter{}, map[string][]string{}
		for _, l := range page {
			byPipeline[l.Pipeline], ids[l.Pipeline] = append(byPipeline[l.Pipeline], s.Close(l)), append(ids[l.Pipeline], l.ID)
		}
		for name, letters := range byPipeline {
			if _, err := Put(ctx, db, letters); err != nil {
				return err
			}
			if err := Remove(ctx, db, name, ids[name]); err != nil {
				return err
			}
			sealed += len(letters)
		}
		return nil
	})
	return sealed, err
}
