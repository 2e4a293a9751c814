package onecapdex

import (
	"context"
	"errors"
	"fmt"

	"github.com/apdex-stream/apdex-stream/internal/apdex"
	"github.com/apdex-stream/apdex-stream/internal/host"
	"github.com/apdex-stream/apdex-stream/internal/onec"
	"github.com/apdex-stream/apdex-stream/internal/source"
	"github.com/apdex-stream/apdex-stream/internal/store/clickhouse"
	"github.com/apdex-stream/apdex-stream/internal/store/health"
)

// task returns Prepare as a pipeline's task, which logs what waits for the operator.
func (c *Config) task(p *host.Pipeline, warn func(string)) host.Task {
	return func(ctx context.Context, address clickhouse.Config) (err error) {
		if p.Guest {
			return nil
		}
		db, err := clickhouse.Open(ctx, address)
		if err != nil {
			return err
		}
		defer func() { err = errors.Join(err, db.Close()) }()
		if !p.Layout.Exports && !p.Upkeep {
			if err := source.NoDatabases.Check(ctx, db, c.Mapping.Domain); err != nil {
				return err
			}
		}
		return c.Prepare(ctx, db, warn)
	}
}

// Published returns the settings that the store keeps for the domain.
func (c *Config) Published() apdex.Settings {
	s := c.Settings
	s.KeepAge = c.Mapping.KeepOlderThan
	return s
}

// Prepare brings ClickHouse in line with the YAML: its extra columns, then its settings. What only
// a command may do is left as a reminder, and told to warn.
func (c *Config) Prepare(ctx context.Context, db *clickhouse.DB, warn func(string)) error {
	if err := onec.AddColumns(ctx, db, onec.Measurements().Name, c.Extra); err != nil {
		return err
	}
	expiry, err := apdex.Publish(ctx, db, c.Published())
	if err != nil {
		return err
	}
	names, err := c.Mapping.ClearNames(ctx, db)
	if err != nil {
		return err
	}
	retention := health.Reminder{Domain: c.Mapping.Domain, Kind: "retention_shortened"}
	if expiry.Waits {
		retention.Text = fmt.Sprintf("keep_history.retention is shorter than before, and is not applied yet: it would remove %d of %d measurements. "+
			"Run `apdex-stream expire` on the pipeline's file, or put the old value back", expiry.Going, expiry.Stored)
	}
	history := health.Reminder{Domain: c.Mapping.Domain, Kind: "history_given_up"}
	if expiry.Exposed > 0 {
		history.Text = fmt.Sprintf("keep_history keeps less than before, but snapshots and repairs still spare %d old measurements, which 1C may no longer have. "+
			"Run `apdex-stream expire` on the pipeline's file, or put the old value back", expiry.Exposed)
	}
	masking := health.Reminder{Domain: c.Mapping.Domain, Kind: "names_not_masked"}
	if len(names) > 0 {
		masking.Text = fmt.Sprintf("%d user names were stored before mask_users was set, and are still readable. Run `apdex-stream mask` on the pipeline's file", len(names))
	}
	for _, reminder := range []health.Reminder{retention, history, masking} {
		if reminder.Text != "" {
			warn(reminder.Text)
		}
		if err := health.Remind(ctx, db, reminder); err != nil {
			return err
		}
	}
	return nil
}
