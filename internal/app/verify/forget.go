package verify

import (
	"context"
	"fmt"

	"github.com/apdex-stream/apdex-stream/internal/store/clickhouse"
)

// ForgetValues removes what earlier checks of a pipeline may hold of its rows: the causes in their
// results, and the scratch tables of one that was killed.
func ForgetValues(ctx context.Context, db *clickhouse.DB, pipeline, domain string) error {
	err := db.Exec(ctx, "ALTER TABLE verifications UPDATE summary = 'could not tell' WHERE (pipeline = ? OR domain != '' AND domain = ?) "+
		"AND outcome = 'unknown' SETTINGS mutations_sync = 1", pipeline, domain)
	if err != nil {
		return fmt.Errorf("clear the results of checks: %w", err)
	}
	var scratch []string
	err = db.QueryRow(ctx, "SELECT groupArray(table) FROM system.columns WHERE database = currentDatabase() AND startsWith(table, '_verify_') AND name = '_version'").Scan(&scratch)
	if err != nil {
		return fmt.Errorf("list scratch tables: %w", err)
	}
	for _, name := range scratch {
		var others bool
		// An error means that the table has no domain, or has just been dropped.
		_ = db.QueryRow(ctx, "SELECT toBool(countIf(domain = ?) = 0) FROM "+clickhouse.Quote(name), domain).Scan(&others)
		if others {
			continue
		}
		if err := dropScratch(ctx, db, name); err != nil {
			return err
		}
	}
	return nil
}

func dropScratch(ctx context.Context, db *clickhouse.DB, name string) error {
	if err := db.Exec(ctx, "DROP TABLE IF EXISTS "+clickhouse.Quote(name)+" SETTINGS max_table_size_to_drop = 0"); err != nil {
		return fmt.Errorf("drop a scratch table: %w", err)
	}
	return nil
}
