// Package debezium reads Debezium's JSON change events, in every form that its connectors for
// SQL Server and PostgreSQL write them.
package debezium

import (
	"bytes"
	"errors"
	"fmt"
	"time"
	"unicode/utf8"

	"github.com/apdex-stream/apdex-stream/internal/change"
	"github.com/apdex-stream/apdex-stream/internal/rawjson"
)

// MaxMessageBytes is the largest message accepted. Kafka's default limit is 1 MB.
const MaxMessageBytes = 64 << 20

// Event is one decoded message. Its row images may be slices of that message.
type Event struct {
	// Op is r, c, u or d, or 0 for a message that carries no row.
	Op byte
	// Before and After are JSON objects, or nil where Op has no such image.
	Before, After []byte
	// Facts are those of both images.
	Facts    change.Facts
	Table    string
	Position change.Position
	// Time is the source's time of the change, or zero.
	Time time.Time

	// Place is where the table is.
	Place Place

	// OwnEpoch marks an event that carries its epoch. Its producer watches for restores itself.
	OwnEpoch bool
	// Progress rises with each commit in the source, and is zero for snapshot rows. Reached is a
	// position that the source's log had come to when the event was made. Either is zero when unknown.
	Progress, Reached change.LSN
	// Sent is when the connector handled the event, by its own clock, or zero.
	Sent time.Time
	// PostgreSQL marks an event whose snapshots rank below all changes of their epoch.
	PostgreSQL bool
	// Mark is a snapshot row's place in its snapshot.
	Mark Mark

	// Tombstone marks a message with no value.
	Tombstone bool
	// DropsDeletes marks a flattened event of a connector that keeps no values of deleted rows.
	DropsDeletes bool
}

// Options are the facts that events cannot tell about themselves.
type Options struct {
	// Epoch is used for events that carry none.
	Epoch uint16
	// DecimalScales gives the scale of base64 decimal columns, for events with no schema.
	DecimalScales map[string]int
	// TimeUnits gives the unit of integer times, by lower-case column, where no schema does.
	TimeUnits map[string]change.Unit
	// UpdatesWithoutBefore accepts an update with no before image as its after image alone.
	UpdatesWithoutBefore bool
}

// Decoder decodes messages. It keeps buffers and schemas, and is not safe for concurrent use.
type Decoder struct {
	options    Options
	configured *shape
	schemas    schemaCache
	table      string
	place      Place
	source     sourceBlock
	image      rawjson.Members
	buf, tail  []byte
}

// NewDecoder returns a decoder with the given options.
func NewDecoder(options Options) *Decoder {
	return &Decoder{options: options, configured: configuredShape(options.DecimalScales, options.TimeUnits), schemas: schemaCache{units: options.TimeUnits}}
}

// Decode reads one message. Tombstones, heartbeats, schema changes, transaction marks and blank
// lines give an Event with no Op. An error names the cause and, where one exists, the setting to change.
func (d *Decoder) Decode(message []byte) (Event, error) {
	return d.decode(message, true)
}

// Image has the members of the image that was decoded last, which spares a reader of that its own scan.
func (d *Decoder) Image() *rawjson.Members { return &d.image }

// mostTail is how far from its end a message's `source` is looked for.
const mostTail = 640

// Locate is Decode without the rows, which it may not even check. A truncate is an event with the Op t.
func (d *Decoder) Locate(message []byte) (Event, error) {
	// Debezium writes the rows first. Inside a string, this text would have its quotes escaped.
	const opening = `,"source":{`
	from := max(0, len(message)-mostTail)
	if at := bytes.Index(message[from:], []byte(opening)); at >= 0 && message[0] == '{' && len(message) <= MaxMessageBytes {
		d.tail = append(append(d.tail[:0], '{'), message[from+at+1:]...)
		if bytes.HasPrefix(message, []byte(`{"schema"`)) {
			d.tail = d.tail[:len(d.tail)-1]
		}
		var (
			e      envelope
			fields rawjson.Fields
		)
		fields.Reset(d.tail)
		if d.read(&fields, &e, false); fields.Err() == nil && e.op.Kind() == rawjson.String {
			return d.event(&e, false)
		}
	}
	return d.decode(message, false)
}

// ErrTooLarge is the error of a message of more than MaxMessageBytes.
var ErrTooLarge = fmt.Errorf("the message is over the limit of %d MiB: leave large columns out with the connector's column.exclude.list", MaxMessageBytes>>20)

