package clickhousecollapse

import (
	"cmp"
	"context"
	"fmt"

	"github.com/apdex-stream/apdex-stream/internal/host"
	"github.com/apdex-stream/apdex-stream/internal/store/clickhouse"
	"github.com/apdex-stream/apdex-stream/internal/store/deadletter"
	"github.com/apdex-stream/apdex-stream/internal/store/health"
)

// Seal returns what the pipeline's dead letters are sealed with. The output's own secret comes
// first: a step that masks may mask any column.
func (c Config) Seal(pipeline *host.Pipeline) deadletter.Seal {
	seal := deadletter.Seal{Secret: c.lettersSecret}
	for _, mapping := range pipeline.Mappings() {
		if seal.Secret == "" {
			seal = mapping.Seal
		} else if mapping.Seal.Secret != "" {
			seal.Former = mapping.Seal.Secret
		}
	}
	return seal
}

// RemindOfLetters has `status` say whether a pipeline that masks has letters from before it did.
func (c Config) RemindOfLetters(ctx context.Context, db *clickhouse.DB, pipeline *host.Pipeline) error {
	domain, _ := c.destination(pipeline)
	reminder := health.Reminder{Domain: cmp.Or(domain, pipeline.Name), Kind: "letters_not_sealed"}
	if c.Seal(pipeline).Secret != "" {
		open, err := deadletter.CountUnsealed(ctx, db, pipeline.Name, domain)
		if err != nil {
			return err
		}
		if open > 0 {
			reminder.Text = fmt.Sprintf("%d dead letters were stored before masking was set, and are still readable. Run `apdex-stream mask` on the pipeline's file", open)
		}
	}
	return health.Remind(ctx, db, reminder)
}
