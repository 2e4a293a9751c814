package maintain

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/apdex-stream/apdex-stream/internal/app/maintain/classic"
	"github.com/apdex-stream/apdex-stream/internal/app/verify"
	"github.com/apdex-stream/apdex-stream/internal/store/clickhouse"
	"github.com/apdex-stream/apdex-stream/internal/store/schema"
	"github.com/apdex-stream/apdex-stream/plugins/mssqlcdc"
)

// Verify compares ClickHouse with the source, or with the log if the source cannot be reached from the
// file or from sourceDSN, and records the result. With Options.Rebuild the topics stand in for the log.
func (p *Pipeline) Verify(ctx context.Context, sourceDSN string, o verify.Options) (verify.Report, error) {
	job, err := p.job()
	if err != nil {
		return verify.Report{}, err
	}
	pending, err := schema.Pending(ctx, p.DB, schema.Set(cmp.Or(p.File.Output().Text("migrations"), string(schema.Core))))
	if err == nil && len(pending) > 0 {
		err = fmt.Errorf("%s does not have this version's tables: run the pipeline first, or check the ClickHouse address", p.host.ClickHouse)
	}
	if err == nil && o.Repair {
		err = p.writer.Prepare(ctx)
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
	return report, cmp.Or(err, job.Save(saving, p.File.Name, o, report, err))
}

func (p *Pipeline) check(ctx context.Context, job verify.Job, sourceDSN string, o verify.Options) (verify.Report, error) {
	if err := p.readHistory(ctx); err != nil {
		return verify.Report{}, err
	}
	switch {
	case p.direct != nil:
		p.direct.Destination = mssqlcdc.Destination(p.host, p.direct.Tables)
		needs, err := p.direct.Destination.Needs(ctx, p.DB)
		if err != nil {
			return verify.Report{}, err
		}
		return job.AgainstSource(ctx, verify.Source{DSN: cmp.Or(sourceDSN, p.direct.DSN), Format: p.direct.Format, Needs: needs, Feed: verify.Direct{Config: *p.direct}}, o)
	case sourceDSN != "" && (p.topics == nil || p.onec == nil):
		return verify.Report{}, errors.New("a source address serves only a pipeline that reads Kafka through onec_apdex")
	case sourceDSN != "":
		return job.AgainstSource(ctx, verify.Source{DSN: sourceDSN, Feed: *p.topics}, o)
	case o.Rebuild && p.topics == nil:
		return verify.Report{}, fmt.Errorf("%s reads from %s, and only mssql_cdc and kafka can be read again: "+
			"run `apdex-stream retire --data` and then the pipeline", p.File.Path, p.File.Input().Name)
	case o.Rebuild:
		return job.FromTopics(ctx, *p.topics, o)
	}
	return job.AgainstLog(ctx, p.topics, o)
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
