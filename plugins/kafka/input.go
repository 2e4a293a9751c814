package kafka

import (
	"context"
	"errors"

	"github.com/redpanda-data/benthos/v4/public/service"

	"github.com/apdex-stream/apdex-stream/internal/host"
	"github.com/apdex-stream/apdex-stream/internal/source/debezium"
	"github.com/apdex-stream/apdex-stream/internal/source/kafka"
	"github.com/apdex-stream/apdex-stream/internal/store/coredb"
)

func init() {
	service.MustRegisterBatchInput(Name, InputSpec(),
		func(conf *service.ParsedConfig, res *service.Resources) (service.BatchInput, error) {
			return newInput(conf, res)
		})
}

// A batch of messages is one write, so it is as large as memory allows. Many bundles make one.
const (
	batchBytes  = 6 << 20
	bundleBytes = 1 << 20
)

type input struct {
	config      kafka.ConsumerConfig
	allMetadata bool
	pipeline    *host.Pipeline
	reporter    *reporter
	received    *host.Tally

	// Benthos calls Connect, ReadBatch and Close from one goroutine.
	started    bool
	bookkeeper *bookkeeper
	consumer   *kafka.Consumer
	own        ownTable
}

func newInput(conf *service.ParsedConfig, res *service.Resources) (*input, error) {
	r := reader{host.FieldsOf(conf)}
	in := &input{config: r.consumer(), allMetadata: r.Flag(fieldAllMetadata), pipeline: host.Of(res)}
	if r.Err() != nil {
		return nil, r.Err()
	}
	in.own.store = coredb.New(in.pipeline.ClickHouse)
	in.config.BatchBytes = batchBytes
	if in.pipeline.Bundled {
		in.config.BatchBytes = bundleBytes
	}
	in.reporter, in.received = newReporter(in.config, res), host.NewTally(res, "input_received")
	in.config.OnStatus, in.config.OnGap, in.config.Warnf = in.reporter.update, in.reporter.gap, res.Logger().Warnf
	in.config.Replica = in.pipeline.Replica
	return in, nil
}

func (in *input) Connect(ctx context.Context) (err error) {
	if !in.started && in.pipeline.AwaitStore(ctx) != nil {
		in.bookkeeper = startBookkeeper(in.reporter, in.config)
	}
	in.started = true
	if err := in.own.read(ctx, in.pipeline); err != nil {
		return err
	}

	if in.consumer != nil {
		err = in.consumer.Err()
		if errors.Is(err, kafka.ErrRestart) {
			in.config.Warnf("%v", err)
			in.leave(ctx)
		}
	}
	if in.consumer == nil {
		if in.consumer, err = in.start(ctx); err != nil {
			in.reporter.update(kafka.Status{Err: err})
		}
	}
	if kafka.IsFatal(err) {
		if _, restored := errors.AsType[*debezium.Rewind](err); restored {
			in.reporter.rewound.Incr(1)
		}
		in.pipeline.Fail(err)
		return service.ErrEndOfInput
	}
	return err
}

func (in *input) start(ctx context.Context) (*kafka.Consumer, error) {
	if in.bookkeeper == nil {
		return kafka.Start(ctx, in.config)
	}
	return in.bookkeeper.start(ctx)
}

func (in *input) ReadBatch(ctx context.Context) (service.MessageBatch, service.AckFunc, error) {
	consumer := in.consumer
	batch, err := consumer.Next(ctx)
	if ctx.Err() != nil {
		return nil, nil, ctx.Err()
	}
	if err != nil {
		// Connect tells the cause.
		return nil, nil, service.ErrNotConnected
	}
	if err := in.own.Check(batch.Records); err != nil {
		in.pipeline.Fail(err)
		consumer.Reject(batch)
		return nil, nil, service.ErrEndOfInput
	}
	ack := func(_ context.Context, err error) error {
		if err != nil {
			consumer.Reject(batch)
		} else {
			consumer.Ack(batch)
		}
		return nil
	}
	if !in.pipeline.Bundled {
		return Messages(batch.Records, in.allMetadata), ack, nil
	}
	in.received.Count(len(batch.Records))
	return bundle(consumer, batch, in.allMetadata).Batch(), ack, nil
}

func (in *input) Close(ctx context.Context) error {
	in.leave(ctx)
	in.own.store.Close()
	if in.bookkeeper != nil {
		in.bookkeeper.stop()
		in.bookkeeper = nil
	}
	return nil
}

func (in *input) leave(ctx context.Context) {
	if in.consumer != nil {
		in.consumer.Close(ctx)
		in.consumer = nil
	}
}
