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

// Scan reads each of the given partitions from its Start to its End. It does not join the group or
// move its offsets. Tombstones are included.
func (s Source) Scan(ctx context.Context, wanted map[Partition]Offsets, visit func([]*kgo.Record) error) error {
	if len(wanted) == 0 {
		return nil
	}
	return s.scan(ctx, visit, func(p Partition, held bounds) bounds {
		return bounds{max(held.start, wanted[p].Start), min(held.end, wanted[p].End)}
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
	err := s.scan(ctx, keep, func(_ Partition, held bounds) bounds { return bounds{max(held.start, held.end-int64(n)), held.end} })
	return sample, err
}

func (s Source) scan(ctx context.Context, visit func([]*kgo.Record) error, narrow func(Partition, bounds) bounds) error {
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
	for p, held := range left {
		r := narrow(p, held)
		left[p] = r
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
