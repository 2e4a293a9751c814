// Package maintain puts a pipeline file's own processors to work outside its stream: to verify, rebuild
// and import its rows, and to replay its dead letters.
package maintain

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/apdex-stream/apdex-stream/internal/app/pipelinefile"
	"github.com/apdex-stream/apdex-stream/internal/app/verify"
	"github.com/apdex-stream/apdex-stream/internal/change"
	"github.com/apdex-stream/apdex-stream/internal/host"
	"github.com/apdex-stream/apdex-stream/internal/onec"
	"github.com/apdex-stream/apdex-stream/internal/source/cdc"
	"github.com/apdex-stream/apdex-stream/internal/source/mssql"
	"github.com/apdex-stream/apdex-stream/internal/store/clickhouse"
	"github.com/apdex-stream/apdex-stream/internal/store/replica"
	"github.com/apdex-stream/apdex-stream/plugins/clickhousecollapse"
	"github.com/apdex-stream/apdex-stream/plugins/kafka"
	"github.com/apdex-stream/apdex-stream/plugins/mssqlcdc"
	"github.com/apdex-stream/apdex-stream/plugins/onecapdex"
)

const (
	outputName = "clickhouse_collapse"
	kafkaName  = "kafka"
)

// Pipeline is a file with its processors built, connected to ClickHouse.
type Pipeline struct {
	File *pipelinefile.File
	DB   *clickhouse.DB
	// Zone is the one that the domain's dates are in.
	Zone *time.Location

	host        *host.Pipeline
	processors  *pipelinefile.Processors
	writer      *clickhousecollapse.Writer
	ownsTable   bool
	allMetadata bool
	// onec is nil without onec_apdex. Of direct and topics, the one for the file's input is set.
	onec   *onecapdex.Config
	direct *cdc.Config
	topics *verify.Topics
}

// Open reads what the file says, and connects to ClickHouse alone.
func Open(ctx context.Context, file *pipelinefile.File, address clickhouse.Config) (*Pipeline, error) {
	if name := file.Output().Name; name != outputName {
		return nil, fmt.Errorf("%s writes to %s: name the file whose output is %s", file.Path, name, outputName)
	}
	p := &Pipeline{File: file, Zone: time.UTC, host: host.New(file.Name, address)}
	p.host.Upkeep = true
	if err := errors.Join(p.readMapping(), p.readInput()); err != nil {
		return nil, fmt.Errorf("%s: %w", file.Path, err)
	}
	output, err := file.Output().Parse(clickhousecollapse.Spec())
	if err != nil {
		return nil, err
	}
	if p.ownsTable, err = output.FieldBool("owns_table"); err != nil {
		return nil, err
	}
	if p.processors, err = file.Processors(p.host); err != nil {
		return nil, err
	}
	if p.DB, err = replica.Open(ctx, address, file.Domain()); err != nil {
		return nil, errors.Join(err, p.processors.Close(ctx))
	}
	if p.writer, err = clickhousecollapse.NewWriter(output, p.host, p.DB); err != nil {
		return nil, errors.Join(err, p.Close())
	}
	return p, nil
}

// Close releases the processors and the connection.
func (p *Pipeline) Close() error {
	return errors.Join(p.processors.Close(context.Background()), p.DB.Close())
}

func (p *Pipeline) readMapping() error {
	component, ok := p.File.Processor("onec_apdex")
	if !ok {
		return nil
	}
	parsed, err := component.Parse(onecapdex.Spec())
	if err != nil {
		return err
	}
	if p.onec, err = onecapdex.ConfigFromParsed(parsed); err != nil {
		return err
	}
	p.Zone, err = time.LoadLocation(p.onec.Settings.TimeZone)
	return err
}

func (p *Pipeline) readInput() error {
	switch input := p.File.Input(); input.Name {
	case mssqlcdc.Name:
		parsed, err := input.Parse(mssqlcdc.Spec())
		if err != nil {
			return err
		}
		config, err := mssqlcdc.ConfigFromParsed(parsed)
		p.direct = &config.Config
		return err
	case kafkaName:
		parsed, err := input.Parse(kafka.InputSpec())
		if err != nil {
			return err
		}
		p.topics = &verify.Topics{}
		if p.topics.Source, err = kafka.SourceFromParsed(parsed); err != nil {
			return err
		}
		p.allMetadata, err = parsed.FieldBool("all_metadata")
		return err
	}
	return nil
}

func (p *Pipeline) job() (verify.Job, error) {
	seal := p.writer.Seal(p.host)
	job := verify.Job{
		DB: p.DB, Domain: p.File.Domain(), OwnsTables: p.ownsTable, Mapper: mapper{p.processors, p.writer.Config, seal, p.allMetadata},
		Stepped: p.host.Layout.OwnSteps, Masks: seal.Secret != "" && len(seal.Columns) == 0,
	}
	if p.onec == nil {
		route := verify.Route{Name: p.writer.Table}
		if route.Name == "" || p.direct != nil && len(p.direct.Tables) != 1 {
			return job, fmt.Errorf("%s has no onec_apdex, so it can be checked only if it leads one source table to the output's `table`", p.File.Path)
		}
		if p.direct != nil {
			route.Source = p.direct.Tables[0]
		}
		job.Routes = []verify.Route{route}
		return job, nil
	}
	if p.writer.Table != "" && len(p.onec.Mapping.Tables) > 1 {
		return job, fmt.Errorf("%s leads several source tables to the output's one `table`, which cannot be checked", p.File.Path)
	}
	for _, t := range p.onec.Mapping.Tables {
		route := verify.Route{Source: p.sourceName(t.Source), Name: cmp.Or(p.writer.Table, t.Name)}
		if i := slices.IndexFunc(t.Columns, func(c onec.Column) bool { return c.Kind == onec.Start }); i >= 0 {
			route.TimeColumn, route.SourceTimeColumn = t.Columns[i].Name, t.Columns[i].Source
			route.AgeColumn, route.KeepAge, route.Retention = onec.RecordedAt, p.onec.Mapping.KeepOlderThan, p.onec.Settings.Retention
			route.SourceKey = onec.RegisterKey
			for _, c := range p.onec.Mapping.Masked() {
				route.Masked = append(route.Masked, c.Name)
			}
		}
		job.Routes = append(job.Routes, route)
	}
	return job, nil
}

// sourceName returns a mapped table as the input names it.
func (p *Pipeline) sourceName(table string) mssql.Name {
	if p.direct != nil {
		for _, name := range p.direct.Tables {
			if change.SameTable(name.Table, table) {
				return name
			}
		}
	}
	return mssql.Name{Schema: "dbo", Table: table}
}
