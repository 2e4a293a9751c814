package clickhousecollapse

import (
	"cmp"
	"context"
	"errors"
	"fmt"

	"github.com/redpanda-data/benthos/v4/public/service"

	"github.com/apdex-stream/apdex-stream/internal/host"
	"github.com/apdex-stream/apdex-stream/internal/store/clickhouse"
	"github.com/apdex-stream/apdex-stream/internal/store/deadletter"
	"github.com/apdex-stream/apdex-stream/internal/store/health"
	"github.com/apdex-stream/apdex-stream/internal/store/writer"
)

// Writer stores messages as the output would, for a command that runs beside the pipeline. It does
// not retry, and is not safe for concurrent use.
type Writer struct {
	Config
	pipeline *host.Pipeline
	db       *clickhouse.DB
	session  *writer.Session
	gate     *gate
}

// NewWriter returns a writer for a configuration that was parsed by Spec. The connection should
// come from replica.Open, so that it shares the pipeline's lock.
func NewWriter(conf *service.ParsedConfig, pipeline *host.Pipeline, db *clickhouse.DB) (*Writer, error) {
	config, err := ConfigFromParsed(conf)
	return &Writer{Config: config, pipeline: pipeline, db: db}, err
}

// Prepare creates the tables and runs the processors' tasks, once. Write calls it.
func (w *Writer) Prepare(ctx context.Context) error {
	if w.session != nil {
		return nil
	}
	if err := w.prepare(ctx, w.db, w.pipeline); err != nil {
		return err
	}
	w.session = writer.NewSession(w.db, keptTables(w.pipeline))
	w.gate = &gate{config: w.Config, pipeline: w.pipeline, admit: w.session.Admit}
	return nil
}

// Write logs and settles a batch. It returns the refused rows as letters, and does not store those.
func (w *Writer) Write(ctx context.Context, batch service.MessageBatch) ([]deadletter.Letter, error) {
	if err := w.Prepare(ctx); err != nil {
		return nil, err
	}
	for {
		d := w.newDelivery(w.pipeline, w.gate)
		d.mayBeLate = func(*host.Row) bool { return true }
		err := w.session.Write(ctx, d.batch(ctx, bundle(batch)))
		if err = cmp.Or(err, d.barred); err == nil {
			err = d.complete(func(events []*writer.Partial) error { return w.session.Complete(ctx, events) })
		}
		if err == nil {
			err = w.session.CarryOn(ctx, d.late)
		}
		if !errors.Is(err, writer.ErrAltered) {
			return d.letters, err
		}
	}
}

// Seal returns what the pipeline's dead letters are sealed with. The output's own secret comes
// first: a step that masks may mask any column.
func (c Config) Seal(pipeline *host.Pipeline) deadletter.Seal {
	seal := deadletter.Seal{Secret: c.lettersSecret}
	for _, mapping := range pipeline.Mappings() {
		if seal.Secret == "" {
			seal = mapping.Seal
		} else if mapping.Seal.Secret != "" {
			seal.Former = mapping.Seal.Secret
		}
	}
	return seal
}

// RemindOfLetters has `status` say whether a pipeline that masks has letters from before it did.
func (c Config) RemindOfLetters(ctx context.Context, db *clickhouse.DB, pipeline *host.Pipeline) error {
	domain, _ := c.destination(pipeline)
	reminder := health.Reminder{Domain: cmp.Or(domain, pipeline.Name), Kind: "letters_not_sealed"}
	if c.Seal(pipeline).Secret != "" {
		open, err := deadletter.CountUnsealed(ctx, db, pipeline.Name, domain)
		if err != nil {
			return err
		}
		if open > 0 {
			reminder.Text = fmt.Sprintf("%d dead letters were stored before masking was set, and are still readable. Run `apdex-stream mask` on the pipeline's file", open)
		}
	}
	return health.Remind(ctx, db, reminder)
}
