// Package debeziumtosign is the debezium_to_sign processor.
package debeziumtosign

import (
	"context"
	"errors"
	"fmt"
	"math"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/redpanda-data/benthos/v4/public/service"

	"github.com/apdex-stream/apdex-stream/internal/change"
	"github.com/apdex-stream/apdex-stream/internal/host"
	"github.com/apdex-stream/apdex-stream/internal/source/debezium"
	"github.com/apdex-stream/apdex-stream/internal/store/coredb"
)

const (
	fieldEpoch                = "epoch"
	fieldPlaces               = "places"
	fieldDecimalScales        = "decimal_scales"
	fieldTimeUnits            = "time_units"
	fieldUpdatesWithoutBefore = "updates_without_before"
)

// Spec returns the processor's configuration spec.
func Spec() *service.ConfigSpec {
	return service.NewConfigSpec().
		Stable().
		Categories("Parsing").
		Summary("Turns Debezium change events into signed row images.").
		Description(`
A snapshot row or an insert gives its after image with sign 1. A delete gives its before image with sign -1. An update gives both.
Tombstones, heartbeats, schema changes, transaction marks and blank lines give nothing.

Each row gets the metadata `+"`sign`"+` (the integer 1 or -1), `+"`version`"+` (text that sorts in the order of the source's log),
`+"`source_table`"+` and `+"`event`"+` (the original event, for a dead letter). Later steps must keep them, and a filter must treat a row's 1 and -1 alike.

Events may come from Debezium's SQL Server and PostgreSQL connectors or from `+"`mssql_cdc`"+`, with or without the schema wrapper,
or flattened when they carry their op and position. With a schema, base64 decimals become decimal strings. Other values pass as they are, and `+"`clickhouse_collapse`"+` is told their units.
A message that cannot be read or is nested deeper than 128 levels keeps its content and is flagged with the cause and the fix. One over 64 MiB keeps only its start.`).
		Fields(
			service.NewIntField(fieldEpoch).
				Description("Ranks events above those of lower epochs. Raise it by one for the events of a restored database, whose LSNs start over. Behind the `kafka` input, `apdex-stream accept-restore` does that for you, and a raised value applies only from the restore on. `mssql_cdc` keeps its own epoch, and ignores this.").
				LintRule(`root = if this.type() == "number" && (this < 0 || this > 65535) { "epoch must be from 0 to 65535" }`).
				Default(0),
			service.NewStringListField(fieldPlaces).
				Description("Take only the events of these places, each written CONNECTOR/DATABASE/SCHEMA, and drop the rest. An empty part matches any. With no list, a table's events from a second place stop the pipeline. List several only if a later step makes the place a part of each row's key.").
				Example([]string{"payments/erp/dbo"}).
				Default([]any{}).
				Advanced(),
			service.NewIntMapField(fieldDecimalScales).
				Description("The scale of each decimal column that arrives as base64 with no schema, which is then rewritten as a decimal string. `onec_apdex` knows 1C's scales, and needs none.").
				Example(map[string]any{"price": 2}).
				Default(map[string]any{}).
				Advanced(),
			service.NewStringMapField(fieldTimeUnits).
				Description("The unit of each time column that arrives as an integer with no schema: `days`, `ms`, `us` or `ns`. Without it, a column's first value fixes its unit, and values that disagree are refused. `onec_apdex` needs none for 1C's dates.").
				Example(map[string]any{"born_at": "ms"}).
				Default(map[string]any{}).
				Advanced(),
			service.NewBoolField(fieldUpdatesWithoutBefore).
				Description("Accept an update that has no before image, such as a flattened one, as its after image alone. That is right only if no update changes a column of the ClickHouse table's key; in 1C's register one can.").
				Default(false).
				Advanced(),
		)
}

func init() {
	service.MustRegisterBatchProcessor("debezium_to_sign", Spec(),
		func(conf *service.ParsedConfig, res *service.Resources) (service.BatchProcessor, error) {
			return newProcessor(conf, res)
		})
}

