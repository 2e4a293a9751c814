package kafka

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"sync/atomic"
	"time"
	"unicode"

	"github.com/redpanda-data/benthos/v4/public/service"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/apdex-stream/apdex-stream/internal/host"
	"github.com/apdex-stream/apdex-stream/internal/source/kafka"
)

func init() {
	host.RegisterOutput(Name, outputSpec(),
		func(conf *service.ParsedConfig, res *service.Resources) (service.BatchOutput, service.BatchPolicy, int, error) {
			r := reader{host.FieldsOf(conf)}
			out, policy, inFlight := newOutput(r, res), host.Field(r.Fields, r.FieldBatchPolicy, fieldBatching), r.positive(fieldMaxInFlight)
			return out, policy, inFlight, r.Err()
		})
}

type output struct {
	connection kafka.Connection
	options    []kgo.Opt
	topic, key *service.InterpolatedString
	headers    *service.MetadataFilter
	pipeline   *host.Pipeline
	log        *service.Logger

	client atomic.Pointer[kgo.Client]
}

func newOutput(r reader, res *service.Resources) *output {
	out := &output{connection: r.connection(), options: r.producing(), pipeline: host.Of(res), log: res.Logger()}
	out.topic = host.Field(r.Fields, r.FieldInterpolatedString, fieldTopic)
	out.key = host.Field(r.Fields, r.FieldInterpolatedString, fieldKey)
	if r.Contains(fieldMetadata) {
		out.headers = host.Field(r.Fields, r.FieldMetadataFilter, fieldMetadata)
	}
	return out
}

func (o *output) Connect(ctx context.Context) error {
	client, err := o.connection.Open(ctx, o.options...)
	if err != nil {
		return o.checked(err)
	}
	o.client.Store(client)
	return nil
}

// WriteBatch keeps a batch until it is written: Benthos would let later ones overtake a rejected
// one, and a tombstone that came late would remove a live row from a compacted topic.
func (o *output) WriteBatch(ctx context.Context, batch service.MessageBatch) error {
	for {
		if err := o.pipeline.Err(); err != nil {
			return err // No later batch may overtake one that stopped the pipeline.
		}
		client := o.client.Load()
		if client == nil {
			return service.ErrNotConnected
		}
		err := o.checked(o.write(ctx, client, batch))
		if err == nil || kafka.IsFatal(err) || ctx.Err() != nil {
			return err
		}
		if errors.Is(err, kerr.UnknownTopicOrPartition) {
			o.log.Errorf("%v; waiting for the topic to be created", err)
			select {
			case <-time.After(time.Second):
				continue
			case <-ctx.Done():
				return err
			}
		}
		// Benthos connects again and then offers the same batch.
		o.log.Errorf("%v", err)
		if o.client.CompareAndSwap(client, nil) {
			client.Close()
		}
		return service.ErrNotConnected
	}
}

func (o *output) write(ctx context.Context, client *kgo.Client, batch service.MessageBatch) error {
	records := make([]*kgo.Record, len(batch))
	for i, msg := range batch {
		var err error
		if records[i], err = o.record(msg); err != nil {
			return &kafka.FatalError{Err: err, Fix: "correct the pipeline: the message was not acknowledged"}
		}
	}
	for _, result := range client.ProduceSync(ctx, records...) {
		if result.Err != nil {
			return kafka.Explain(fmt.Errorf("write to topic %s: %w", result.Record.Topic, result.Err))
		}
	}
	return nil
}

func (o *output) record(msg *service.Message) (*kgo.Record, error) {
	value, err := msg.AsBytes()
	if err = errors.Join(msg.GetError(), err); err != nil {
		return nil, fmt.Errorf("a processor failed on a message: %w", err)
	}
	topic, err := o.topic.TryString(msg)
	if err != nil {
		return nil, fmt.Errorf("make the topic's name: %w", err)
	}
	if !legalTopic(topic) {
		return nil, fmt.Errorf("topic %q: a name is 1 to 249 ASCII letters, digits, '.', '_' and '-'", topic)
	}
	key, err := o.key.TryBytes(msg)
	if err != nil {
		return nil, fmt.Errorf("make the key: %w", err)
	}
	record := &kgo.Record{Topic: topic, Key: nilIfEmpty(key), Value: nilIfEmpty(value)}
	return record, o.headers.Walk(msg, func(key, value string) error {
		record.Headers = append(record.Headers, kgo.RecordHeader{Key: key, Value: []byte(value)})
		return nil
	})
}

func legalTopic(name string) bool {
	illegal := func(r rune) bool {
		return r > unicode.MaxASCII || !unicode.IsLetter(r) && !unicode.IsDigit(r) && r != '.' && r != '_' && r != '-'
	}
	return name != "" && len(name) <= 249 && !strings.ContainsFunc(name, illegal)
}

// nilIfEmpty gives Kafka's null, which for a value is a tombstone.
func nilIfEmpty(b []byte) []byte {
	if len(b) == 0 {
		return nil
	}
	return b
}

func (o *output) checked(err error) error {
	if kafka.IsFatal(err) {
		o.pipeline.Fail(err)
	}
	return err
}

func (o *output) Close(context.Context) error {
	if client := o.client.Swap(nil); client != nil {
		client.Close()
	}
	return nil
}
