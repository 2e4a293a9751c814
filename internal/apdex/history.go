package apdex

import (
	"context"
	"fmt"
	"strings"

	"github.com/apdex-stream/apdex-stream/internal/store/clickhouse"
)

// RefillHistory makes good, as far as it can be, a history of targets that has lost rows. Today's targets
// are right afterwards. It is safe to repeat.
func RefillHistory(ctx context.Context, db *clickhouse.DB, domain string) error {
	script, err := render("refill", domain)
	if err != nil {
		return err
	}
	for statement := range strings.SplitSeq(strings.ReplaceAll(script, "\r\n", "\n"), ";\n") {
		if err := db.Exec(ctx, statement); err != nil {
			return fmt.Errorf("refill the history of targets: %w", err)
		}
	}
	return nil
}
