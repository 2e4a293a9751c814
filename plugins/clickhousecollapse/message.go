package clickhousecollapse

import (
	"cmp"
	"slices"

	"github.com/redpanda-data/benthos/v4/public/service"

	"github.com/apdex-stream/apdex-stream/internal/change"
	"github.com/apdex-stream/apdex-stream/internal/host"
	"github.com/apdex-stream/apdex-stream/internal/store/writer"
)

// Row returns the row that a message holds. Its Refused is set if the message is not one.
func (c Config) Row(msg *service.Message) writer.Row {
	row := host.RowOf(msg)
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
				row.Message = msg
				if !yield(&row) {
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
		if event := host.EventOf(msg); event != nil && event.Op == 'u' {
			updates[event] = append(updates[event], msg)
		}
	}
	if len(updates) == 0 {
		return batch
	}
	ordered := make(service.MessageBatch, 0, len(batch))
	for _, msg := range batch {
		event := host.EventOf(msg)
		rows, isUpdate := updates[event]
		if !isUpdate {
			ordered = append(ordered, msg)
			continue
		}
		slices.SortStableFunc(rows, func(a, b *service.Message) int { return cmp.Compare(host.RowOf(a).Sign, host.RowOf(b).Sign) })
		ordered, updates[event] = append(ordered, rows...), nil
	}
	return ordered
}

// RawEvent returns the event that a message came from, or else the message itself.
func RawEvent(msg *service.Message) []byte {
	if event := host.EventOf(msg); event != nil {
		return event.Raw
	}
	raw, _ := msg.AsBytes() // empty if it cannot be encoded, which its reason then says
	return raw
}

func origin(msg *service.Message) string {
	if origin := host.OriginOf(msg); origin != nil {
		return origin(msg)
	}
	if path := host.Text(msg, "path"); path != "" {
		return "file " + path
	}
	if _, commit, err := change.Version(host.Text(msg, change.MetaVersion)).Commit(); err == nil {
		return "commit " + commit.String()
	}
	return ""
}
