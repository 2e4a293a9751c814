// Package clickhousecollapse is the clickhouse_collapse output.
package clickhousecollapse

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/redpanda-data/benthos/v4/public/service"

	"github.com/apdex-stream/apdex-stream/internal/host"
	"github.com/apdex-stream/apdex-stream/internal/store/clickhouse"
	"github.com/apdex-stream/apdex-stream/internal/store/collapse"
	"github.com/apdex-stream/apdex-stream/internal/store/schema"
	"github.com/apdex-stream/apdex-stream/internal/store/writer"
)

// Name is the output's name in YAML.
const Name = "clickhouse_collapse"

const (
	fieldMigrations    = "migrations"
	fieldTable         = "table"
	fieldOwnsTable     = "owns_table"
	fieldDisjoint      = "disjoint_sources"
	fieldLettersSecret = "dead_letters_secret"
	fieldMaxFailures   = "max_consecutive_failures"
	fieldReplicaMargin = "replica_margin"
	fieldMaxInFlight   = "max_in_flight"
	fieldBatching      = "batching"

	defaultBatchCount  = 5000
	defaultBatchPeriod = 100 * time.Millisecond
	oneDestination     = "set either migrations: apdex, or table: NAME for a table of your own"
)

// Spec describes the output.
func Spec() *service.ConfigSpec {
	return service.NewConfigSpec().
		Stable().
		Categories("Services").
		Summary("Keeps a ClickHouse CollapsingMergeTree table equal to its source, however often and in whatever order changes are delivered.").
		Description(`A message is one row: a JSON object in the table's column names, with the metadata `+"`sign` and `version` that `debezium_to_sign`"+` sets. The table's sorting key identifies a row. The address is `+"`clickhouse.dsn`"+` in config.yaml.

A batch is appended to the log `+"`<table>_changes`"+`, which the output creates. Then its keys are settled: the table gets the difference between each key's newest change and what it holds. Only then is the batch acknowledged. A change may be delivered again at any age, and `+"`sum(sign)` is exact without `FINAL`"+`.

Nothing is clamped, rounded or defaulted silently. A row with an unknown field, a value that its column cannot hold, or no value for a column that has no `+"`DEFAULT`"+` goes to the table `+"`dead_letters`"+`, as does one that a processor failed on or that has lost its metadata. The rest of its batch is stored. An update whose new row fails leaves the old row. A -1 row needs only its key.

While ClickHouse is down, full or busy, the output waits and acknowledges nothing. An error that waiting cannot cure, such as a wrong password or a missing table, stops the pipeline.`).
		Fields(
			service.NewStringEnumField(fieldMigrations, string(schema.Apdex)).
				Description("Create and upgrade the product's own tables. Each row goes to the table in its `table` metadata, which `onec_apdex` sets.").
				Optional(),
			service.NewStringField(fieldTable).
				Description("A CollapsingMergeTree table of your own, in the address's database, that takes every row. It must exist, and be partitioned only by columns of its sorting key. Columns may be added while the pipeline runs.").
				Example("payments").Optional(),
			service.NewBoolField(fieldOwnsTable).
				Description("Every row of `table` comes from this pipeline, and from one source table. Only then may a new snapshot after a gap remove the rows that it did not see.").
				Default(false),
			service.NewBoolField(fieldDisjoint).
				Description("Several source tables are led into `table`, and no key is in two of them, as with the partitions of one table. Otherwise a second source table stops the pipeline, unless a step sets a column of the key from `@source_table`, or to another constant in each pipeline.").
				Default(false).Advanced(),
			service.NewStringField(fieldLettersSecret).
				Description("Set this if a step of yours masks a value. Dead letters, which hold the event as the input gave it, are then encrypted with it, and `verify` prints no values outside the key. `mask_users` of `onec_apdex` does the same with its own secret.").
				LintRule(`root = if this == "" { ["is empty: give a long random secret"] }`).
				Secret().Optional(),
			service.NewIntField(fieldMaxFailures).
				Description("Stop the pipeline when this many rows of one source table fail with no insert stored between them: the fault is then in the pipeline or the table, not in the rows. The batch that reaches the number is not acknowledged and makes no dead letters. 0 never stops.").
				LintRule(`root = if this < 0 { ["must be 0 or more"] }`).
				Default(1000).Advanced(),
			service.NewDurationField(fieldReplicaMargin).
				Description("How far a replica may be behind when the output moves to it. Keys logged from this long before the move are settled again until this long after it, and once more when the replica has caught up.").
				Default("10m").Advanced(),
			service.NewIntField(fieldMaxInFlight).
				Description("How many batches may be on their way. Those that arrive while one is written are written together. A bundled pipeline (see the manual on speed) is bounded by memory instead.").
				LintRule(`root = if this < 1 { ["must be 1 or more"] }`).
				Default(3).Advanced(),
			service.NewBatchPolicyField(fieldBatching).
				Description("When to write. With no `count`, `byte_size` or `check`, that is at 5,000 rows, or in a bundled pipeline at about 100,000. There is always a `period`: 100ms unless you set one. A bundled pipeline writes about once in that time, and a change after a pause does not wait."),
		).
		LintRule(`root = if (this.migrations.or("") == "") == (this.table.or("") == "") { ["`+oneDestination+`"] }`).
		Example("APDEX", "Store what `onec_apdex` makes.", `
output:
  clickhouse_collapse:
    migrations: apdex
`).
		Example("A table of your own", "Mirror any source table.", `
pipeline:
  processors:
    - debezium_to_sign: {}
output:
  clickhouse_collapse:
    table: payments
    owns_table: true
`)
}

