package collapse

import (
	"context"
	"fmt"

	"github.com/apdex-stream/apdex-stream/internal/store/clickhouse"
)

// Check reports why Open would refuse a table. Unlike Open, it changes nothing.
func Check(ctx context.Context, db *clickhouse.DB, name string) (err error) {
	t := &Table{byName: map[string]int{}}
	if t.definition, err = describe(ctx, db, name); err != nil {
		return err
	}
	if err := t.interpret(); err != nil {
		return fmt.Errorf("%w %s.%s: %w", ErrUnsuitable, db.Database, name, err)
	}
	return nil
}
