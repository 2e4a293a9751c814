package host

import (
	"context"

	"github.com/redpanda-data/benthos/v4/public/service"

	"github.com/apdex-stream/apdex-stream/internal/source"
	"github.com/apdex-stream/apdex-stream/internal/source/debezium"
	"github.com/apdex-stream/apdex-stream/internal/store/clickhouse"
	"github.com/apdex-stream/apdex-stream/internal/store/deadletter"
)

// Input is what an input registers so that the commands can work with it. They know no input by name.
type Input struct {
	Spec func() *service.ConfigSpec
	// Open returns the source of a pipeline whose processors have been built. It connects to nothing.
	Open func(conf *service.ParsedConfig, p *Pipeline) (Source, error)
	// Bundles says that the input can send a Bundle.
	Bundles bool
	// Exports says that it reads 1C's export, whose rows need no names of tables and columns.
	Exports bool
	// Place is the field that names the input's place in its source, and IfShared the harm of two files with one.
	Place, IfShared string
	// Tables returns the tables that the input reads, if its list fields alone tell them.
	Tables func(list func(field string) []string) (tables []string, known bool)
	// Forget removes the input's place, so that it would start afresh, and says what is left for the operator.
	Forget func(ctx context.Context, db *clickhouse.DB, r Retired) (advice string, _ error)
}

// Retired is a pipeline that is taken out of service.
type Retired struct {
	Domain, CheckpointKey string
	// Config is nil when only the domain was named. Unset lists the variables that it lacks.
	Config *service.ParsedConfig
	Unset  error
}

// Inputs are the registered inputs, by name. A plugin adds its own in its init function.
var Inputs = map[string]Input{}

// Source is an input seen from outside its stream. Nothing here moves its place. A source that can
// do more also has the methods of Comparer, Replayer or Resyncer.
type Source interface {
	// Check reports whether rows can be read. store is nil when ClickHouse cannot be reached.
	Check(ctx context.Context, store *clickhouse.DB, r *source.Report) (readable bool)
	// Sample returns about n events of each table or partition, and whether they are all of different rows.
	Sample(ctx context.Context, store *clickhouse.DB, n int) (events service.MessageBatch, distinct bool, _ error)
}

// Comparer is a source whose tables can be read again.
type Comparer interface {
	// Tables reads them from the database at address, or else from the input's own. It returns nil
	// if the input has none.
	Tables(ctx context.Context, store *clickhouse.DB, address string) (source.Tables, error)
}

// Resyncer is a source that can be told to bring the store in line with its tables.
type Resyncer interface {
	// Resync returns what will happen, and what the operator has still to do.
	Resync(ctx context.Context, store *clickhouse.DB, r Resync) (outcome string, _ error)
}

// Resync is an operator's request.
type Resync struct {
	// Restored accepts a database that was restored or replaced, and Force one that does not show it.
	Restored, Force bool
	// AllowEmpty has rows removed even if their source table is empty.
	AllowEmpty bool
	// LastSnapshot goes by the snapshot that the source has just delivered, in place of a new one.
	LastSnapshot bool
}

// ResyncEffect completes "The pipeline ...".
const ResyncEffect = "takes a new snapshot, and then removes the stored rows that the source lacks, except what keep_history keeps"

// Replayer is a source that keeps its past events.
type Replayer interface {
	// Replay passes all of them to visit. whole says that none has expired, and compacted that some
	// have been removed from among the others.
	Replay(ctx context.Context, store *clickhouse.DB, visit func(Replayed) error) (whole, compacted bool, _ error)
	// Redeliver returns the events of dead letters as the input gave them.
	Redeliver(ctx context.Context, store *clickhouse.DB, letters []deadletter.Letter) (service.MessageBatch, error)
	// Stored passes once the stream has stored all that the source holds at the first call.
	Stored() source.Wait
}

// Replayed is some past events.
type Replayed struct {
	Messages service.MessageBatch
	Events   []PastEvent
	// Total is about how many there are in all.
	Total int64
}

// PastEvent is a message of Replayed, decoded. Its Op is zero if it has no row.
type PastEvent struct {
	debezium.Event
	Raw []byte
	// Cut names the event's stream, if that has lost its beginning.
	Cut string
}

// Messages returns events as a batch.
func Messages(events [][]byte) service.MessageBatch {
	batch := make(service.MessageBatch, len(events))
	for i, event := range events {
		batch[i] = service.NewMessage(event)
	}
	return batch
}

// Output is an output that can be built without connecting.
type Output struct {
	Spec *service.ConfigSpec
	New  service.BatchOutputConstructor
}

// Outputs are those that RegisterOutput was given, by name.
var Outputs = map[string]Output{}

// RegisterOutput registers an output with Benthos, and for lint's rehearsal.
func RegisterOutput(name string, spec *service.ConfigSpec, build service.BatchOutputConstructor) {
	Outputs[name] = Output{spec, build}
	service.MustRegisterBatchOutput(name, spec, build)
}
