package clickhousecollapse

import (
	"cmp"
	"fmt"

	"github.com/redpanda-data/benthos/v4/public/service"

	"github.com/apdex-stream/apdex-stream/internal/change"
	"github.com/apdex-stream/apdex-stream/internal/collapse"
	"github.com/apdex-stream/apdex-stream/internal/deadletter"
	"github.com/apdex-stream/apdex-stream/internal/redact"
	"github.com/apdex-stream/apdex-stream/internal/writer"
	"github.com/apdex-stream/apdex-stream/plugins/host"
)

// delivery is one attempt to store a bundle. It keeps what must be known of the rows once they are gone.
type delivery struct {
	config           Config
	pipeline, domain string

	stored, letterBytes int
	letters             []deadletter.Letter
	outcomes            []outcome
}

// batch returns the bundle's rows for a writer, and takes note of each as the writer reads it.
func (d *delivery) batch(b *host.Bundle) writer.Batch {
	rows := func(yield func(*writer.Row) bool) {
		var out writer.Row
		for row := range b.Rows {
			if row.Message != nil {
				*row = rowOf(row.Message)
			}
			if out = d.config.destine(row); out.Refused == nil && !yield(&out) {
				return
			}
			if out.Refused != nil {
				d.refuse(b.MessageOf(row), out.Refused)
				continue
			}
			d.stored++
			if success := (outcome{source: row.SourceTable}); row.Sign == 1 && (d.outcomes == nil || d.outcomes[len(d.outcomes)-1] != success) {
				d.outcomes = append(d.outcomes, success)
			}
		}
	}
	return writer.Batch{Rows: rows, Size: b.Size, Backlog: b.Backlog}
}

func (d *delivery) refuse(msg *service.Message, reason error) {
	source, raw := text(msg, change.MetaSourceTable), RawEvent(msg)
	d.letterBytes += len(raw)
	d.outcomes = append(d.outcomes, outcome{source, reason})
	d.letters = append(d.letters, deadletter.Letter{
		Pipeline: d.pipeline, Domain: cmp.Or(text(msg, change.MetaDomain), d.domain), SourceTable: source,
		Origin: origin(msg), Reason: redact.Text(reason.Error()), Raw: string(raw),
	})
}

// destine returns a row and where it goes. Its Refused is set if it cannot go anywhere.
func (c Config) destine(row *host.Row) writer.Row {
	out := writer.Row{
		Row:   collapse.Row{JSON: row.JSON, Sign: row.Sign, Version: row.Version, Time: row.Event.Time},
		Table: cmp.Or(c.Table, row.Table), Domain: row.Domain, Refused: row.Err,
	}
	switch {
	case out.Refused != nil:
	case out.Sign == 0:
		out.Refused = lost(change.MetaSign+" of 1 or -1", "debezium_to_sign")
	case out.Version == "":
		out.Refused = lost(change.MetaVersion, "debezium_to_sign")
	case out.Table == "":
		out.Refused = lost(change.MetaTable, "onec_apdex")
	case out.Domain == "" && c.Table == "":
		out.Refused = lost(change.MetaDomain, "onec_apdex")
	}
	return out
}

func lost(key, processor string) error {
	return fmt.Errorf("the row has no metadata %s; %s sets it, and later steps must keep it", key, processor)
}
