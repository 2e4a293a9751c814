// Package load stores 1C's export files once, through a pipeline that needs no file.
package load

import (
	"cmp"
	"context"
	"fmt"
	"log/slog"
	"time"

	"github.com/dustin/go-humanize"

	"github.com/apdex-stream/apdex-stream/internal/app/config/yamlfile"
	"github.com/apdex-stream/apdex-stream/internal/app/pipelinefile"
	"github.com/apdex-stream/apdex-stream/internal/change"
	"github.com/apdex-stream/apdex-stream/internal/host"
	"github.com/apdex-stream/apdex-stream/internal/onec"
	"github.com/apdex-stream/apdex-stream/internal/onec/export"
	"github.com/apdex-stream/apdex-stream/internal/store/clickhouse"
	"github.com/apdex-stream/apdex-stream/internal/store/schema"
	"github.com/apdex-stream/apdex-stream/plugins/clickhousecollapse"
	"github.com/apdex-stream/apdex-stream/plugins/onecapdex"
	"github.com/apdex-stream/apdex-stream/plugins/onecexport"
)

const progressEvery = 2 * time.Second

// Job says what to store, and where.
type Job struct {
	Paths []string
	// Bytes is the files' size, from export.Find.
	Bytes  int64
	Domain string
	// File is the domain's pipeline, whose processors the rows go through, or nil. TimeZone serves a new domain that has none.
	File       *pipelinefile.File
	TimeZone   string
	ClickHouse clickhouse.Config
	Log        *slog.Logger
	Progress   func(string)
}

// Result is what a job did.
type Result struct {
	export.Tally
	Failures []export.Failure
	// Added is how many measurements the domain has gained, and Total how many it has.
	Added, Total int64
	// DeadLetters counts the exported rows of the domain that were refused, now or before.
	DeadLetters int64
}

// census is what the store holds of a domain.
type census struct {
	measurements, letters int64
	published, masked     bool
}

const censusSQL = `SELECT
	ifNull((SELECT sum(sign) FROM measurements WHERE domain = $1), 0),
	ifNull((SELECT toInt64(count()) FROM dead_letters FINAL WHERE domain = $1 AND origin = $3), 0),
	toBool(ifNull((SELECT count() FROM domains WHERE domain = $1 AND NOT retired), 0)),
	toBool(ifNull((SELECT 1 FROM measurements WHERE domain = $1 AND match(user, $2) LIMIT 1), 0))`

func (j Job) census(ctx context.Context, db *clickhouse.DB) (c census, _ error) {
	err := db.QueryRow(ctx, censusSQL, j.Domain, onec.Pseudonym.String(), "commit "+change.LSN{}.String()).
		Scan(&c.measurements, &c.letters, &c.published, &c.masked)
	return c, err
}

// Run stores the files. One that cannot be is among the result's failures, and stops no other.
func (j Job) Run(ctx context.Context, db *clickhouse.DB) (result Result, _ error) {
	if err := schema.Migrate(ctx, db, schema.Apdex); err != nil {
		return result, err
	}
	before, err := j.census(ctx, db)
	if err != nil {
		return result, err
	}
	if before.masked && j.File == nil {
		return result, fmt.Errorf("the domain %s masks its users' names, and these files would bring them in the clear: name its file with --pipeline", j.Domain)
	}
	file, err := j.pipeline()
	if err != nil {
		return result, err
	}
	shared := host.New(file.Name, j.ClickHouse.For(j.Domain))
	shared.Guest = before.published && j.File == nil
	if result, err = j.stream(ctx, file, shared); err != nil {
		return result, err
	}
	after, err := j.census(ctx, db)
	result.Added, result.Total, result.DeadLetters = after.measurements-before.measurements, after.measurements, after.letters
	return result, err
}

// pipeline keeps the paths out of the YAML, where some of their characters would mean something.
func (j Job) pipeline() (file *pipelinefile.File, err error) {
	type section = map[string]any
	file = j.File
	if file == nil {
		file, err = pipelinefile.Made(j.Domain, section{
			"pipeline": section{"processors": []section{
				{"debezium_to_sign": section{}}, {onecapdex.Name: section{"domain": j.Domain, "time_zone": j.TimeZone}},
			}},
			"output": section{clickhousecollapse.Name: section{"migrations": string(schema.Apdex)}},
		})
	}
	if err == nil {
		err = file.ReplaceInput(onecexport.Name, section{"paths": []string{"."}})
	}
	if err != nil {
		return nil, err
	}
	return file, file.Rehearse(host.New(file.Name, j.ClickHouse))
}

func (j Job) stream(ctx context.Context, file *pipelinefile.File, shared *host.Pipeline) (Result, error) {
	ended := make(chan Result, 1)
	env, err := file.Environment()
	if err != nil {
		return Result{}, err
	}
	err = onecexport.Install(env, func(ctx context.Context, r *export.Reader, c export.Config) error {
		c.Paths = j.Paths
		tally, failures, err := r.Load(ctx, c, j.meter())
		if err == nil {
			ended <- Result{Tally: tally, Failures: failures}
		}
		return err
	})
	shared.Bundled, shared.Layout = file.Unbundled() == "", file.Layout()
	builder := env.NewStreamBuilder()
	builder.DisableLinting()
	text, unrendered := yamlfile.Render(file.Root)
	if err := cmp.Or(err, unrendered, builder.SetYAML(text)); err != nil {
		return Result{}, err
	}
	builder.SetLogger(j.Log)
	if shared.Layout.OwnSteps { // A step's error may quote a value that is to be masked. Its dead letter has it.
		builder.SetLogger(slog.New(slog.DiscardHandler))
	}
	stream, err := builder.Build()
	if err != nil {
		return Result{}, err
	}
	shared.Attach(stream.Resources())

	stopped := make(chan error, 1)
	go func() { stopped <- stream.Run(context.WithoutCancel(ctx)) }()
	select {
	case err = <-stopped:
	case <-shared.Failed():
		_ = stream.StopWithin(time.Second) // The failure is the error.
	case <-ctx.Done():
		_ = stream.StopWithin(5 * time.Second)
	}
	select {
	case result := <-ended:
		return result, cmp.Or(shared.Err(), err)
	default:
	}
	if ctx.Err() != nil {
		return Result{}, fmt.Errorf("%w: run the command again, which stores no measurement twice", ctx.Err())
	}
	return Result{}, cmp.Or(shared.Err(), err, context.Canceled)
}

func (j Job) meter() func(float64) {
	var done float64
	told := time.Now()
	return func(bytes float64) {
		done += bytes
		if time.Since(told) >= progressEvery {
			told = time.Now()
			j.Progress(fmt.Sprintf("read %.0f%% of %s", min(100, 100*done/float64(max(j.Bytes, 1))), humanize.Bytes(uint64(j.Bytes))))
		}
	}
}
