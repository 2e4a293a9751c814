package apdex

import (
	"context"

	"github.com/google/uuid"

	"github.com/apdex-stream/apdex-stream/internal/store/clickhouse"
)

// Title returns what 1C calls an operation, or its UUID if the catalog does not have it.
func Title(ctx context.Context, db *clickhouse.DB, domain string, operation uuid.UUID) (string, error) {
	type row struct {
		Title string `ch:"title"`
	}
	title := operation.String()
	err := each(ctx, db, "title", Selection{Domain: domain, OperationID: title}, func(r row) { title = r.Title })
	return title, err
}
