// Package onecexport is the onec_export input.
package onecexport

import (
	"context"
	"errors"
	"slices"
	"strings"

	"github.com/redpanda-data/benthos/v4/public/service"

	"github.com/apdex-stream/apdex-stream/internal/host"
	"github.com/apdex-stream/apdex-stream/internal/onec/export"
	"github.com/apdex-stream/apdex-stream/internal/source"
	"github.com/apdex-stream/apdex-stream/internal/source/feed"
	"github.com/apdex-stream/apdex-stream/internal/store/clickhouse"
	"github.com/apdex-stream/apdex-stream/internal/store/collapse"
)

// Name is the input's name in a pipeline file.
const Name = "onec_export"

const (
	fieldPaths      = "paths"
	fieldInterval   = "poll_interval"
	fieldStaleAfter = "stale_after"
)

// Spec describes the input.
func Spec() *service.ConfigSpec {
	return service.NewConfigSpec().
		Stable().
		Categories("Local").
		Summary("Follows the folders into which 1C exports its time measurements as XML. It needs no access to the database.").
		Description(`
It reads every `+"`.xml` and `.zip`"+` file in the folders and below them, in any version of the format, and never changes or deletes one.
Each message is a Debezium event of the register or of the catalog of key operations, under the names that `+"`onec_apdex`"+` maps.
That processor needs only its `+"`domain`"+` here.

A measurement is stored once, however many files hold it, and ranks below the same one from a database.
A file that is still being written is read again. One that stays broken is named in `+"`apdex-stream status`"+`, and puts the domain in doubt.

A file may have 4 GB, 32 levels of nesting, 1 MB in a tag and 16 KB in an attribute. A zip may unpack to 64 MB or to 250 times its size.`).
		Fields(
			service.NewStringListField(fieldPaths).
				Description("Folders, files or patterns. A relative path starts at the working folder.").
				Example([]string{`\\app1\apdex\orders`}),
			service.NewDurationField(fieldInterval).Default("2s").Advanced().
				Description("How often to look for new files. A large folder is listed only when it has changed, or every half minute or so."),
			service.NewDurationField(fieldStaleAfter).Default("0s").
				Description("How long no file may come before the data counts as stale. With 0s it is three times the usual pause between 1C's runs, "+
					"at least ten minutes, and an hour until there have been three runs."),
		).
		Example("A folder on the 1C server", "Stores what is there, and then each new file.", `
input:
  onec_export:
    paths: ['D:\apdex\orders']
`)
}

func init() {
	service.MustRegisterBatchInput(Name, Spec(), func(conf *service.ParsedConfig, res *service.Resources) (service.BatchInput, error) {
		return newInput(conf, res, false, func(ctx context.Context, r *export.Reader, c export.Config) error { return r.Follow(ctx, c) })
	})
	host.Inputs[Name] = host.Input{
		Spec: Spec, Open: open, Bundles: true, Exports: true,
		Forget: func(ctx context.Context, db *clickhouse.DB, r host.Retired) (string, error) {
			return "", export.Reread(ctx, db, r.Domain)
		},
	}
}

// Reading is what an input does with its reader.
type Reading func(context.Context, *export.Reader, export.Config) error

// Install makes the input of env one that ends when read does, and is not shown in `status`.
func Install(env *service.Environment, read Reading) error {
	return env.RegisterBatchInput(Name, Spec(), func(conf *service.ParsedConfig, res *service.Resources) (service.BatchInput, error) {
		return newInput(conf, res, true, read)
	})
}

func newInput(conf *service.ParsedConfig, res *service.Resources, unlisted bool, read Reading) (service.BatchInput, error) {
	config, err := configFromParsed(conf)
	if err != nil {
		return nil, err
	}
	pipeline := host.Of(res)
	reader := export.NewReader(pipeline.ClickHouse, res.Logger())
	return host.Feed{
		Name: Name, Batches: reader.Batches(), Status: reader.Status, Unlisted: unlisted,
		Gauges: map[string]func(feed.Status) float64{
			"apdex_stream_export_stale":                    host.WarningGauge(export.WarnStale),
			"apdex_stream_export_newest_timestamp_seconds": host.ConfirmedGauge,
		},
		Run: func(ctx context.Context) error {
			if err := complete(&config, pipeline); err != nil {
				return err
			}
			return read(ctx, reader, config)
		},
	}.Input(res), nil
}

func configFromParsed(conf *service.ParsedConfig) (export.Config, error) {
	f := host.FieldsOf(conf)
	c := export.Config{Paths: f.Texts(fieldPaths), Interval: f.Duration(fieldInterval), StaleAfter: f.Duration(fieldStaleAfter)}
	blank := func(path string) bool { return strings.TrimSpace(path) == "" }
	f.Require(len(c.Paths) > 0 && !slices.ContainsFunc(c.Paths, blank), "paths is empty, or has an empty item: name the folder that 1C exports into")
	f.Require(c.Interval > 0 && c.StaleAfter >= 0, "poll_interval must be above zero, and stale_after may not be below it")
	return c, f.Err()
}

// complete adds what the pipeline's processors have declared.
func complete(c *export.Config, p *host.Pipeline) error {
	c.Mapping, c.Replica = p.OneC(), p.Replica
	key := []string{"operation_id", "started_at", "session", "recorded_at"}
	c.Rekeyed = p.Layout.OwnSteps && slices.ContainsFunc(key, collapse.Script(p.Layout.Script).Mentions)
	if c.Mapping == nil {
		return errors.New("onec_export needs the processors debezium_to_sign and onec_apdex: `apdex-stream init --export FOLDER` writes such a file")
	}
	return nil
}

// folders is the input as a host.Source and Resyncer.
type folders struct{ export.Config }

func open(conf *service.ParsedConfig, p *host.Pipeline) (host.Source, error) {
	config, err := configFromParsed(conf)
	if err == nil {
		err = complete(&config, p)
	}
	return folders{config}, err
}

func (f folders) Check(_ context.Context, _ *clickhouse.DB, r *source.Report) bool {
	return export.Check(r, f.Config)
}

func (f folders) Sample(_ context.Context, _ *clickhouse.DB, n int) (_ service.MessageBatch, distinct bool, _ error) {
	events, failures, err := export.Sample(f.Config, n)
	if err == nil && len(events) == 0 && len(failures) > 0 {
		err = failures[0]
	}
	return host.Messages(events), false, err
}

func (f folders) Resync(ctx context.Context, store *clickhouse.DB, r host.Resync) (outcome string, _ error) {
	if r.Restored {
		return "", errors.New("an export knows no restore, so there is nothing to accept")
	}
	return "Requested. The pipeline reads all its files again, as its file now says. It removes no row.", export.Reread(ctx, store, f.Mapping.Domain)
}
