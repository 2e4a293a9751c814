package export

import (
	"context"
	"errors"
	"fmt"

	"github.com/apdex-stream/apdex-stream/internal/onec"
	"github.com/apdex-stream/apdex-stream/internal/store/clickhouse"
	"github.com/apdex-stream/apdex-stream/internal/store/collapse"
)

// 1C keeps one row for an operation, a start, a session and an hour of writing, and a second write replaces
// the first. An export tells of no delete, so two files may have a row each. The one written later is 1C's.
const registerKey = "operation_id, started_at, session, toStartOfHour(recorded_at)"

// A start in whole seconds may have lost its digits, and then different measurements share it.
const nearRound = `toDate(started_at) BETWEEN toDate(toDateTime(%[1]d, 'UTC')) AND toDate(toDateTime(%[2]d, 'UTC'))
	AND started_at BETWEEN toDateTime(%[1]d, 'UTC') AND toDateTime(%[2]d, 'UTC')
	AND recorded_at BETWEEN toDateTime(%[3]d, 'UTC') AND toDateTime(%[4]d, 'UTC')
	AND toUnixTimestamp64Milli(started_at) %% 1000 != 0`

// cancelReplaced follows the storing of a round's rows, and looks only at their period.
func (r *Reader) cancelReplaced(ctx context.Context) error {
	const hour = 3600
	started, written := r.round.started, r.round.numbered
	if written == (span{}) || r.config.Rekeyed {
		return nil
	}
	near := fmt.Sprintf(nearRound, started.From/1000, started.To/1000+1, max(0, written.From/1000-hour), written.To/1000+hour)
	return r.inStore(ctx, func(ctx context.Context, db *clickhouse.DB) error {
		table, err := collapse.Open(ctx, db, onec.Measurements().Name)
		if errors.Is(err, collapse.ErrUnsuitable) { // The rows go elsewhere.
			return nil
		}
		if err != nil {
			return err
		}
		return table.CancelReplaced(ctx, r.domain(), near, registerKey, onec.RecordedAt)
	})
}
