package maintain

import (
	"context"
	"errors"
	"fmt"
	"regexp"
	"strconv"

	"github.com/redpanda-data/benthos/v4/public/service"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/apdex-stream/apdex-stream/internal/source/debezium"
	"github.com/apdex-stream/apdex-stream/internal/source/kafka"
	"github.com/apdex-stream/apdex-stream/internal/source/kafka/timeline"
	"github.com/apdex-stream/apdex-stream/internal/store/deadletter"
	input "github.com/apdex-stream/apdex-stream/plugins/kafka"
)

func (p *Pipeline) feed() (timeline.Feed, error) {
	scope, ok := p.host.Scope()
	if !ok || p.topics == nil {
		return timeline.Feed{}, fmt.Errorf("%s does not read Debezium's events from Kafka", p.File.Path)
	}
	return timeline.Feed{Scope: scope, Source: p.topics.Source, Store: timeline.Using(p.DB)}, nil
}

// OpenFeed returns the topics of a pipeline that stores Debezium's events from Kafka.
func (p *Pipeline) OpenFeed(ctx context.Context) (timeline.Feed, error) {
	feed, err := p.feed()
	if err != nil {
		return feed, err
	}
	return feed, p.writer.Prepare(ctx)
}

// readHistory tells p.topics the epochs of their stretches.
func (p *Pipeline) readHistory(ctx context.Context) (err error) {
	feed, noFeed := p.feed()
	if noFeed != nil {
		return nil //nolint:nilerr // Other inputs have no history.
	}
	p.topics.FileEpoch = feed.FileEpoch
	if p.topics.History, err = feed.History(ctx); err == nil {
		p.topics.Floors, err = feed.Floors(ctx)
	}
	return err
}

var errSuperseded = errors.New("the event is older than a snapshot that has mended its table, and its row may have gone since: remove the letter")

var kafkaOrigin = regexp.MustCompile(`^topic (\S+), partition (\d+), offset (\d+)`)

// asDelivered returns dead letters as their input gave them, each in the epoch of its place in the topics.
func (p *Pipeline) asDelivered(ctx context.Context, letters []deadletter.Letter, events [][]byte) (service.MessageBatch, error) {
	batch := messages(events)
	if p.topics == nil {
		return batch, nil
	}
	if err := p.writer.Prepare(ctx); err != nil {
		return nil, err
	}
	if err := p.readHistory(ctx); err != nil {
		return nil, err
	}
	var now map[kafka.Partition]kafka.Offsets
	if len(p.topics.History) > 0 {
		var err error
		if now, _, err = p.topics.Source.Offsets(ctx); err != nil {
			return nil, err
		}
	}
	decoder := debezium.NewDecoder(debezium.Options{})
	for i, l := range letters {
		origin := kafkaOrigin.FindStringSubmatch(l.Origin)
		if origin == nil {
			continue
		}
		number, _ := strconv.ParseInt(origin[2], 10, 32)
		offset, _ := strconv.ParseInt(origin[3], 10, 64)
		record := &kgo.Record{Topic: origin[1], Partition: int32(number), Offset: offset, Value: events[i]}
		stamper := p.topics.History.Before(l.FailedAt).Stamper(p.topics.FileEpoch)
		event, _ := stamper.Locate(decoder, record, now[kafka.PartitionOf(record)].TopicID) // the pipeline says what is wrong with it
		batch[i] = input.Messages([]*kgo.Record{record}, false)[0]
		if p.topics.Floors.Supersede(&event) {
			batch[i].SetError(errSuperseded)
		}
	}
	return batch, nil
}
