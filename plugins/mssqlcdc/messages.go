package mssqlcdc

import (
	"slices"

	"github.com/redpanda-data/benthos/v4/public/service"

	"github.com/apdex-stream/apdex-stream/internal/host"
	"github.com/apdex-stream/apdex-stream/internal/rawjson"
	"github.com/apdex-stream/apdex-stream/internal/source/cdc"
)

// messages builds a batch anew on each delivery, since processors change messages in place.
func (c Config) messages(batch *cdc.Batch) service.MessageBatch {
	messages := make(service.MessageBatch, 0, len(batch.Events))
	for _, event := range batch.Events {
		message := c.message(batch, event)
		messages = append(messages, message)
		if !c.Tombstones {
			continue
		}
		if op, _ := split(event); op == "d" {
			tombstone := message.Copy()
			tombstone.SetBytes(nil)
			messages = append(messages, tombstone)
		}
	}
	return messages
}

func (c Config) message(batch *cdc.Batch, event []byte) *service.Message {
	message := service.NewMessage(event)
	if c.Metadata {
		op, row := split(event)
		message.MetaSetMut("database", batch.Database)
		message.MetaSetMut("schema", batch.Table.Schema)
		message.MetaSetMut("table", batch.Table.Table)
		message.MetaSetMut("op", op)
		message.MetaSetMut("key", keyOf(row, batch.Key))
	}
	return message
}

// bundle refers to the events only through the batch, so that releasing that frees them. It has no
// tombstones, which debezium_to_sign would drop.
func (c Config) bundle(batch *cdc.Batch) *host.Bundle {
	return &host.Bundle{
		Size: len(batch.Events), Backlog: batch.Backlog, Release: batch.Release,
		Message: func(i int) *service.Message { return c.message(batch, batch.Events[i]) },
		Rows: func(yield func(*host.Row) bool) {
			var row host.Row
			for i, event := range batch.Events {
				row = host.Row{JSON: event, Index: i}
				if !yield(&row) {
					return
				}
			}
		},
	}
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
