package clickhousecollapse

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"sync"
	"sync/atomic"
	"time"

	"github.com/redpanda-data/benthos/v4/public/service"

	"github.com/apdex-stream/apdex-stream/internal/host"
	"github.com/apdex-stream/apdex-stream/internal/store/clickhouse"
	"github.com/apdex-stream/apdex-stream/internal/store/deadletter"
	"github.com/apdex-stream/apdex-stream/internal/store/writer"
)

const (
	warningInterval = 10 * time.Second
	// bundlesInFlight is enough to fill the writer's rounds, which are what bounds memory.
	bundlesInFlight = 96
	// A bundle with more than fewLetterBytes of dead letters keeps its place in the input until they are stored.
	fewLetterBytes = 64 << 10
)

func init() {
	host.RegisterOutput(Name, Spec(),
		func(conf *service.ParsedConfig, res *service.Resources) (service.BatchOutput, service.BatchPolicy, int, error) {
			config, err := ConfigFromParsed(conf)
			if err != nil {
				return nil, service.BatchPolicy{}, 0, err
			}
			o := newOutput(config, res)
			if o.pipeline.Bundled { // The writer does the gathering.
				return o, service.BatchPolicy{}, bundlesInFlight, nil
			}
			return o, config.batching, config.maxInFlight, nil
		})
}

type output struct {
	config         Config
	pipeline       *host.Pipeline
	domain         string
	writer         *writer.Writer
	gate           *gate
	streaks        streaks
	storingLetters sync.Mutex

	// running ends with Close. Benthos's own contexts do not cover the background work.
	running    context.Context
	stop       context.CancelFunc
	started    sync.Once
	background sync.WaitGroup

	log                          *service.Logger
	retryWarning, letterWarning  throttle
	stored, deadLetters, retries *service.MetricCounter
	sent                         *host.Tally
}

func newOutput(config Config, res *service.Resources) *output {
	o := &output{
		config: config, pipeline: host.Of(res), log: res.Logger(),
		streaks:     streaks{limit: config.maxFailures, counts: map[string]int{}},
		stored:      res.Metrics().NewCounter("apdex_stream_settled_rows_total", "domain"),
		deadLetters: res.Metrics().NewCounter("apdex_stream_dead_letters_total", "domain"),
		retries:     res.Metrics().NewCounter("apdex_stream_clickhouse_retries_total", "domain"),
		sent:        host.NewTally(res, "output_sent"),
	}
	o.running, o.stop = context.WithCancel(context.Background())
	domain, tables := config.destination(o.pipeline)
	writing := writer.Config{
		ClickHouse: o.pipeline.ClickHouse, Domain: domain, Tables: tables, Kept: keptTables(o.pipeline), ReplicaMargin: config.replicaMargin,
		Prepare:  func(ctx context.Context, db *clickhouse.DB) error { return config.prepare(ctx, db, o.pipeline) },
		OnServer: o.pipeline.SetReplica, OnRetry: o.retrying, Log: o.log,
	}
	if o.pipeline.Bundled {
		writing.Period, writing.RoundRows = config.period, config.count
	}
	o.domain, o.writer = domain, writer.New(writing)
	o.gate = &gate{config: config, pipeline: o.pipeline, admit: o.writer.Admit}
	o.pipeline.SetStore(o)
	return o
}

func (o *output) Connect(ctx context.Context) error {
	// A counter that first appears at 1 shows no increase to an alert.
	for _, counter := range []*service.MetricCounter{o.stored, o.deadLetters, o.retries} {
		counter.Incr(0, o.domain)
	}
	if err := o.writer.Connect(ctx); err != nil {
		return o.fail(err)
	}
	o.started.Do(func() {
		o.background.Go(func() { _ = o.fail(o.writer.Follow(o.running)) })
	})
	return nil
}

func (o *output) WriteBatch(ctx context.Context, batch service.MessageBatch) error {
	// Batches behind the one that stopped the pipeline must not drain into dead_letters.
	if err := o.pipeline.Err(); errors.Is(err, errStopped) {
		return err
	}
	if b := host.BundleOf(batch); b != nil {
		rows, err := o.write(ctx, b)
		if err == nil {
			o.sent.Count(rows)
		}
		return err
	}
	for {
		if _, err := o.write(ctx, bundle(batch)); !errors.Is(err, writer.ErrAltered) {
			return err
		}
	}
}

// write returns how many rows it has stored or made letters of.
func (o *output) write(ctx context.Context, b *host.Bundle) (rows int, _ error) {
	d := o.config.newDelivery(o.pipeline, o.gate)
	batch := d.batch(ctx, b)
	var broken error
	// Streaks are counted here, in nearly the input's order: batches are stored in any order.
	batch.Taken = func() {
		broken = cmp.Or(d.barred, o.streaks.count(d.outcomes))
		if broken == nil && b.Release != nil && d.letterBytes <= fewLetterBytes {
			b.Release()
		}
	}
	err := o.writer.Write(ctx, batch)
	if err == nil && broken == nil && len(d.partials) > 0 {
		err = d.complete(func(events []*writer.Partial) error { return o.writer.Complete(ctx, events) })
		broken = o.streaks.count(d.outcomes)
	}
	if err == nil && broken == nil && len(d.late) > 0 {
		err = o.writer.CarryOn(ctx, d.late)
	}
	if errors.Is(err, writer.ErrAltered) {
		return 0, err
	}
	if err := cmp.Or(err, broken); err != nil {
		return 0, o.fail(err)
	}
	o.stored.Incr(int64(d.stored), o.domain)
	if len(d.letters) == 0 {
		return d.stored, nil
	}
	return d.stored + len(d.letters), o.storeLetters(ctx, d.letters)
}

func (o *output) storeLetters(ctx context.Context, failed []deadletter.Letter) error {
	// A round's batches end together, and would take every connection.
	o.storingLetters.Lock()
	defer o.storingLetters.Unlock()
	if err := o.pipeline.Err(); errors.Is(err, errStopped) {
		return err
	}
	added, err := o.writer.StoreLetters(ctx, failed)
	if err != nil {
		return o.fail(err)
	}
	if o.deadLetters.Incr(int64(added), o.domain); o.letterWarning.allow() {
		o.log.Warnf("%d of a batch's rows went to dead_letters (see `apdex-stream dead-letters list`); the first: %s", len(failed), failed[0].Reason)
	}
	return nil
}

var errStopped = errors.New(Name)

// fail stops the pipeline, unless the error only says that it is stopping.
func (o *output) fail(err error) error {
	if !errors.Is(err, context.Canceled) && !errors.Is(err, context.DeadlineExceeded) {
		o.pipeline.Fail(fmt.Errorf("%w: %w", errStopped, err))
	}
	return err
}

func (o *output) retrying(err error) {
	o.pipeline.Stall(err)
	if o.retries.Incr(1, o.domain); o.retryWarning.allow() {
		o.log.Warnf("waiting for ClickHouse: %v", err)
	}
}

func (o *output) Close(context.Context) error {
	o.stop()
	o.background.Wait()
	return o.writer.Close()
}

// throttle lets one warning through in each interval.
type throttle struct{ next atomic.Int64 }

func (t *throttle) allow() bool {
	next, now := t.next.Load(), time.Now()
	return now.UnixNano() >= next && t.next.CompareAndSwap(next, now.Add(warningInterval).UnixNano())
}
