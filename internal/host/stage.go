package host

import (
	"sync"

	"github.com/redpanda-data/benthos/v4/public/service"
)

// Stage is a processor's way of working on rows.
type Stage struct{ received, sent *Tally }

// NewStage returns the stage of the processor that is being built on res.
func NewStage(res *service.Resources) Stage {
	return Stage{NewTally(res, "processor_received"), NewTally(res, "processor_sent")}
}

// Step turns a row into any number of rows, and returns false once yield has.
type Step func(row *Row, yield func(*Row) bool) bool

// Process is a processor's whole ProcessBatch, so that bundles, single messages and unit tests meet the
// same code. The step comes from start, with the function that is called after the last row.
func (s Stage) Process(batch service.MessageBatch, start func() (Step, func())) []service.MessageBatch {
	if b := BundleOf(batch); b != nil {
		s.wrap(b, start)
		return []service.MessageBatch{batch}
	}
	step, end := start()
	defer end()
	made := make(service.MessageBatch, 0, len(batch)+len(batch)/8)
	for _, msg := range batch {
		row := RowOf(msg)
		given := row
		step(&row, func(row *Row) bool {
			made = append(made, row.writeTo(msg.Copy(), &given))
			return true
		})
	}
	if len(made) == 0 {
		return nil
	}
	return []service.MessageBatch{made}
}

// wrap has the step applied to b's rows as they are read.
func (s Stage) wrap(b *Bundle, start func() (Step, func())) {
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
			received++
			return step(row, counted)
		})
		s.received.Count(received)
		s.sent.Count(sent)
	}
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
	t.excess += 1 - int64(n)
	if t.excess < 0 {
		t.counter.Incr(-t.excess)
		t.excess = 0
	}
}
