package debezium

import (
	"bytes"
	"encoding/json"
	"errors"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/apdex-stream/apdex-stream/internal/rawjson"
)

const flattenFix = "remove its ExtractNewRecordState transform, or give it delete.tombstone.handling.mode=rewrite and " +
	"add.fields=op,table,source.ts_ms,commit_lsn,change_lsn,event_serial_no (op,table,source.ts_ms,lsn on PostgreSQL)"

// envelope holds the members of a message that matter, still undecoded.
type envelope struct {
	whole             []byte // the payload, or the message when it has no wrapper
	op, before, after rawjson.Value
	deleted, sent     rawjson.Value
	source            source
	row               *shape
	// block is the text of source. With knownSource, both are the last snapshot row's, and were not read.
	block       rawjson.Value
	knownSource bool

	hasSource, flattened, nullPayload, cloudEvent bool
	schemaChange, status, eventCount, timestamp   bool
	others                                        int
}

// carriesNoRow recognises a schema change, a transaction's BEGIN or END, and a heartbeat.
func (e *envelope) carriesNoRow() bool {
	heartbeat := e.timestamp && e.others == 0 && !e.status && !e.hasSource && e.before == nil && e.after == nil
	return e.schemaChange && e.hasSource || e.status && e.eventCount || heartbeat
}

// read walks a message, and at the top level also its payload, scanning each byte once.
func (d *Decoder) read(fields *rawjson.Fields, e *envelope, top bool) {
	var inner rawjson.Fields
	for fields.NextKey() {
		key := fields.Key()
		switch {
		case string(key) == "source" && d.source.read(fields, e):
			e.hasSource = true
		case string(key) == "before" || string(key) == "after":
			image := fields.ReadMembers(&d.image)
			if image == nil {
				image = fields.ReadValue()
			}
			e.set(key, image, top)
		case top && string(key) == "payload" && !e.flattened && e.others == 0 && fields.Enter(&inner):
			d.read(&inner, e, false)
			e.whole = fields.Leave(&inner)
		case top && string(key) == "schema":
			if found, ok := d.schemas.read(fields); ok {
				e.row = found
			}
		default:
			e.set(key, fields.ReadValue(), top)
		}
	}
}

func (e *envelope) set(key []byte, value rawjson.Value, top bool) {
	switch string(key) {
	case "op":
		e.op = value
	case "before":
		e.before = value
	case "after":
		e.after = value
	case "ts_ms":
		e.timestamp, e.sent = true, value
	case "ts_us", "ts_ns":
		e.timestamp = true
	case "tableChanges", "ddl":
		e.schemaChange = true
	case "status":
		e.status = true
	case "event_count", "data_collections":
		e.eventCount = true
	case "specversion":
		e.cloudEvent = true
	case "__op", "__deleted":
		e.flattened = true
	case "payload":
		e.nullPayload = top && e.others == 0 && value.Kind() == rawjson.Null
	default:
		e.others++
		e.nullPayload = false
	}
}

// unflatten splits a flattened event into its row and the fields that the transform added.
func (d *Decoder) unflatten(e *envelope) error {
	*e = envelope{whole: e.whole, row: e.row, flattened: true}
	row := append(make([]byte, 0, len(e.whole)), '{')
	var fields rawjson.Fields
	for fields.Reset(e.whole); fields.Next(); {
		name, added := bytes.CutPrefix(fields.Key(), []byte("__"))
		switch {
		case !added:
			row = appendMember(row, name, fields.Value())
		case string(name) == "op":
			e.op = fields.Value()
		case string(name) == "deleted":
			e.deleted = fields.Value()
		case string(name) == "ts_ms": // the connector's clock; the source's is __source_ts_ms
			e.sent = fields.Value()
		default:
			if to := e.source.member(bytes.TrimPrefix(name, []byte("source_"))); to != nil {
				*to = fields.Value()
			}
		}
	}
	if e.op.Kind() != rawjson.String {
		return errors.New("the event is flattened and has no __op: " + flattenFix)
	}
	if len(row) == 1 {
		return errors.New("the event is flattened and has no columns: " + flattenFix)
	}
	row = append(row, '}')
	if string(e.op.Text(&d.buf)) == "d" {
		e.before = row
	} else {
		e.after = row
	}
	return nil
}

// appendMember adds a member to an object that is still open.
func appendMember(object, name, value []byte) []byte {
	if len(object) > 1 {
		object = append(object, ',')
	}
	return append(append(rawjson.AppendString(object, name), ':'), value...)
}

const useJSONConverter = "set the connector's value.converter to org.apache.kafka.connect.json.JsonConverter"

// ErrAvro is the error of a message in a binary format, which no later replay can read either.
var ErrAvro = errors.New("the message is Avro or another binary format: " + useJSONConverter)

// jsonText returns a message as UTF-8, with no byte order mark and no white space around it.
func jsonText(message []byte) ([]byte, error) {
	if len(message) > 0 && message[0] == '{' {
		return message, nil
	}
	// A schema registry's frame is a zero byte and a small 32-bit id.
	// What follows is plain JSON from the JSON Schema converter.
	const frame = 5
	if len(message) >= frame && message[0] == 0 && message[1] == 0 {
		// An Avro envelope begins with the index of a union, 0 or 2. A flattened row may begin with any byte.
		if body := bytes.TrimSpace(message[frame:]); bytes.HasPrefix(body, []byte(`{"`)) || json.Valid(body) && body[0] == '{' {
			return body, nil
		}
		return nil, ErrAvro
	}
	if bytes.HasPrefix(message, []byte("Obj\x01")) {
		return nil, ErrAvro
	}
	text, _, err := transform.Bytes(unicode.BOMOverride(transform.Nop), message)
	return bytes.TrimSpace(text), err
}
