// Package onecpoll is the onec_poll input.
package onecpoll

import (
	"cmp"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/redpanda-data/benthos/v4/public/service"

	"github.com/apdex-stream/apdex-stream/internal/host"
	"github.com/apdex-stream/apdex-stream/internal/onec"
	"github.com/apdex-stream/apdex-stream/internal/source/feed"
	"github.com/apdex-stream/apdex-stream/internal/source/poll"
)

// Name is the input's name in a pipeline file.
const Name = "onec_poll"

const (
	fieldDSN           = "dsn"
	fieldTables        = "tables"
	fieldCheckpointKey = "checkpoint_key"
	fieldWrittenAt     = "written_at"
	fieldSnapshot      = "stream_snapshot"
	fieldCheckRate     = "check_rows_per_second"
	fieldPollInterval  = "poll_interval"
	fieldCheckInterval = "check_interval"
	fieldOverlap       = "overlap"
	fieldBatchSize     = "batch_size"
	fieldQueryTimeout  = "query_timeout"
	fieldTakeoverAfter = "takeover_after"
	fieldRewindMargin  = "rewind_margin"
)

// Spec describes the input.
func Spec() *service.ConfigSpec {
	unused := func(f *service.ConfigField) *service.ConfigField {
		return f.Optional().Advanced().Description("Has no effect. It is accepted so that a file written for `mssql_cdc` works as it is.")
	}
	duration := func(name, value, description string) *service.ConfigField {
		return service.NewDurationField(name).Default(value).Advanced().Description(description)
	}
	return service.NewConfigSpec().
		Stable().
		Categories("Services").
		Summary("Reads 1C's register of time measurements and its catalogs with SELECT alone, on any edition of SQL Server or on PostgreSQL.").
		Description(`
It takes the place of `+"`mssql_cdc`"+` with the rest of the file unchanged. Each message is a Debezium event.

It reads all rows once, and resumes if that is cut short. Then it seeks on the index of the write time for new rows.
Beside that it reads older rows again at a bounded rate, recent hours most often, and compares each hour's count and checksum with
those of its last reading. An hour that differs is stored anew. That finds late commits, imports, replaced rows and deletes.
`+"`apdex-stream status`"+` shows the age of the last pass over all rows.

A restructuring, an `+"`X1`"+` twin and a restore need no command. A second process with the same checkpoint key stands by.`).
		Fields(
			service.NewStringField(fieldDSN).Secret().
				Description("A connection string of SQL Server, as for `mssql_cdc`, or a `postgres://` URL. It names the database. The password needs no escaping.").
				Example("postgres://apdex:secret@pg1:5432/orders").
				Example(`Server=sql1\SQLEXPRESS;Database=orders;User ID=apdex;Password=secret`),
			service.NewStringListField(fieldTables).
				Description("The register and its catalogs. If a table has a twin with the suffix `X1`, that is read. "+
					"On PostgreSQL letter case does not count, and the schema `dbo` stands for `public`.").
				Example([]string{"dbo._InfoRg29771", "dbo._Reference105"}),
			service.NewStringField(fieldCheckpointKey).
				Description("The name of this pipeline's checkpoint. No other pipeline may use it.").Example("orders"),
			service.NewStringField(fieldWrittenAt).Default("").Example("_Fld29779").
				Description("The register's column ДатаЗаписи. When empty it is `measurements.recorded_at` of `onec_apdex`."),
			service.NewBoolField(fieldSnapshot).Default(true).
				Description("Whether to read the rows that were written before the first start."),
			service.NewIntField(fieldCheckRate).Default(1000).
				Description("How many older rows are read again in a second, at most. After a restore, or for `verify`, a pass goes 20 times as fast."),
			duration(fieldPollInterval, "1s", "How often new rows are asked for."),
			duration(fieldCheckInterval, "10s", "How often the overlap, the catalogs and the tables' definitions are read, and the least pause between passes."),
			duration(fieldOverlap, "2m", "How far back all rows are read again at each check. A row that commits later than that is found by a pass."),
			service.NewIntField(fieldBatchSize).Default(2000).Advanced().
				Description("The most rows that one statement reads. More than 2000 counts as 2000, so that SQL Server never locks the table."),
			duration(fieldQueryTimeout, "2m", "How long a statement may take before the connection counts as lost."),
			duration(fieldTakeoverAfter, "20s", "How long a standby lets the working process stay silent before it takes over. Give all processes the same value."),
			duration(fieldRewindMargin, "10m", "How much, at least, is read again when the output moves to another ClickHouse replica."),
		).
		Fields(host.FormatFields()...).
		Fields(host.ExtrasFields()...).
		Fields(
			unused(service.NewStringField("on_gap")), unused(service.NewBoolField("enable_capture")),
			unused(service.NewDurationField("capture_timeout")), unused(service.NewStringField("server_time_zone")),
		).
		Example("An infobase on PostgreSQL", "Reads the register and its catalog, and keeps up with them.", `
input:
  onec_poll:
    dsn: '${ORDERS_POSTGRES_DSN}'
    tables: [_inforg29771, _reference105]
    checkpoint_key: orders
    written_at: _fld29779
`)
}