type processor struct {
	decoders sync.Pool
	stage    host.Stage
	log      *service.Logger

	places debezium.Places
	guard  guard
	stop   context.CancelFunc
	// readable is set by the first change event.
	readable atomic.Bool
	rewound  *service.MetricCounter
	// dropsDeletes is set while events come from a connector that sends a delete as a tombstone alone.
	dropsDeletes atomic.Bool
}

// decoder belongs to one batch at a time.
type decoder struct {
	*debezium.Decoder
	// passed is the last origin that the guard let through.
	passed origin
	// named is the last place that had to be named.
	named debezium.Place
	name  string
	// inserted is the position of the last new row, and version its version.
	inserted change.Position
	version  change.Version
}

// versionOf lets the rows of a snapshot share one text.
func (d *decoder) versionOf(p change.Position, sign int) change.Version {
	if sign < 0 {
		return p.Version(sign)
	}
	if p != d.inserted || d.version == "" {
		d.inserted, d.version = p, p.Version(sign)
	}
	return d.version
}

// placeOf returns a change.Event's Place. The guard sees to that of Debezium's events, unless several are taken.
func (d *decoder) placeOf(e *debezium.Event, taken debezium.Places) string {
	if !e.OwnEpoch && len(taken) < 2 {
		return ""
	}
	if e.Place != d.named {
		d.named, d.name = e.Place, e.Place.String()
		if e.OwnEpoch { // Its connector's name is only a label.
			d.name = e.Place.Database + "." + e.Place.Schema
		}
	}
	return d.name
}

func newProcessor(conf *service.ParsedConfig, res *service.Resources) (*processor, error) {
	f := host.FieldsOf(conf)
	epoch := f.Int(fieldEpoch)
	f.Require(epoch >= 0 && epoch <= math.MaxUint16, "epoch is %d, and must be from 0 to %d", epoch, math.MaxUint16)
	options := debezium.Options{
		Epoch: uint16(epoch), DecimalScales: host.Field(f, f.FieldIntMap, fieldDecimalScales),
		TimeUnits: map[string]change.Unit{}, UpdatesWithoutBefore: f.Flag(fieldUpdatesWithoutBefore),
	}
	for column, name := range host.Field(f, f.FieldStringMap, fieldTimeUnits) {
		unit, ok := unitNames[strings.ToLower(name)]
		f.Require(ok, "%s: %s is %q, and must be days, ms, us or ns", fieldTimeUnits, column, name)
		options.TimeUnits[strings.ToLower(column)] = unit
	}
	p := &processor{stage: host.NewStage(res), log: res.Logger(), rewound: res.Metrics().NewCounter("apdex_stream_rewound_events_total")}
	p.decoders.New = func() any { return &decoder{Decoder: debezium.NewDecoder(options)} }
	for _, text := range f.Texts(fieldPlaces) {
		place, ok := debezium.ParsePlace(text)
		f.Require(ok, "%s: %q is not CONNECTOR/DATABASE/SCHEMA, such as payments/erp/dbo or /erp/", fieldPlaces, text)
		p.places = append(p.places, place)
	}
	if err := f.Err(); err != nil {
		return nil, err
	}
	p.guard = guard{pipeline: host.Of(res), conn: coredb.New(host.Of(res).ClickHouse)}
	p.guard.waters = waters{known: map[origin]*debezium.HighWater{}, unsaved: map[origin]bool{}}
	p.guard.life, p.stop = context.WithCancel(context.Background())
	p.guard.pipeline.DeclareEvents(debezium.Scope{FileEpoch: options.Epoch, Places: p.places})
	p.rewound.Incr(0)
	return p, nil
}