// Head returns what is kept of a message that is too large: its start, and its size.
func Head(start []byte, size int) []byte {
	return fmt.Appendf(nil, "%s... (%d bytes)", start[:min(len(start), 4096)], size)
}

// ErrTruncated is the error of a truncate.
var ErrTruncated = errors.New("the source table was truncated, and the event does not say which rows went")

func (d *Decoder) decode(message []byte, rows bool) (Event, error) {
	if len(message) > MaxMessageBytes {
		return Event{}, ErrTooLarge
	}
	text, err := jsonText(message)
	if err != nil {
		return Event{}, err
	}
	if len(text) == 0 || string(text) == "null" {
		return Event{Tombstone: true}, nil
	}

	e := envelope{whole: text, row: d.configured}
	var fields rawjson.Fields
	fields.Reset(text)
	if d.read(&fields, &e, true); fields.Err() != nil {
		return Event{}, fmt.Errorf("the message is not one JSON object: %w; a file needs one event a line, or the json_documents scanner", fields.Err())
	}

	switch {
	case e.op.Kind() == rawjson.String && (e.hasSource || e.before != nil || e.after != nil):
		return d.event(&e, rows)
	case e.flattened:
		if err := d.unflatten(&e); err != nil {
			return Event{}, err
		}
		return d.event(&e, rows)
	case e.nullPayload:
		return Event{Tombstone: true}, nil
	case e.carriesNoRow():
		return Event{}, nil
	case e.cloudEvent:
		return Event{}, errors.New("the message is a CloudEvent: " + useJSONConverter)
	}
	return Event{}, errors.New("the message is not a Debezium change event, as it has no op and source; if the connector flattens events, " + flattenFix)
}

func (d *Decoder) event(e *envelope, rows bool) (Event, error) {
	op := e.op.Text(&d.buf)
	var event Event
	switch string(op) {
	case "r", "c":
		event.Op, e.before = op[0], nil
	case "u":
		event.Op = 'u'
	case "d":
		event.Op, e.after = 'd', nil
	case "m":
		return Event{}, nil
	case "t":
		if rows {
			return Event{}, fmt.Errorf("%w: have the connector take a new snapshot", ErrTruncated)
		}
		event.Op = 't'
	default:
		return Event{}, fmt.Errorf("op is %s, and should be r, c, u or d", e.op.Excerpt())
	}
	if err := d.addSource(e, &event); err != nil {
		return Event{}, err
	}
	event.DropsDeletes = e.flattened && e.deleted == nil
	if ms, err := rawjson.Scaled(e.sent, 0); err == nil && ms > 0 {
		event.Sent = time.UnixMilli(ms)
	}
	if !rows {
		return event, nil
	}
	if err := d.checkImages(e, event.Op); err != nil {
		return Event{}, err
	}
	if e.before.Kind() == rawjson.Object {
		event.Before = e.before
	}
	event.After = e.after
	if event.Before != nil && event.After != nil {
		event.Before, event.After = fillUnavailable(event.Before, event.After), fillUnavailable(event.After, event.Before)
	}
	if e.row == nil {
		return event, nil
	}
	var (
		facts change.Facts
		err   error
	)
	if event.Before, err = e.row.apply(event.Before, &facts); err != nil {
		return Event{}, err
	}
	if event.After, err = e.row.apply(event.After, &facts); err != nil {
		return Event{}, err
	}
	event.Facts = facts
	return event, nil
}

func (d *Decoder) checkImages(e *envelope, op byte) error {
	fix := "on PostgreSQL run ALTER TABLE ... REPLICA IDENTITY FULL, and remove any transform that drops `before`"
	if e.flattened {
		fix = "remove the connector's ExtractNewRecordState transform"
	}
	hasBefore := e.before.Kind() == rawjson.Object
	switch {
	case op != 'd' && e.after.Kind() != rawjson.Object:
		return fmt.Errorf("the event has op %c but no after image as a JSON object: remove any transform of the connector that changes `after`", op)
	case op == 'd' && !hasBefore:
		return errors.New("the delete has no before image, so its row is unknown: " + fix)
	case op == 'u' && !hasBefore && !d.options.UpdatesWithoutBefore:
		return errors.New("the update has no before image, so the row it replaces is unknown: " + fix +
			"; or set updates_without_before if an update never changes the ClickHouse key")
	case !utf8.Valid(e.before) || !utf8.Valid(e.after):
		return errors.New("the row is not UTF-8 text: save the file as UTF-8")
	}
	return nil
}
