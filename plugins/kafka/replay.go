package kafka

import (
	"context"
	"errors"
	"fmt"
	"regexp"
	"strconv"

	"github.com/redpanda-data/benthos/v4/public/service"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/apdex-stream/apdex-stream/internal/host"
	"github.com/apdex-stream/apdex-stream/internal/source"
	"github.com/apdex-stream/apdex-stream/internal/source/debezium"
	"github.com/apdex-stream/apdex-stream/internal/source/kafka"
	"github.com/apdex-stream/apdex-stream/internal/source/kafka/timeline"
	"github.com/apdex-stream/apdex-stream/internal/store/clickhouse"
	"github.com/apdex-stream/apdex-stream/internal/store/deadletter"
)

// past gives the topics' records their epochs, and tells those that a later snapshot has superseded.
type past struct {
	timeline.History
	fileEpoch uint16
	floors    timeline.Floors
}

func (t topics) past(ctx context.Context, store *clickhouse.DB) (p past, err error) {
	feed, ok := t.feed(store)
	if !ok {
		return p, nil
	}
	p.fileEpoch = feed.FileEpoch
	if p.History, err = feed.History(ctx); err != nil {
		return p, err
	}
	p.floors, err = feed.Floors(ctx)
	return p, err
}

func (t topics) Replay(ctx context.Context, store *clickhouse.DB, visit func(host.Replayed) error) (whole, compacted bool, _ error) {
	past, err := t.past(ctx, store)
	if err != nil {
		return false, false, err
	}
	offsets, _, err := t.Offsets(ctx)
	if err != nil {
		return false, false, err
	}
	if len(offsets) == 0 {
		return false, false, errors.New("the brokers have none of the pipeline's topics")
	}
	var total, expired int64
	for _, o := range offsets {
		total, expired = total+o.End-o.Start, expired+o.Start
	}
	decoder, stamper := debezium.NewDecoder(debezium.Options{UpdatesWithoutBefore: true}), past.Stamper(past.fileEpoch)
	next := map[kafka.Partition]int64{}
	err = t.Scan(ctx, offsets, func(records []*kgo.Record) error {
		events := make([]host.PastEvent, len(records))
		for i, record := range records {
			partition := kafka.PartitionOf(record)
			compacted = compacted || record.Offset != next[partition]
			next[partition] = record.Offset + 1
			event, err := decoder.Decode(record.Value)
			if err != nil { // A step may yet make it readable.
				_, _ = stamper.Locate(decoder, record, offsets[partition].TopicID)
				continue
			}
			stamper.Stamp(record, offsets[partition].TopicID, &event)
			if past.floors.Supersede(&event) {
				record.Value = nil
				continue
			}
			events[i] = host.PastEvent{Event: event, Raw: record.Value}
			if offsets[partition].Start > 0 {
				events[i].Cut = partition.String()
			}
		}
		return visit(host.Replayed{Messages: Messages(records, t.allMetadata), Events: events, Total: total})
	})
	return expired == 0, compacted, err
}

var errSuperseded = errors.New("the event is older than a snapshot that has mended its table, and its row may have gone since: remove the letter")

var letterOrigin = regexp.MustCompile(`^topic (\S+), partition (\d+), offset (\d+)`)

// Redeliver gives each event the epoch of its place in the topics.
func (t topics) Redeliver(ctx context.Context, store *clickhouse.DB, letters []deadletter.Letter) (service.MessageBatch, error) {
	past, err := t.past(ctx, store)
	var now map[kafka.Partition]kafka.Offsets
	if err == nil && len(past.History) > 0 {
		now, _, err = t.Offsets(ctx)
	}
	if err != nil {
		return nil, err
	}
	batch, decoder := make(service.MessageBatch, len(letters)), debezium.NewDecoder(debezium.Options{})
	for i, l := range letters {
		origin := letterOrigin.FindStringSubmatch(l.Origin)
		if origin == nil {
			batch[i] = service.NewMessage([]byte(l.Raw))
			continue
		}
		number, _ := strconv.ParseInt(origin[2], 10, 32)
		offset, _ := strconv.ParseInt(origin[3], 10, 64)
		record := &kgo.Record{Topic: origin[1], Partition: int32(number), Offset: offset, Value: []byte(l.Raw)}
		stamper := past.Before(l.FailedAt).Stamper(past.fileEpoch)
		event, _ := stamper.Locate(decoder, record, now[kafka.PartitionOf(record)].TopicID) // the pipeline says what is wrong with it
		batch[i] = Messages([]*kgo.Record{record}, false)[0]
		if past.floors.Supersede(&event) {
			batch[i].SetError(errSuperseded)
		}
	}
	return batch, nil
}

func (t topics) Stored() source.Wait {
	var first map[kafka.Partition]kafka.Offsets
	return func(ctx context.Context) (source.Lag, error) {
		now, running, err := t.Offsets(ctx)
		if err != nil {
			return source.Lag{}, err
		}
		if first == nil {
			first = now
		}
		var behind int64
		for p, offsets := range now {
			behind += max(0, first[p].End-offsets.Next)
		}
		reason := fmt.Sprintf("the group %s has %d records to read", t.Group, behind)
		switch {
		case behind == 0:
			return source.Lag{}, nil
		case !running:
			return source.Lag{Reason: reason + ", and the pipeline is not running: start it", Stuck: true}, nil
		}
		return source.Lag{Reason: reason}, nil
	}
}
