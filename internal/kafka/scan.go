package kafka

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kgo"
)

const (
	scanBatch = 10_000
	// scanPatience ends a scan that gets nothing: the client by itself would wait for ever.
	scanPatience = time.Minute
)

// Scan reads the topics again, from the first record stamped at or after since (or from their
// start, when since is zero) to where they ended when it was called. It does not join the group or
// move its offsets. Tombstones are included.
func (s Source) Scan(ctx context.Context, since time.Time, visit func([]*kgo.Record) error) error {
	return s.scan(ctx, visit, func(admin *kadm.Client, topics []string, ranges map[Partition]bounds) error {
		if since.IsZero() {
			return nil
		}
		starts, err := offsets(admin.ListOffsetsAfterMilli(ctx, max(since.UnixMilli(), 0), topics...))
		for p, r := range ranges {
			ranges[p] = bounds{max(r.start, starts[p]), r.end}
		}
		return err
	})
}

// Sample returns the newest records, up to n from each partition, without the tombstones.
func (s Source) Sample(ctx context.Context, n int) ([]*kgo.Record, error) {
	var sample []*kgo.Record
	keep := func(records []*kgo.Record) error {
		for _, r := range records {
			if r.Value != nil {
				sample = append(sample, r)
			}
		}
		return nil
	}
	err := s.scan(ctx, keep, func(_ *kadm.Client, _ []string, ranges map[Partition]bounds) error {
		for p, r := range ranges {
			ranges[p] = bounds{max(r.start, r.end-int64(n)), r.end}
		}
		return nil
	})
	return sample, err
}

func (s Source) scan(ctx context.Context, visit func([]*kgo.Record) error, narrow func(*kadm.Client, []string, map[Partition]bounds) error) error {
	client, err := s.Open(ctx, append(s.fetching(), kgo.ConsumeResetOffset(kgo.NoResetOffset()), kgo.FetchMaxBytes(4<<20))...)
	if err != nil {
		return err
	}
	defer client.Close()

	admin := kadm.NewClient(client)
	topics, missing, err := s.resolve(ctx, admin)
	if err != nil {
		return err
	}
	if len(topics) == 0 {
		return fmt.Errorf("the brokers have no topic %s", strings.Join(missing, " or "))
	}
	left, err := s.bounds(ctx, admin, topics.Names())
	if err != nil {
		return err
	}
	if err := narrow(admin, topics.Names(), left); err != nil {
		return err
	}
	for p, r := range left {
		if r.start >= r.end {
			delete(left, p)
			continue
		}
		client.AddConsumePartitions(map[string]map[int32]kgo.Offset{p.Topic: {p.Number: kgo.NewOffset().At(r.start)}})
	}
	for len(left) > 0 {
		records, err := pollWithin(ctx, client, left)
		if err != nil {
			return err
		}
		if len(records) > 0 {
			if err := visit(records); err != nil {
				return err
			}
		}
	}
	return nil
}

// pollWithin returns the next records, and removes from left the partitions that it finished.
func pollWithin(ctx context.Context, client *kgo.Client, left map[Partition]bounds) ([]*kgo.Record, error) {
	patient, cancel := context.WithTimeout(ctx, scanPatience)
	defer cancel()
	fetches := client.PollRecords(patient, scanBatch)
	if failures := fetches.Errors(); len(failures) > 0 {
		failed := failures[0]
		switch {
		case ctx.Err() != nil:
			return nil, ctx.Err()
		case errors.Is(failed.Err, context.DeadlineExceeded):
			return nil, fmt.Errorf("the brokers sent nothing for %s, with %d partitions still to read", scanPatience, len(left))
		}
		return nil, Explain(fmt.Errorf("read %s: %w", Partition{failed.Topic, failed.Partition}, failed.Err))
	}
	var records []*kgo.Record
	fetches.EachRecord(func(r *kgo.Record) {
		p := Partition{r.Topic, r.Partition}
		wanted, open := left[p]
		if !open {
			return
		}
		if r.Offset < wanted.end && !r.Attrs.IsControl() {
			records = append(records, r)
		}
		if r.Offset+1 >= wanted.end {
			delete(left, p)
			client.PauseFetchPartitions(map[string][]int32{p.Topic: {p.Number}})
		}
	})
	return records, nil
}
