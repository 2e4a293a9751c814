package host

import (
	"fmt"
	"iter"
	"sync"

	"github.com/redpanda-data/benthos/v4/public/service"

	"github.com/apdex-stream/apdex-stream/internal/change"
)

// Bundle is a whole batch in one message.
//
// A message for each row costs more than the work on the row, and Benthos keeps it until the row is
// stored, which caps a write at a size that ClickHouse handles badly. So when a file has only
// components that know bundles (see Pipeline.Bundled), the input sends one, each processor wraps its
// Rows, and the output pulls every row through all of them into columns.
type Bundle struct {
	// Rows is read once. Whoever gets a Row may change it, and must not keep it.
	Rows iter.Seq[*Row]
	// Size is the number of events.
	Size int
	// Backlog says that the input has more to read at once.
	Backlog bool
	// Origin names the place of an event in the source, or is nil.
	Origin func(index int) string
	// Release lets the input drop the events and read on. If the bundle is rejected after that, the
	// input reads them from the source again.
	Release func()
}

// KafkaOrigin is the Origin of a Kafka record.
func KafkaOrigin[N string | int64](topic string, partition, offset N) string {
	return fmt.Sprintf("topic %s, partition %v, offset %v", topic, partition, offset)
}

// Row holds what a message and its metadata would.
type Row struct {
	JSON []byte
	Err  error
	// Index is the event's place in the bundle, and Topic its Kafka topic, if any.
	Index int
	Topic string

	Event                      change.Event
	Sign                       int
	Version                    change.Version
	SourceTable, Domain, Table string
}

const metaBundle = "apdex_stream_bundle"

// Batch returns the batch that carries b.
func (b *Bundle) Batch() service.MessageBatch {
	msg := service.NewMessage(nil)
	msg.MetaSetMut(metaBundle, b)
	return service.MessageBatch{msg}
}

// BundleOf returns the bundle that a batch carries, or nil for a batch of ordinary messages.
func BundleOf(batch service.MessageBatch) *Bundle {
	if len(batch) != 1 {
		return nil
	}
	value, _ := batch[0].MetaGetMut(metaBundle)
	b, _ := value.(*Bundle)
	return b
}

// Tally makes one of Benthos's own counters count a bundle's rows, where Benthos counts one message.
type Tally struct {
	counter *service.MetricCounter

	mu sync.Mutex
	// excess is how far empty bundles have put the counter ahead. Later rows make up for it.
	excess int64
}

// NewTally returns the tally of a component's counter, such as input_received.
func NewTally(res *service.Resources, name string) *Tally {
	return &Tally{counter: res.Metrics().NewCounter(name)}
}

// Count records a bundle of n rows.
func (t *Tally) Count(n int) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.excess += 1 - int64(n); t.excess < 0 {
		t.counter.Incr(-t.excess)
		t.excess = 0
	}
}

// Stage is a processor's way of working on bundles.
type Stage struct{ received, sent *Tally }

// NewStage returns the stage of the processor that is being built on res.
func NewStage(res *service.Resources) Stage {
	return Stage{NewTally(res, "processor_received"), NewTally(res, "processor_sent")}
}

// Step turns a row into any number of rows, and returns false once yield has.
type Step func(row *Row, yield func(*Row) bool) bool

// Wrap has a step applied to b's rows as they are read. A failed row passes it by. The step comes
// from start, with the function that is called after the last row.
func (s Stage) Wrap(b *Bundle, start func() (Step, func())) {
	rows := b.Rows
	b.Rows = func(yield func(*Row) bool) {
		step, end := start()
		defer end()
		var received, sent int
		counted := func(row *Row) bool {
			sent++
			return yield(row)
		}
		rows(func(row *Row) bool {
			if received++; row.Err != nil {
				return counted(row)
			}
			return step(row, counted)
		})
		s.received.Count(received)
		s.sent.Count(sent)
	}
}