// Config is the output's configuration.
type Config struct {
	// Table is the user's own, or empty when rows name theirs.
	Table      string
	Migrations schema.Set

	ownsTable, disjoint bool
	lettersSecret       string
	maxFailures         int
	maxInFlight         int
	replicaMargin       time.Duration
	batching            service.BatchPolicy
	// count is the batching's as it was written, and period is the one in force.
	count  int
	period time.Duration
}

// ConfigFromParsed reads a configuration that was parsed by Spec.
func ConfigFromParsed(conf *service.ParsedConfig) (Config, error) {
	f := host.FieldsOf(conf)
	migrations := f.Text(fieldMigrations)
	c := Config{
		Table: f.Text(fieldTable), Migrations: cmp.Or(schema.Set(migrations), schema.Core), ownsTable: f.Flag(fieldOwnsTable), disjoint: f.Flag(fieldDisjoint),
		lettersSecret: f.Text(fieldLettersSecret), maxFailures: f.Int(fieldMaxFailures), maxInFlight: f.Int(fieldMaxInFlight),
		replicaMargin: f.Duration(fieldReplicaMargin), batching: host.Field(f, f.FieldBatchPolicy, fieldBatching),
	}
	f.Require((migrations == "") != (c.Table == ""), oneDestination)
	f.Require(c.lettersSecret != "" || !conf.Contains(fieldLettersSecret), "%s is empty: give a long random secret", fieldLettersSecret)
	f.Require(c.replicaMargin >= time.Second, "%s must be 1s or more", fieldReplicaMargin)
	c.count = c.batching.Count
	if c.count == 0 && c.batching.ByteSize == 0 && c.batching.Check == "" {
		c.batching.Count = defaultBatchCount
	}
	// With no period, the last rows of a file or of a burst would wait for ever.
	if c.batching.Period != "" {
		c.period = f.Duration(fieldBatching, "period")
	}
	if c.period <= 0 {
		c.period, c.batching.Period = defaultBatchPeriod, defaultBatchPeriod.String()
	}
	return c, f.Err()
}

// prepare creates the tables, and lets the processors do their part.
func (c Config) prepare(ctx context.Context, db *clickhouse.DB, pipeline *host.Pipeline) error {
	if err := schema.Migrate(ctx, db, c.Migrations); err != nil {
		return err
	}
	if err := c.RemindOfLetters(ctx, db, pipeline); err != nil {
		return err
	}
	if err := writer.ForgetCarried(ctx, db); err != nil {
		return err
	}
	err := runTasks(ctx, pipeline)
	if err != nil && c.Table != "" && !clickhouse.Transient(err) {
		return fmt.Errorf("onec_apdex needs the product's tables, so use migrations: apdex in place of table: %w", err)
	}
	return err
}

func runTasks(ctx context.Context, pipeline *host.Pipeline) error {
	for _, task := range pipeline.Tasks() {
		if err := task(ctx, pipeline.ClickHouse); err != nil {
			return err
		}
	}
	return nil
}

// destination returns the pipeline's domain, and the tables that it is known to write.
func (c Config) destination(pipeline *host.Pipeline) (domain string, tables []string) {
	for _, mapping := range pipeline.Mappings() {
		domain = cmp.Or(domain, mapping.Domain)
		for _, route := range mapping.Routes {
			tables = append(tables, route.Table)
		}
	}
	if c.Table != "" {
		return domain, []string{c.Table}
	}
	slices.Sort(tables)
	return domain, slices.Compact(tables)
}

func keptTables(pipeline *host.Pipeline) map[string]collapse.Kept {
	kept := map[string]collapse.Kept{}
	for _, mapping := range pipeline.Mappings() {
		for _, route := range mapping.Routes {
			kept[route.Table] = route.Kept()
		}
	}
	return kept
}
