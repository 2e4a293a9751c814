package maintain

import (
	"context"
	_ "embed"
	"errors"
	"fmt"
	"slices"

	"github.com/apdex-stream/apdex-stream/internal/apdex"
	"github.com/apdex-stream/apdex-stream/internal/app/pipelinefile"
	"github.com/apdex-stream/apdex-stream/internal/host"
	"github.com/apdex-stream/apdex-stream/internal/store/checkpoint"
	"github.com/apdex-stream/apdex-stream/internal/store/clickhouse"
	"github.com/apdex-stream/apdex-stream/internal/store/coredb"
	"github.com/apdex-stream/apdex-stream/internal/store/doubt"
	"github.com/apdex-stream/apdex-stream/internal/store/health"
	"github.com/apdex-stream/apdex-stream/internal/store/schema"
)

// The logs come first: were the removal cut short, a log without its rows would have a repair store them again.
var dataTables = []string{
	"measurements_changes", "operations_changes", "profiles_changes", "profile_operations_changes",
	"measurements_versions", "operations_versions", "profiles_versions", "profile_operations_versions",
	"measurements", "operations", "profiles", "profile_operations", "dead_letters", "verifications", "reminders",
	"export_files", "export_operations", "measurement_totals",
}

//go:embed domains.sql
var domainsSQL string

// Domain is what ClickHouse knows of a domain that no process is working on.
type Domain struct {
	Name string
	// reports are those of its pipelines.
	reports []health.Report

	db *clickhouse.DB
}

// FindDomain returns a domain, unless it is unknown or its pipeline is running.
func FindDomain(ctx context.Context, db *clickhouse.DB, name string) (*Domain, error) {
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
		if report.CheckpointKey != "" {
			record, err := checkpoint.Load[struct{}](ctx, db, report.CheckpointKey)
			running = running && (err != nil || !record.HolderExited() || report.Standbys > 0)
		}
		d.reports = append(d.reports, report)
		if running {
			return nil, fmt.Errorf("%s is running in %s, and would carry on: stop it, or take its file out of the folder, first", report.Pipeline, report.Process)
		}
	}
	return d, nil
}

// Retire has the domain's inputs forget their places, and takes it off `status`, the page and the
// metrics. file is nil if only the domain was named. It returns what is left for the operator.
func (d *Domain) Retire(ctx context.Context, file *pipelinefile.File) (advice string, err error) {
	if file != nil {
		if advice, err = d.forgetFile(ctx, file); err != nil {
			return "", fmt.Errorf("%w; to leave that as it is, name the domain instead of its file", err)
		}
	}
	for _, report := range d.reports {
		if forget := host.Inputs[report.Input].Forget; forget != nil && (file == nil || report.CheckpointKey != "") {
			more, err := forget(ctx, d.db, host.Retired{Domain: d.Name, CheckpointKey: report.CheckpointKey})
			if err != nil {
				return "", err
			}
			advice += more
		}
	}
	if err := apdex.Retire(ctx, d.db, d.Name); err != nil {
		return "", err
	}
	// Last, since a second try finds the checkpoints through it.
	return advice, health.Forget(ctx, d.db, d.Name)
}

func (d *Domain) forgetFile(ctx context.Context, file *pipelinefile.File) (advice string, _ error) {
	written := file.Input()
	input := host.Inputs[written.Name]
	if input.Forget == nil {
		return "", nil
	}
	conf, err := written.Parse(input.Spec())
	if err != nil {
		return "", err
	}
	return input.Forget(ctx, d.db, host.Retired{Domain: d.Name, CheckpointKey: written.Text(input.Place), Config: conf, Unset: errors.Join(file.Unset...)})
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
	carried := d.db.Exec(ctx, "ALTER TABLE carried_values DELETE WHERE has(?, table_name) AND JSONExtractString(key, 'domain') = ? SETTINGS mutations_sync = 1", dataTables, d.Name)
	if err := errors.Join(carried, d.clearDoubts(ctx), coredb.ForgetNotes(ctx, d.db, d.Name)); err != nil {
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
