package host

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"

	"github.com/redpanda-data/benthos/v4/public/service"

	"github.com/apdex-stream/apdex-stream/internal/change"
)

// Origins has a function for each input that keeps its events in order, and watches for breaks itself. It says
// where a message was read. Its key is metadata that all the input's messages have.
var Origins = map[string]func(*service.Message) string{}

// OriginOf returns the function of the ordered input that a message came from, or nil.
func OriginOf(msg *service.Message) func(*service.Message) string {
	for key, origin := range Origins {
		if _, has := msg.MetaGetMut(key); has {
			return origin
		}
	}
	return nil
}

// RowOf reads a message and its metadata.
func RowOf(msg *service.Message) Row {
	row := Row{
		Message:     msg,
		Version:     change.Version(Text(msg, change.MetaVersion)),
		SourceTable: Text(msg, change.MetaSourceTable), Domain: Text(msg, change.MetaDomain), Table: Text(msg, change.MetaTable),
	}
	switch sign, _ := msg.MetaGetMut(change.MetaSign); sign {
	case int64(1), 1, 1.0, "1", json.Number("1"):
		row.Sign = 1
	case int64(-1), -1, -1.0, "-1", json.Number("-1"):
		row.Sign = -1
	}
	if event := EventOf(msg); event != nil {
		row.Event = *event
	}
	row.Ordered = OriginOf(msg) != nil
	if epoch, ok := msg.MetaGetMut(MetaEpoch); ok {
		number, _ := epoch.(int64)
		row.Epoch, row.Stamped = uint16(number), true
	}
	row.JSON, row.Err = msg.AsBytes()
	if len(row.JSON) == 0 && msg.HasStructured() {
		row.Err = errors.New("the message holds a value that JSON cannot carry, such as NaN: make it a string")
	}
	row.Err = cmp.Or(msg.GetError(), row.Err)
	return row
}

// writeTo gives a message what the row has gained since it was as given. The rows of one event share
// one change.Event, which is how the output knows the two of an update.
func (r *Row) writeTo(msg *service.Message, given *Row) *service.Message {
	if r.Err == nil || given.Err == nil {
		msg.SetBytes(bytes.Clone(r.JSON))
	}
	if r.Err != nil {
		msg.SetError(r.Err)
	}
	if r.Sign != 0 && r.Version != given.Version {
		if given.shared == nil {
			given.shared = new(r.Event)
		}
		msg.MetaSetMut(change.MetaEvent, given.shared)
		msg.MetaSetMut(change.MetaSourceTable, r.SourceTable)
		msg.MetaSetMut(change.MetaSign, int64(r.Sign))
		msg.MetaSetMut(change.MetaVersion, string(r.Version))
	}
	if r.Table != given.Table || r.Domain != given.Domain {
		msg.MetaSetMut(change.MetaDomain, r.Domain)
		msg.MetaSetMut(change.MetaTable, r.Table)
	}
	return msg
}

// Text returns a message's metadata as text.
func Text(msg *service.Message, key string) string {
	value, _ := msg.MetaGetMut(key)
	if s, ok := value.(string); ok || value == nil {
		return s
	}
	s, _ := msg.MetaGet(key)
	return s
}

// EventOf returns the event that a row came from, or nil.
func EventOf(msg *service.Message) *change.Event {
	value, _ := msg.MetaGetMut(change.MetaEvent)
	event, _ := value.(*change.Event)
	return event
}
