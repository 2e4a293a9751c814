package clickhousecollapse

import (
	"cmp"
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"github.com/redpanda-data/benthos/v4/public/service"

	"github.com/apdex-stream/apdex-stream/internal/change"
	"github.com/apdex-stream/apdex-stream/internal/host"
	"github.com/apdex-stream/apdex-stream/internal/store/writer"
)

// Row returns the row that a message holds. Its Refused is set if the message is not one.
func (c Config) Row(msg *service.Message) writer.Row {
	row := rowOf(msg)
	return c.route(&row)
}

// bundle presents ordinary messages as a bundle, which may be read any number of times.
func bundle(batch service.MessageBatch) *host.Bundle {
	batch = updatesTogether(batch)
	return &host.Bundle{
		Size: len(batch),
		Rows: func(yield func(*host.Row) bool) {
			var row host.Row
			for _, msg := range batch {
				if row.Message = msg; !yield(&row) {
					return
				}
			}
		},
	}
}

// updatesTogether brings the rows of each update side by side, cancels first, if a step has parted them.
func updatesTogether(batch service.MessageBatch) service.MessageBatch {
	updates := map[*change.Event]service.MessageBatch{}
	for _, msg := range batch {
		if event := eventOf(msg); event != nil && event.Op == 'u' {
			updates[event] = append(updates[event], msg)
		}
	}
	if len(updates) == 0 {
		return batch
	}
	ordered := make(service.MessageBatch, 0, len(batch))
	for _, msg := range batch {
		event := eventOf(msg)
		rows, isUpdate := updates[event]
		if !isUpdate {
			ordered = append(ordered, msg)
			continue
		}
		slices.SortStableFunc(rows, func(a, b *service.Message) int { return cmp.Compare(rowOf(a).Sign, rowOf(b).Sign) })
		ordered, updates[event] = append(ordered, rows...), nil
	}
	return ordered
}

func rowOf(msg *service.Message) host.Row {
	row := host.Row{
		Message:     msg,
		Version:     change.Version(text(msg, change.MetaVersion)),
		SourceTable: text(msg, change.MetaSourceTable), Domain: text(msg, change.MetaDomain), Table: text(msg, change.MetaTable),
	}
	switch sign, _ := msg.MetaGetMut(change.MetaSign); sign {
	case int64(1), 1, 1.0, "1", json.Number("1"):
		row.Sign = 1
	case int64(-1), -1, -1.0, "-1", json.Number("-1"):
		row.Sign = -1
	}
	if event := eventOf(msg); event != nil {
		row.Event = *event
	}
	row.JSON, row.Err = msg.AsBytes()
	row.Err = cmp.Or(msg.GetError(), row.Err)
	return row
}

func text(msg *service.Message, key string) string {
	value, _ := msg.MetaGetMut(key)
	if s, ok := value.(string); ok || value == nil {
		return s
	}
	s, _ := msg.MetaGet(key)
	return s
}

func eventOf(msg *service.Message) *change.Event {
	value, _ := msg.MetaGetMut(change.MetaEvent)
	event, _ := value.(*change.Event)
	return event
}

// RawEvent returns the event that a message came from, or else the message itself.
func RawEvent(msg *service.Message) []byte {
	if event := eventOf(msg); event != nil {
		return event.Raw
	}
	raw, _ := msg.AsBytes() // empty if it cannot be encoded, which its reason then says
	return raw
}

func origin(msg *service.Message) string {
	if topic := text(msg, "kafka_topic"); topic != "" {
		partition, offset, _ := strings.Cut(text(msg, "kafka_position"), ":")
		return fmt.Sprintf("topic %s, partition %s, offset %s", topic, partition, offset)
	}
	if path := text(msg, "path"); path != "" {
		return "file " + path
	}
	if _, commit, err := change.Version(text(msg, change.MetaVersion)).Commit(); err == nil {
		return "commit " + commit.String()
	}
	return ""
}
