// Package mssqlcdc is the mssql_cdc input.
package mssqlcdc

import (
	"time"

	"github.com/redpanda-data/benthos/v4/public/service"

	"github.com/apdex-stream/apdex-stream/internal/host"
	"github.com/apdex-stream/apdex-stream/internal/source/cdc"
)

// Name is the input's name in a pipeline file.
const Name = "mssql_cdc"

const (
	fieldDSN            = "dsn"
	fieldTables         = "tables"
	fieldCheckpointKey  = "checkpoint_key"
	fieldSnapshot       = "stream_snapshot"
	fieldOnGap          = "on_gap"
	fieldEnableCapture  = "enable_capture"
	fieldBatchSize      = "batch_size"
	fieldPollInterval   = "poll_interval"
	fieldCheckInterval  = "check_interval"
	fieldQueryTimeout   = "query_timeout"
	fieldCaptureTimeout = "capture_timeout"
	fieldTakeoverAfter  = "takeover_after"
	fieldRewindMargin   = "rewind_margin"
	fieldTimeZone       = "server_time_zone"
)

// Spec describes the input.
func Spec() *service.ConfigSpec {
	return service.NewConfigSpec().
		Stable().
		Categories("Services").
		Summary("Reads SQL Server tables and their change data capture (CDC) tables as Debezium change events.").
		Description(`
Each message is a Debezium envelope in JSON, with no schema. Besides Debezium's fields, `+"`source`"+` has
`+"`command_id` and `epoch`, and on snapshot rows `run`"+`. The two rows of an update make one event, and a change
of key makes a delete and an insert. Computed columns are left out, since CDC does not record them.

The snapshot takes no table locks. It reads chunks in key order between pages of changes, and resumes
at its last stored key. So a row can come both in the snapshot and as a change, in either order:
`+"`debezium_to_sign`"+` gives each a version that settles it.

Delivery is at least once. The checkpoint is kept in the ClickHouse of config.yaml, whatever the output
is, and moves only over acknowledged batches. A rejected batch is delivered again, possibly after later
ones. Order holds within a table, not across tables.

A second process with the same checkpoint key stands by. A copy of the database, and the database
restored from a backup, are refused until `+"`apdex-stream accept-restore`"+` is run.`).
		Fields(
			service.NewStringField(fieldDSN).Secret().
				Description("A `sqlserver://` URL or an ADO connection string that names the database. The password needs no escaping. "+
					"A user written `DOMAIN\\user` logs in by NTLM. All is encrypted, and off loopback the server's certificate is checked: "+
					"`certificate=FILE` names its authority, and `TrustServerCertificate=true` skips the check.").
				Example("sqlserver://apdex:secret@sql1:1433?database=orders&certificate=ca.pem").
				Example(`Server=sql1\ERP;Database=orders;User ID=apdex;Password=secret`),
			service.NewStringListField(fieldTables).
				Description("The tables, as `schema.table`. When a name begins with an underscore, as 1C's do, and a twin with the suffix `X1` exists, "+
					"the twin is read; events keep the name given here.").
				Example([]string{"dbo._InfoRg29771", "dbo._Reference105"}),
			service.NewStringField(fieldCheckpointKey).
				Description("The name of this pipeline's checkpoint. No other pipeline may use it, "+
					"and under a new name it takes a new snapshot and removes the stored rows that have vanished.").
				Example("orders"),
			service.NewBoolField(fieldSnapshot).Default(true).
				Description("Whether to read the rows that a table already has: at first, and when the pipeline comes to map another column. "+
					"Otherwise reading begins at the oldest change that SQL Server still keeps."),
			service.NewStringAnnotatedEnumField(fieldOnGap, map[string]string{
				"resync": "Wait until the table is captured, take a new snapshot, and remove the stored rows that have vanished.",
				"stop":   "Stop the pipeline with an error.",
			}).Default("resync").
				Description("What to do when changes can no longer be read: clean-up has passed the checkpoint, or the table was created anew."),
			service.NewBoolField(fieldEnableCapture).Default(false).
				Description("Whether to enable CDC where it is missing, or lacks a mapped column. That takes db_owner for a table and sysadmin for "+
					"the database. Without it the input only ever reads."),
			service.NewIntField(fieldBatchSize).Default(cdc.DefaultBatchRows).Advanced().
				Description("The most rows that one statement reads. A batch also ends at 4 MB, and at most three are in memory."),
			duration(fieldPollInterval, "100ms", "How often an idle database is asked for news. Pipelines of one process share that one statement."),
			duration(fieldCheckInterval, "10s", "How often the tables' definitions, the capture job, the transaction log and the lag are looked at."),
			duration(fieldQueryTimeout, "2m", "How long a statement may take before the connection counts as lost."),
			duration(fieldCaptureTimeout, "1m", "How long the capture job may go without a scan before it is reported as stopped."),
			duration(fieldTakeoverAfter, "20s", "How long a standby lets the working process stay silent before it takes over. Give all processes the same value."),
			duration(fieldRewindMargin, "10m", "How much, at least, is read again when the output moves to another ClickHouse replica. Keep it above the replicas' worst lag."),
			service.NewStringField(fieldTimeZone).Default("").Advanced().Example("Europe/Berlin").
				Description("The zone of the server's clock, in which CDC records commit times. When empty its present offset is used, "+
					"which puts `source.ts_ms` an hour out for changes from before the clocks last changed."),
		).
		Fields(host.FormatFields()...).
		Fields(host.ExtrasFields()...).
		Example("A register and its catalog", "Takes a snapshot of both, and then follows their changes.", `
input:
  mssql_cdc:
    dsn: '${ORDERS_MSSQL_DSN}'
    tables: [dbo._InfoRg29771, dbo._Reference105]
    checkpoint_key: orders
`)
}

func duration(name, value, description string) *service.ConfigField {
	return service.NewDurationField(name).Default(value).Advanced().Description(description)
}

// Config is the input's settings.
type Config struct {
	cdc.Config
	host.Extras
}

// ConfigFromParsed reads the settings, for the input and for commands that work on its source.
// It does not Validate them, so it works with the connection string unset.
func ConfigFromParsed(conf *service.ParsedConfig) (Config, error) {
	f := host.FieldsOf(conf)
	c := Config{
		Config: cdc.Config{
			DSN:            f.Text(fieldDSN),
			CheckpointKey:  f.Text(fieldCheckpointKey),
			Snapshot:       f.Flag(fieldSnapshot),
			StopOnGap:      f.Text(fieldOnGap) == "stop",
			EnableCapture:  f.Flag(fieldEnableCapture),
			BatchRows:      f.Int(fieldBatchSize),
			PollInterval:   f.Duration(fieldPollInterval),
			CheckInterval:  f.Duration(fieldCheckInterval),
			QueryTimeout:   f.Duration(fieldQueryTimeout),
			CaptureTimeout: f.Duration(fieldCaptureTimeout),
			TakeoverAfter:  f.Duration(fieldTakeoverAfter),
			RewindMargin:   f.Duration(fieldRewindMargin),
			Tables:         f.Tables(fieldTables),
			Format:         f.Format(f.Text(fieldCheckpointKey)),
		},
		Extras: f.Extras(),
	}
	if zone := f.Text(fieldTimeZone); zone != "" {
		var err error
		c.Zone, err = time.LoadLocation(zone)
		f.Require(err == nil, "%s: %q is not a zone such as Europe/Moscow", fieldTimeZone, zone)
	}
	return c, f.Err()
}
