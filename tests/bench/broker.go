package main

import (
	"context"
	"errors"
	"fmt"
	"iter"
	"runtime/debug"
	"sync/atomic"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kgo"
)

// serveBroker is the role of a Kafka broker that keeps its topics in memory.
func serveBroker(ctx context.Context, _ []string) error {
	// Left to double its heap, it would charge the first reader for gigabytes of new pages.
	debug.SetGCPercent(5)
	cluster, err := kfake.NewCluster(kfake.NumBrokers(1))
	if err != nil {
		return err
	}
	defer cluster.Close()
	fmt.Println(cluster.ListenAddrs()[0])
	<-ctx.Done()
	return nil
}

type broker struct {
	*process
	address string
	client  *kgo.Client
}

func (l *lab) startBroker(ctx context.Context) (b *broker, err error) {
	b = &broker{}
	if b.process, err = l.startRole(ctx, "broker"); err != nil {
		return nil, err
	}
	if b.address, err = b.line(); err != nil {
		return nil, err
	}
	b.client, err = kgo.NewClient(kgo.SeedBrokers(b.address), kgo.ProducerBatchCompression(kgo.NoCompression()))
	return b, err
}

func (b *broker) close() {
	b.client.Close()
	b.stop()
}

// topic has one partition, and knows what it holds.
type topic struct {
	broker        *broker
	name          string
	events, bytes int
	want          totals
}

func (l *lab) newTopic(ctx context.Context, b *broker, events iter.Seq[event]) (*topic, error) {
	t := &topic{broker: b, name: l.name("events")}
	if _, err := kadm.NewClient(b.client).CreateTopic(ctx, 1, 1, nil, t.name); err != nil {
		return nil, err
	}
	return t, t.send(ctx, t.encode(events))
}

func (t *topic) encode(events iter.Seq[event]) iter.Seq[*kgo.Record] {
	return func(yield func(*kgo.Record) bool) {
		for e := range events {
			t.events++
			value := e.appendJSON(nil, t.events)
			t.bytes += len(value)
			t.want.add(e)
			if !yield(&kgo.Record{Topic: t.name, Value: value}) {
				return
			}
		}
	}
}

func (t *topic) send(ctx context.Context, records iter.Seq[*kgo.Record]) error {
	var failure atomic.Pointer[error]
	for record := range records {
		t.broker.client.Produce(ctx, record, func(_ *kgo.Record, err error) {
			if err != nil {
				failure.Store(&err)
			}
		})
	}
	err := t.broker.client.Flush(ctx)
	if failed := failure.Load(); failed != nil {
		return *failed
	}
	return err
}

// committed measures progress at no cost to ClickHouse. Both pipelines commit only what a query sees.
func (t *topic) committed(groups ...string) progress {
	return func(ctx context.Context) (total int64, _ error) {
		for _, group := range groups {
			offsets, err := kadm.NewClient(t.broker.client).FetchOffsets(ctx, group)
			if err != nil && !errors.Is(err, kerr.GroupIDNotFound) {
				return 0, err
			}
			offset, _ := offsets.Lookup(t.name, 0)
			total += max(offset.At, 0)
		}
		return total, nil
	}
}
