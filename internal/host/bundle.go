package host

import (
	"iter"

	"github.com/redpanda-data/benthos/v4/public/service"

	"github.com/apdex-stream/apdex-stream/internal/change"
	"github.com/apdex-stream/apdex-stream/internal/rawjson"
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
	// Message returns an event as the input would send it alone, for a Bloblang step or a dead letter.
	Message func(index int) *service.Message
	// Release lets the input drop the events and read on. If the bundle is rejected after that, the
	// input reads them from the source again.
	Release func()
}

// Row holds what a message and its metadata would.
type Row struct {
	JSON []byte
	// Members may hold those of JSON already.
	Members *rawjson.Members
	Err     error
	// Index is the event's place in the bundle.
	Index int
	// Ordered marks an event of a stream whose input knows its place, and watches for breaks itself.
	Ordered bool
	// Epoch, if Stamped, is the event's in place of the file's.
	Epoch   uint16
	Stamped bool
	// Message is what a Bloblang step has made of the row. The other fields are then out of date.
	Message *service.Message

	Event                      change.Event
	Sign                       int
	Version                    change.Version
	SourceTable, Domain, Table string
	shared                     *change.Event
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

// MessageOf returns the message that a row would be in a pipeline with no bundles.
func (b *Bundle) MessageOf(row *Row) *service.Message {
	if row.Message != nil {
		return row.Message
	}
	return row.writeTo(b.Message(row.Index), &Row{})
}