func configFromParsed(conf *service.ParsedConfig) (poll.Config, error) {
	f := host.FieldsOf(conf)
	c := poll.Config{
		DSN:                f.Text(fieldDSN),
		Tables:             f.Tables(fieldTables),
		CheckpointKey:      f.Text(fieldCheckpointKey),
		WrittenAt:          strings.TrimSpace(f.Text(fieldWrittenAt)),
		Snapshot:           f.Flag(fieldSnapshot),
		PageRows:           f.Int(fieldBatchSize),
		CheckRowsPerSecond: f.Int(fieldCheckRate),
		PollInterval:       f.Duration(fieldPollInterval),
		CheckInterval:      f.Duration(fieldCheckInterval),
		Overlap:            f.Duration(fieldOverlap),
		QueryTimeout:       f.Duration(fieldQueryTimeout),
		TakeoverAfter:      f.Duration(fieldTakeoverAfter),
		RewindMargin:       f.Duration(fieldRewindMargin),
	}
	c.Format = f.Format(c.CheckpointKey)
	return c, cmp.Or(f.Err(), c.Validate())
}

// complete adds what the pipeline's processors have declared. A range of the store is swept by recorded_at,
// which must therefore be the source's write time and nothing else.
func complete(c *poll.Config, p *host.Pipeline) error {
	c.Destination, c.Columns = p.Destination(c.Tables), map[string][]string{}
	for _, name := range c.Tables {
		c.Columns[feed.TableKey(name)] = p.SourceColumns(name)
	}
	mapping := p.OneC()
	switch {
	case mapping == nil && p.Layout.Collapses:
		return errors.New("onec_poll stores rows only through onec_apdex: add that processor, or mirror an ordinary table with mssql_cdc")
	case mapping == nil && c.WrittenAt == "":
		return errors.New("written_at is empty: name the register's column ДатаЗаписи")
	case mapping == nil:
		return nil
	}
	columns := mapping.Tables[0].Columns
	recorded := columns[slices.IndexFunc(columns, func(c onec.Column) bool { return c.Name == onec.RecordedAt })].Source
	c.WrittenAt, c.YearOffset, c.Base64Text = cmp.Or(c.WrittenAt, recorded), &mapping.YearOffset, mapping.Base64Text
	if !strings.EqualFold(c.WrittenAt, recorded) {
		return fmt.Errorf("written_at is %s and measurements.recorded_at is %s: both must be the column of ДатаЗаписи", c.WrittenAt, recorded)
	}
	assigned := regexp.MustCompile(`(?i)\b(` + onec.RecordedAt + `|` + regexp.QuoteMeta(recorded) + `)(\s*=[^=>]|"\s*:)`)
	if p.Layout.Collapses && assigned.MatchString(p.Layout.Script) {
		return errors.New("a step sets recorded_at, by which onec_poll tells the stored rows that the source has lost: leave that column as it is")
	}
	return c.Destination.Validate(c.Tables)
}
