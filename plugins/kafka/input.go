package kafka

import (
	"context"
	"errors"
	"strconv"

	"github.com/redpanda-data/benthos/v4/public/service"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/apdex-stream/apdex-stream/internal/kafka"
	"github.com/apdex-stream/apdex-stream/plugins/host"
)

func init() {
	service.MustRegisterBatchInput(Name, InputSpec(),
		func(conf *service.ParsedConfig, res *service.Resources) (service.BatchInput, error) {
			return newInput(conf, res)
		})
}

type input struct {
	config      kafka.ConsumerConfig
	allMetadata bool
	pipeline    *host.Pipeline
	reporter    *reporter

	// Benthos calls Connect, ReadBatch and Close from one goroutine.
	started    bool
	bookkeeper *bookkeeper
	consumer   *kafka.Consumer
}

func newInput(conf *service.ParsedConfig, res *service.Resources) (*input, error) {
	r := &reader{ParsedConfig: conf}
	in := &input{config: r.consumer(), allMetadata: read(r, r.FieldBool, fieldAllMetadata), pipeline: host.Of(res)}
	if r.err != nil {
		return nil, r.err
	}
	in.reporter = newReporter(in.config, res)
	in.config.OnStatus, in.config.OnGap, in.config.Warnf = in.reporter.update, in.reporter.gap, res.Logger().Warnf
	in.config.Replica = in.pipeline.Replica
	in.config.Recall = func(context.Context) (map[kafka.Partition]int64, error) { return nil, nil }
	return in, nil
}

func (in *input) Connect(ctx context.Context) (err error) {
	if !in.started && in.pipeline.AwaitStore(ctx) != nil {
		in.bookkeeper = startBookkeeper(in.reporter, in.config.LagPeriod)
		in.config.Recall = in.bookkeeper.recall
	}
	in.started = true

	if in.consumer != nil {
		if err = in.consumer.Err(); errors.Is(err, kafka.ErrRestart) {
			in.config.Warnf("%v", err)
			in.leave(ctx)
		}
	}
	if in.consumer == nil {
		if in.consumer, err = kafka.Start(ctx, in.config); err != nil {
			in.reporter.update(kafka.Status{Err: err})
		}
	}
	if kafka.IsFatal(err) {
		in.pipeline.Fail(err)
		return service.ErrEndOfInput
	}
	return err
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
	return Messages(batch.Records, in.allMetadata), func(_ context.Context, err error) error {
		if err != nil {
			consumer.Reject(batch)
		} else {
			consumer.Ack(batch)
		}
		return nil
	}, nil
}

func (in *input) Close(ctx context.Context) error {
	in.leave(ctx)
	if in.bookkeeper != nil {
		in.bookkeeper.stop(ctx)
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

// Messages returns records as the input gives them to a pipeline.
//
// It sets only two keys by default. The processors add six, and a ninth would make Go grow each
// message's map, which more than doubles its memory.
func Messages(records []*kgo.Record, allMetadata bool) service.MessageBatch {
	batch := make(service.MessageBatch, len(records))
	// A string put in an interface is an allocation, so a run of one topic shares one.
	var topic any
	var position []byte
	for i, r := range records {
		if i == 0 || r.Topic != records[i-1].Topic {
			topic = r.Topic
		}
		msg := service.NewMessage(r.Value)
		if allMetadata {
			for _, header := range r.Headers {
				msg.MetaSetMut(header.Key, string(header.Value))
			}
			msg.MetaSetMut("kafka_partition", int64(r.Partition))
			msg.MetaSetMut("kafka_offset", r.Offset)
			msg.MetaSetMut("kafka_key", string(r.Key))
			msg.MetaSetMut("kafka_timestamp_ms", r.Timestamp.UnixMilli())
			msg.MetaSetMut("kafka_timestamp_unix", r.Timestamp.Unix())
			msg.MetaSetMut("kafka_tombstone_message", r.Value == nil)
		}
		position = append(strconv.AppendInt(position[:0], int64(r.Partition), 10), ':')
		position = strconv.AppendInt(position, r.Offset, 10)
		msg.MetaSetMut("kafka_topic", topic)
		msg.MetaSetMut("kafka_position", string(position))
		batch[i] = msg
	}
	return batch
}
