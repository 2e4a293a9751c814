package mssqlcdc

import (
	"context"
	"sync"
	"time"

	"github.com/redpanda-data/benthos/v4/public/service"

	"github.com/apdex-stream/apdex-stream/internal/host"
	"github.com/apdex-stream/apdex-stream/internal/source/cdc"
	"github.com/apdex-stream/apdex-stream/internal/store/health"
)

// glance is how soon Benthos, and so /ready, learns that the connection has come or gone.
const glance = 50 * time.Millisecond

func init() {
	service.MustRegisterBatchInput(Name, Spec(),
		func(conf *service.ParsedConfig, res *service.Resources) (service.BatchInput, error) {
			return newInput(conf, res)
		})
}

type input struct {
	config   Config
	pipeline *host.Pipeline
	source   *cdc.Source
	res      *service.Resources
	received *host.Tally

	start sync.Once
	ctx   context.Context
	stop  context.CancelFunc
	// ended is closed once the source has released its checkpoint and said so.
	ended chan struct{}
}

func newInput(conf *service.ParsedConfig, res *service.Resources) (*input, error) {
	config, err := ConfigFromParsed(conf)
	if err != nil {
		return nil, err
	}
	in := &input{config: config, pipeline: host.Of(res), res: res, received: host.NewTally(res, "input_received"), ended: make(chan struct{})}
	if in.source, err = cdc.New(config.Config, in.pipeline.ClickHouse, downstream{in.pipeline}, res.Logger()); err != nil {
		return nil, err
	}
	in.ctx, in.stop = context.WithCancel(context.Background())
	return in, nil
}

// Connect returns once there is something to be ready for. The source does its own retrying.
func (in *input) Connect(ctx context.Context) error {
	in.start.Do(func() { go in.run() })
	for !in.ready() {
		select {
		case <-time.After(glance):
		case <-in.pipeline.Failed():
			return service.ErrEndOfInput
		case <-ctx.Done():
			return ctx.Err()
		}
	}
	return nil
}

func (in *input) ready() bool {
	status := in.source.Status()
	return status.Connected || status.State == health.Standby || len(in.source.Batches()) > 0
}

func (in *input) run() {
	defer close(in.ended)
	in.pipeline.AwaitStore(in.ctx)
	in.source.SetDestination(destination(in.pipeline, in.config.Tables))
	reporter := startReporter(in)
	defer reporter.stop()
	if err := in.source.Run(in.ctx); err != nil {
		in.pipeline.Fail(err)
	}
}

func (in *input) ReadBatch(ctx context.Context) (service.MessageBatch, service.AckFunc, error) {
	for {
		select {
		case batch := <-in.source.Batches():
			return in.present(batch), func(_ context.Context, err error) error {
				if err != nil {
					batch.Reject()
				} else {
					batch.Ack()
				}
				return nil
			}, nil
		case <-time.After(10 * glance):
			if !in.ready() {
				return nil, nil, service.ErrNotConnected
			}
		case <-in.pipeline.Failed():
			return nil, nil, service.ErrEndOfInput
		case <-ctx.Done():
			return nil, nil, ctx.Err()
		}
	}
}

func (in *input) present(batch *cdc.Batch) service.MessageBatch {
	if !in.pipeline.Bundled {
		return in.config.messages(batch)
	}
	in.received.Count(len(batch.Events))
	return in.config.bundle(batch).Batch()
}

// Close is called once the batches in flight are acknowledged, so the last checkpoint covers them.
func (in *input) Close(ctx context.Context) error {
	in.start.Do(func() { close(in.ended) })
	in.stop()
	select {
	case <-in.ended:
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}
