package maintain

import (
	"cmp"
	"context"
	"fmt"
	"time"

	"github.com/apdex-stream/apdex-stream/internal/app/maintain/classic"
	"github.com/apdex-stream/apdex-stream/internal/app/verify"
	"github.com/apdex-stream/apdex-stream/internal/host"
	"github.com/apdex-stream/apdex-stream/internal/source"
	"github.com/apdex-stream/apdex-stream/internal/store/clickhouse"
	"github.com/apdex-stream/apdex-stream/internal/store/schema"
)

// Verify compares ClickHouse with the source, or with the log if the source cannot be reached from the
// file or from sourceDSN, and records the result. With Options.Rebuild past events stand in for the log.
func (p *Pipeline) Verify(ctx context.Context, sourceDSN string, o verify.Options) (verify.Report, error) {
	job, err := p.job()
	if err != nil {
		return verify.Report{}, err
	}
	pending, err := schema.Pending(ctx, p.DB, p.writer.Migrations)
	if err == nil && len(pending) > 0 {
		err = fmt.Errorf("%s does not have this version's tables: run the pipeline first, or check the ClickHouse address", p.host.ClickHouse)
	}
	if err == nil && o.Repair {
		err = p.writer.Prepare(ctx)
	}
	if err == nil {
		err = p.spareHistory(ctx, job)
	}
	if err != nil {
		return verify.Report{}, err
	}
	report, err := p.check(ctx, job, sourceDSN, o)
	if ctx.Err() != nil {
		return report, cmp.Or(err, ctx.Err())
	}
	saving, cancel := context.WithTimeout(ctx, time.Minute)
	defer cancel()
	return report, cmp.Or(err, job.Save(saving, p.Name(), o, report, err))
}

func (p *Pipeline) check(ctx context.Context, job verify.Job, address string, o verify.Options) (verify.Report, error) {
	tables, err := p.tables(ctx, address)
	past, keepsEvents := p.source.(host.Replayer)
	switch {
	case err != nil:
		return verify.Report{}, err
	case tables != nil:
		defer func() { _ = tables.Close() }()
		return job.AgainstSource(ctx, tables, o)
	case o.Rebuild && keepsEvents:
		return job.FromEvents(ctx, past, o)
	case o.Rebuild:
		return verify.Report{}, fmt.Errorf("%s reads from %s, which cannot be read again: run `apdex-stream retire --data` and then the pipeline", p.File.Path, p.File.Input().Name)
	case keepsEvents:
		return job.AgainstLog(ctx, past.Stored(), o)
	}
	return job.AgainstLog(ctx, nil, o)
}

// tables returns the source's tables, or nil if neither the file nor the address leads to them.
func (p *Pipeline) tables(ctx context.Context, address string) (source.Tables, error) {
	if comparer, ok := p.source.(host.Comparer); ok {
		return comparer.Tables(ctx, p.DB, address)
	}
	if address != "" {
		return nil, fmt.Errorf("%s reads from %s, whose rows cannot be placed among a database's: leave the source address out", p.File.Path, p.File.Input().Name)
	}
	return nil, nil
}

// KeepAge is the age from which keep_history protects rows, or zero.
func (p *Pipeline) KeepAge() time.Duration {
	if p.onec == nil {
		return 0
	}
	return p.onec.Mapping.KeepOlderThan
}

// OpenClassic matches a classic table in db to the pipeline's register.
func (p *Pipeline) OpenClassic(ctx context.Context, db *clickhouse.DB, o classic.Options) (*classic.Table, error) {
	if p.onec == nil {
		return nil, fmt.Errorf("%s has no onec_apdex, which says what a measurement is", p.File.Path)
	}
	return classic.Open(ctx, db, p.onec.Mapping, o)
}

// Import loads a classic table's live rows, or with no Options.Repair only counts them.
func (p *Pipeline) Import(ctx context.Context, from *classic.Table, o verify.Options) (census classic.Census, _ verify.TableReport, _ error) {
	job, err := p.job()
	if err == nil {
		err = p.writer.Prepare(ctx)
	}
	if err != nil {
		return census, verify.TableReport{}, err
	}
	report, err := job.Import(ctx, o, func(visit func([][]byte) error) (err error) {
		census, err = from.Read(ctx, visit)
		return err
	})
	if err != nil {
		return census, verify.TableReport{}, err
	}
	return census, report.Tables[0], nil
}
