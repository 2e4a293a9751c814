package host

import (
	"context"
	"sync"
	"time"

	"github.com/redpanda-data/benthos/v4/public/service"

	"github.com/apdex-stream/apdex-stream/internal/source/feed"
	"github.com/apdex-stream/apdex-stream/internal/store/health"
)

// glance is how soon Benthos, and so /ready, learns that the connection has come or gone.
const glance = 50 * time.Millisecond

// Feed is a source that makes its own events, and does its own retrying.
type Feed struct {
	// Name is the input's. CheckpointKey is empty if it keeps no checkpoint.
	Name, CheckpointKey string
	// Run reads until ctx or the input ends. It starts once the pipeline is built. An error stops the pipeline.
	Run     func(ctx context.Context) error
	Batches <-chan *feed.Batch
	Status  func() feed.Status
	// Gauges are its metrics beyond those that every feed has.
	Gauges map[string]func(feed.Status) float64
	// Unlisted keeps the pipeline out of `status`.
	Unlisted bool
	Extras
}

type feedInput struct {
	Feed
	pipeline *Pipeline
	res      *service.Resources
	received *Tally

	start sync.Once
	ctx   context.Context
	stop  context.CancelFunc
	// ended is closed once the source has released its checkpoint and said so.
	ended chan struct{}
}

// Input returns the feed as the input that is being built on res.
func (f Feed) Input(res *service.Resources) service.BatchInput {
	in := &feedInput{Feed: f, pipeline: Of(res), res: res, received: NewTally(res, "input_received"), ended: make(chan struct{})}
	in.ctx, in.stop = context.WithCancel(context.Background())
	return in
}

// Connect returns once there is something to be ready for.
func (in *feedInput) Connect(ctx context.Context) error {
	in.start.Do(func() { go in.run() })
	for !in.ready() {
		select {
		case <-time.After(glance):
		case <-in.pipeline.Failed():
			return service.ErrEndOfInput
		case <-in.ended:
			return service.ErrEndOfInput
		case <-ctx.Done():
			return ctx.Err()
		}
	}
	return nil
}

func (in *feedInput) ready() bool {
	status := in.Status()
	return status.Connected || status.State == health.Standby || len(in.Batches) > 0
}

func (in *feedInput) run() {
	defer close(in.ended)
	in.pipeline.AwaitStore(in.ctx)
	if !in.Unlisted {
		defer startReporter(in).stop()
	}
	if err := in.Run(in.ctx); err != nil {
		in.pipeline.Fail(err)
	}
}

func (in *feedInput) ReadBatch(ctx context.Context) (service.MessageBatch, service.AckFunc, error) {
	for {
		select {
		case batch := <-in.Batches:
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
		case <-in.ended:
			return nil, nil, service.ErrEndOfInput
		case <-ctx.Done():
			return nil, nil, ctx.Err()
		}
	}
}

// present builds messages anew on each delivery, since processors change them in place.
func (in *feedInput) present(batch *feed.Batch) service.MessageBatch {
	if in.pipeline.Bundled {
		in.received.Count(len(batch.Events))
		return in.bundle(batch).Batch()
	}
	messages := make(service.MessageBatch, 0, len(batch.Events))
	for _, event := range batch.Events {
		message := in.message(batch, event)
		messages = append(messages, message)
		if tombstone := in.tombstone(message, event); tombstone != nil {
			messages = append(messages, tombstone)
		}
	}
	return messages
}

// bundle refers to the events only through the batch, so that releasing that frees them.
func (in *feedInput) bundle(batch *feed.Batch) *Bundle {
	return &Bundle{
		Size: len(batch.Events), Backlog: batch.Backlog, Release: batch.Release,
		Message: func(i int) *service.Message { return in.message(batch, batch.Events[i]) },
		Rows: func(yield func(*Row) bool) {
			var row Row
			for i, event := range batch.Events {
				row = Row{JSON: event, Index: i}
				if !yield(&row) {
					return
				}
			}
		},
	}
}

// Close is called once the batches in flight are acknowledged, so the last checkpoint covers them.
func (in *feedInput) Close(ctx context.Context) error {
	in.start.Do(func() { close(in.ended) })
	in.stop()
	select {
	case <-in.ended:
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}