var unitNames = map[string]change.Unit{
	"days": change.Days, "ms": change.Milliseconds, "us": change.Microseconds, "ns": change.Nanoseconds,
	"milliseconds": change.Milliseconds, "microseconds": change.Microseconds, "nanoseconds": change.Nanoseconds,
}

var errDeleteLost = errors.New("a row was deleted, but the connector flattens events and sent only a tombstone, which has no values and no position: " +
	"set its delete.tombstone.handling.mode to rewrite, then run `apdex-stream verify --repair`")

func (p *processor) ProcessBatch(_ context.Context, batch service.MessageBatch) ([]service.MessageBatch, error) {
	return p.stage.Process(batch, p.step), nil
}

func (p *processor) step() (host.Step, func()) {
	decoder := p.decoders.Get().(*decoder)
	return func(row *host.Row, yield func(*host.Row) bool) bool {
		if row.Err != nil {
			return yield(row)
		}
		event, err := p.decode(decoder, row)
		if err != nil {
			row.Err = err
			return yield(row)
		}
		if event.Op == 0 {
			return true
		}
		row.Event, row.SourceTable = change.Event{Raw: row.JSON, Op: event.Op, Time: event.Time, Facts: event.Facts, Place: decoder.placeOf(&event, p.places)}, event.Table
		row.Members = decoder.Image()
		unsigned := *row
		signed := func(image []byte, sign int) bool {
			if image == nil {
				return true
			}
			*row = unsigned
			row.JSON, row.Sign, row.Version = image, sign, decoder.versionOf(event.Position, sign)
			return yield(row)
		}
		return signed(event.Before, -1) && signed(event.After, 1)
	}, func() { p.decoders.Put(decoder) }
}

func (p *processor) decode(decoder *decoder, row *host.Row) (debezium.Event, error) {
	event, err := decoder.Decode(row.JSON)
	switch {
	case errors.Is(err, debezium.ErrTooLarge):
		row.JSON = debezium.Head(row.JSON, len(row.JSON))
		return event, err
	case err != nil:
		return event, p.explain(err, row.Ordered)
	case event.Tombstone && p.dropsDeletes.Load() && (row.Ordered || len(row.JSON) > 1):
		return event, errDeleteLost
	case event.Op == 0 || !p.places.Have(event.Place):
		return debezium.Event{}, nil
	}
	if p.dropsDeletes.Load() != event.DropsDeletes && !p.dropsDeletes.Swap(event.DropsDeletes) && event.DropsDeletes {
		p.log.Warn("Events are flattened and have no __deleted field, so deletes cannot be applied: set the connector's delete.tombstone.handling.mode to rewrite")
	}
	if event.OwnEpoch && !row.Ordered {
		return event, nil
	}
	if row.Stamped && !event.OwnEpoch {
		event.Position.Epoch = row.Epoch
	}
	from := origin{event.Table, event.Position.Epoch, event.Place}
	if from != decoder.passed {
		p.readable.Store(true)
		if err := p.guard.checkPlace(from, row.Ordered); err != nil {
			return event, err
		}
		decoder.passed = from
	}
	if !row.Ordered {
		if err = p.guard.checkOrder(from, &event); err != nil {
			p.rewound.Incr(1)
		}
	}
	return event, err
}

// explain adds what follows from a message's error. An ordered input has seen to that already.
func (p *processor) explain(err error, ordered bool) error {
	switch {
	case ordered:
	case errors.Is(err, debezium.ErrAvro) && !p.readable.Load():
		return fmt.Errorf("%w: %w", host.ErrStop, err)
	case errors.Is(err, debezium.ErrTruncated):
		return p.guard.truncated(err)
	}
	return err
}

func (p *processor) Close(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, 5*time.Second)
	defer cancel()
	if err := p.guard.saveWaters(ctx); err != nil {
		p.log.Warnf("How far the source has come could not be noted, so a restore to a moment of this run may be missed: %v", err)
	}
	p.stop()
	p.guard.conn.Close()
	return nil
}
