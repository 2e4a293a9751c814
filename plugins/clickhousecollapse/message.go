package clickhousecollapse

import (
	"cmp"
	"encoding/json"
	"fmt"
	"strings"

	"github.com/redpanda-data/benthos/v4/public/service"

	"github.com/apdex-stream/apdex-stream/internal/change"
	"github.com/apdex-stream/apdex-stream/internal/deadletter"
	"github.com/apdex-stream/apdex-stream/internal/redact"
	"github.com/apdex-stream/apdex-stream/internal/writer"
)

// Row returns the row that a message holds. Its Refused is set if the message is not one.
func (c Config) Row(msg *service.Message) (row writer.Row) {
	if row.Refused = msg.GetError(); row.Refused != nil {
		return row
	}
	row.Version, row.Domain, row.Table = change.Version(text(msg, change.MetaVersion)), text(msg, change.MetaDomain), c.Table
	if row.Table == "" {
		row.Table = text(msg, change.MetaTable)
	}
	switch sign, _ := msg.MetaGetMut(change.MetaSign); sign {
	case int64(1), 1, 1.0, "1", json.Number("1"):
		row.Sign = 1
	case int64(-1), -1, -1.0, "-1", json.Number("-1"):
		row.Sign = -1
	}
	if event := eventOf(msg); event != nil {
		row.Time = event.Time
	}
	switch {
	case row.Sign == 0:
		row.Refused = lost(change.MetaSign+" of 1 or -1", "debezium_to_sign")
	case row.Version == "":
		row.Refused = lost(change.MetaVersion, "debezium_to_sign")
	case row.Table == "":
		row.Refused = lost(change.MetaTable, "onec_apdex")
	case row.Domain == "" && c.Table == "":
		row.Refused = lost(change.MetaDomain, "onec_apdex")
	default:
		row.JSON, row.Refused = msg.AsBytes()
	}
	return row
}

func (c Config) rows(batch service.MessageBatch) []writer.Row {
	rows := make([]writer.Row, len(batch))
	for i, msg := range batch {
		rows[i] = c.Row(msg)
	}
	return rows
}

func lost(key, processor string) error {
	return fmt.Errorf("the row has no metadata %s; %s sets it, and later steps must keep it", key, processor)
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

// letters returns a dead letter for each refused row.
func letters(batch service.MessageBatch, rows []writer.Row, pipeline, domain string) (letters []deadletter.Letter) {
	for i, msg := range batch {
		if rows[i].Refused != nil {
			letters = append(letters, deadletter.Letter{
				Pipeline: pipeline, Domain: cmp.Or(text(msg, change.MetaDomain), domain),
				SourceTable: text(msg, change.MetaSourceTable), Origin: origin(msg),
				Reason: redact.Text(rows[i].Refused.Error()), Raw: string(RawEvent(msg)),
			})
		}
	}
	return letters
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
