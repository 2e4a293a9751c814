package host

import (
	"slices"

	"github.com/redpanda-data/benthos/v4/public/service"

	"github.com/apdex-stream/apdex-stream/internal/rawjson"
	"github.com/apdex-stream/apdex-stream/internal/source/feed"
)

const (
	fieldMetadata   = "debezium_metadata"
	fieldTombstones = "tombstones_on_delete"
)

// Extras are what a feed adds to its events, for an output that stands in for Debezium.
type Extras struct{ Metadata, Tombstones bool }

// ExtrasFields are the settings of Extras.
func ExtrasFields() []*service.ConfigField {
	return []*service.ConfigField{
		service.NewBoolField(fieldMetadata).Default(false).Advanced().
			Description("Whether to set the metadata `database`, `schema`, `table`, `op` and `key`, from which the `kafka` output can make Debezium's " +
				"topics and keys. The key is the primary key, or else the first unique index, as JSON."),
		service.NewBoolField(fieldTombstones).Default(false).Advanced().
			Description("Whether each delete is followed by an empty message with the same metadata, for Kafka's log compaction."),
	}
}

// Extras reads the ExtrasFields.
func (f Fields) Extras() Extras { return Extras{f.Flag(fieldMetadata), f.Flag(fieldTombstones)} }

// tombstone returns the empty message that follows a delete, if that is asked for.
func (c Extras) tombstone(message *service.Message, event []byte) *service.Message {
	if !c.Tombstones {
		return nil
	}
	if op, _ := split(event); op != "d" {
		return nil
	}
	tombstone := message.Copy()
	tombstone.SetBytes(nil)
	return tombstone
}

func (c Extras) message(batch *feed.Batch, event []byte) *service.Message {
	message := service.NewMessage(event)
	if c.Metadata {
		op, row := split(event)
		message.MetaSetMut("database", batch.Database)
		message.MetaSetMut("schema", batch.Schema)
		message.MetaSetMut("table", batch.Table)
		message.MetaSetMut("op", op)
		message.MetaSetMut("key", keyOf(row, batch.Key))
	}
	return message
}

// split returns an event's operation and its latest image.
func split(event []byte) (op string, row rawjson.Value) {
	var (
		fields rawjson.Fields
		buf    []byte
	)
	for fields.Reset(event); fields.Next(); {
		switch string(fields.Key()) {
		case "before", "after":
			if fields.Value().Kind() == rawjson.Object {
				row = fields.Value()
			}
		case "op":
			op = string(fields.Value().Text(&buf))
		}
	}
	return op, row
}

// keyOf returns Debezium's message key, or "" for a table that has none.
func keyOf(row rawjson.Value, columns []string) string {
	values := make([]rawjson.Value, len(columns))
	var fields rawjson.Fields
	for fields.Reset(row); fields.Next(); {
		if at := slices.Index(columns, string(fields.Key())); at >= 0 {
			values[at] = fields.Value()
		}
	}
	var key []byte
	for i, value := range values {
		if value != nil {
			key = append(append(rawjson.AppendString(append(key, ','), columns[i]), ':'), value...)
		}
	}
	if key == nil {
		return ""
	}
	return "{" + string(key[1:]) + "}"
}
