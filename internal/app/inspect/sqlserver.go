package inspect

import (
	"cmp"
	"context"
	"strconv"

	"github.com/redpanda-data/benthos/v4/public/service"

	"github.com/apdex-stream/apdex-stream/internal/app/doctor"
	"github.com/apdex-stream/apdex-stream/internal/app/pipelinefile"
	"github.com/apdex-stream/apdex-stream/internal/app/scaffold"
	"github.com/apdex-stream/apdex-stream/internal/change"
	"github.com/apdex-stream/apdex-stream/internal/source/cdc"
	"github.com/apdex-stream/apdex-stream/internal/source/mssql"
	"github.com/apdex-stream/apdex-stream/internal/store/clickhouse"
	"github.com/apdex-stream/apdex-stream/plugins/mssqlcdc"
)

type sqlServer struct {
	*Pipeline
	config cdc.Config
	db     *mssql.DB
}

func (p *Pipeline) openSQLServer(input pipelinefile.Component) (source, error) {
	conf, err := input.Parse(mssqlcdc.Spec())
	if err != nil {
		return nil, err
	}
	parsed, err := mssqlcdc.ConfigFromParsed(conf)
	if err == nil {
		err = parsed.Validate()
	}
	if err != nil {
		return nil, err
	}
	db, err := mssql.Open(parsed.DSN)
	return sqlServer{p, parsed.Config, db}, err
}

func (s sqlServer) check(ctx context.Context, r *doctor.Report, store *clickhouse.DB) bool {
	config := s.config
	config.Destination = mssqlcdc.Destination(s.host, config.Tables)
	if err := config.Destination.Validate(config.Tables); err != nil {
		r.Add(doctor.Problem, "file", err.Error(), "as above")
	}
	columns := map[mssql.Name][]string{}
	for _, table := range config.Tables {
		columns[table] = mssqlcdc.DeclaredColumns(s.host, table)
	}
	connected, readable := r.SQLServer(ctx, doctor.Source{
		DB: s.db, Tables: s.config.Tables, Columns: columns, Needs: s.needs(), EnablesCapture: s.config.EnableCapture,
		Scripts: scaffold.ScriptsPath(cmp.Or(s.file.Domain(), s.file.Name)),
	})
	if connected && store != nil {
		r.Checkpoint(ctx, s.db, store, config)
	}
	if mapping, ok := s.file.Processor("onec_apdex"); ok && connected {
		// The file has been linted, so what is not a number is the default.
		offset, _ := strconv.Atoi(mapping.Text("year_offset"))
		r.Metadata(ctx, s.db, doctor.Mapping{YearOffset: offset, Field: mapping.Text})
	}
	return readable
}

func (s sqlServer) sample(ctx context.Context, n int) (batch service.MessageBatch, err error) {
	database, err := mssql.ReadDatabase(ctx, s.db)
	if err != nil {
		return nil, mssql.Explain(err)
	}
	// Up to this many seeks for each table.
	const chunks = 40
	// No stored row will be ranked against these, so any position serves.
	options := cdc.ScanOptions{Position: change.Position{Snapshot: true}, Time: database.Now, Rows: max(n/chunks, 1), Format: s.config.Format, Needs: s.needs()}
	for _, options.Table = range s.config.Tables {
		events, err := cdc.Sample(ctx, s.db, options, n)
		if err != nil {
			return nil, mssql.Explain(err)
		}
		for _, event := range events {
			batch = append(batch, service.NewMessage(event))
		}
	}
	return batch, nil
}

func (s sqlServer) needs() cdc.Needs {
	d := mssqlcdc.Destination(s.host, s.config.Tables)
	return cdc.Needs{Script: d.Script, Own: s.target.tables[d.Table]}
}

func (s sqlServer) close() error { return s.db.Close() }
