package maintain

import (
	"context"

	"github.com/redpanda-data/benthos/v4/public/service"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/apdex-stream/apdex-stream/internal/app/pipelinefile"
	"github.com/apdex-stream/apdex-stream/internal/app/verify"
	"github.com/apdex-stream/apdex-stream/internal/store/deadletter"
	"github.com/apdex-stream/apdex-stream/plugins/clickhousecollapse"
	"github.com/apdex-stream/apdex-stream/plugins/kafka"
)

// mapper is a file's processors as a verify.Mapper.
type mapper struct {
	processors *pipelinefile.Processors
	output     clickhousecollapse.Config
	seal       deadletter.Seal
	// allMetadata is the kafka input's: a filter may read it.
	allMetadata bool
}

func messages(events [][]byte) service.MessageBatch {
	batch := make(service.MessageBatch, len(events))
	for i, event := range events {
		batch[i] = service.NewMessage(event)
	}
	return batch
}

func (m mapper) Events(ctx context.Context, events [][]byte) (verify.Mapped, error) {
	return m.process(ctx, messages(events))
}

func (m mapper) Records(ctx context.Context, records []*kgo.Record) (verify.Mapped, error) {
	return m.process(ctx, kafka.Messages(records, m.allMetadata))
}

func (m mapper) process(ctx context.Context, batch service.MessageBatch) (mapped verify.Mapped, err error) {
	if batch, err = m.processors.Process(ctx, batch); err != nil {
		return mapped, err
	}
	mapped.Rows = make([]verify.Row, 0, len(batch))
	for _, msg := range batch {
		row := m.output.Row(msg)
		if row.Refused != nil {
			event := clickhousecollapse.RawEvent(msg)
			mapped.Rejected = append(mapped.Rejected, verify.Rejected{Event: event, Reason: m.seal.Scrub(row.Refused.Error(), event)})
			continue
		}
		mapped.Rows = append(mapped.Rows, verify.Row{Table: row.Table, Row: row.Row})
	}
	return mapped, nil
}
