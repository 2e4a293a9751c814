// Package retire takes a domain out of service.
package retire

import (
	"context"
	_ "embed"
	"fmt"
	"slices"

	"github.com/apdex-stream/apdex-stream/internal/apdex"
	"github.com/apdex-stream/apdex-stream/internal/store/checkpoint"
	"github.com/apdex-stream/apdex-stream/internal/store/clickhouse"
	"github.com/apdex-stream/apdex-stream/internal/store/doubt"
	"github.com/apdex-stream/apdex-stream/internal/store/health"
	"github.com/apdex-stream/apdex-stream/internal/store/schema"
)

// The logs come first: were the removal cut short, a log without its rows would have a repair store them again.
var dataTables = []string{
	"measurements_changes", "operations_changes", "profiles_changes", "profile_operations_changes",
	"measurements_versions", "operations_versions", "profiles_versions", "profile_operations_versions",
	"measurements", "operations", "profiles", "profile_operations", "dead_letters", "verifications", "reminders",
}

//go:embed domains.sql
var domainsSQL string

// Domain is what ClickHouse knows of a domain that no process is working on.
type Domain struct {
	Name string
	// checkpointKeys are those that its pipelines have reported.
	checkpointKeys []string
	// ReadsKafka is set when a pipeline's place is in a consumer group.
	ReadsKafka bool

	db *clickhouse.DB
}

// Find returns a domain, unless it is unknown or its pipeline is running.
func Find(ctx context.Context, db *clickhouse.DB, name string) (*Domain, error) {
	if err := schema.Migrate(ctx, db, schema.Apdex); err != nil {
		return nil, err
	}
	var known []string
	if err := db.QueryRow(ctx, domainsSQL).Scan(&known); err != nil {
		return nil, err
	}
	if !slices.Contains(known, name) {
		return nil, fmt.Errorf("there is no domain %q in the database %s at %s; it has %q", name, db.Database, db.Address, known)
	}
	reports, err := health.List(ctx, db)
	if err != nil {
		return nil, err
	}
	d := &Domain{Name: name, db: db}
	for _, report := range reports {
		if report.Domain != name {
			continue
		}
		running := report.Running()
		if d.ReadsKafka = d.ReadsKafka || report.Input == "kafka"; report.CheckpointKey != "" {
			record, err := checkpoint.Load(ctx, db, report.CheckpointKey)
			if err == nil && record.HolderExited() && report.Standbys == 0 {
				running = false
			}
			d.checkpointKeys = append(d.checkpointKeys, report.CheckpointKey)
		}
		if running {
			return nil, fmt.Errorf("%s is running in %s, and would carry on: stop it, or take its file out of the folder, first", report.Pipeline, report.Process)
		}
	}
	return d, nil
}

// Retire removes the domain's checkpoints, and takes it off `status`, the page and the metrics.
func (d *Domain) Retire(ctx context.Context) error {
	for _, key := range d.checkpointKeys {
		if err := checkpoint.Delete(ctx, d.db, key); err != nil {
			return err
		}
	}
	if err := apdex.Retire(ctx, d.db, d.Name); err != nil {
		return err
	}
	// Last, since a second try finds the checkpoints through it.
	return health.Forget(ctx, d.db, d.Name)
}

// RemoveData removes every row of the domain, and returns how many measurements those were.
func (d *Domain) RemoveData(ctx context.Context) (measurements int64, err error) {
	where := " WHERE domain = " + clickhouse.Literal(d.Name)
	if err := d.db.QueryRow(ctx, "SELECT sum(sign) FROM measurements"+where).Scan(&measurements); err != nil {
		return 0, err
	}
	for _, table := range dataTables {
		// A table has its versions only once it has been written to.
		err := d.db.Exec(ctx, "ALTER TABLE "+table+" DELETE"+where+" SETTINGS mutations_sync = 1")
		if err != nil && clickhouse.Code(err) != clickhouse.CodeUnknownTable {
			return 0, fmt.Errorf("clear %s: %w", table, err)
		}
	}
	if err := d.clearDoubts(ctx); err != nil {
		return 0, err
	}
	return measurements, apdex.Forget(ctx, d.db, d.Name)
}

func (d *Domain) clearDoubts(ctx context.Context) error {
	parts, err := doubt.NoticeLostParts(ctx, d.db)
	if err != nil {
		return err
	}
	if err := doubt.MarkHealed(ctx, d.db, slices.DeleteFunc(parts, func(p doubt.LostPart) bool { return p.Domain != d.Name })); err != nil {
		return err
	}
	return d.db.Exec(ctx, "ALTER TABLE doubts DELETE WHERE domain = ? SETTINGS mutations_sync = 1", d.Name)
}
