package deadletter

import (
	"context"
	"fmt"
	"slices"

	"github.com/apdex-stream/apdex-stream/internal/store/clickhouse"
)

// pageSize is how many letters are in memory at once.
const pageSize = 1000

// Pages passes visit the letters of a pipeline or a domain, oldest first: all, or those with the given
// ids, which must exist. visit may change its slice, and remove its letters.
func Pages(ctx context.Context, db *clickhouse.DB, f Filter, ids []string, visit func([]Letter) error) error {
	unseen := slices.Clone(ids)
	for f.Limit = pageSize; ; {
		page, err := List(ctx, db, f)
		if err != nil {
			return err
		}
		if len(page) == 0 {
			break
		}
		f.After = page[len(page)-1]
		if len(ids) > 0 {
			page = slices.DeleteFunc(page, func(l Letter) bool { return !slices.Contains(ids, l.ID) })
			for _, l := range page {
				unseen = slices.DeleteFunc(unseen, func(id string) bool { return id == l.ID })
			}
		}
		if err := visit(page); err != nil {
			return err
		}
	}
	if len(unseen) > 0 {
		return fmt.Errorf("there is no dead letter %s: `apdex-stream dead-letters list` shows the ids", unseen[0])
	}
	return nil
}
