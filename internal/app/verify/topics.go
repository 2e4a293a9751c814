package verify

import (
	"context"
	"fmt"
	"maps"

	"github.com/apdex-stream/apdex-stream/internal/change"
	"github.com/apdex-stream/apdex-stream/internal/source/debezium"
	"github.com/apdex-stream/apdex-stream/internal/source/kafka"
	"github.com/apdex-stream/apdex-stream/internal/source/kafka/timeline"
	"github.com/apdex-stream/apdex-stream/internal/source/mssql"
)

// Topics is the feed of a pipeline that reads Debezium's topics.
type Topics struct {
	Source kafka.Source
	// History gives their records epochs, and FileEpoch is debezium_to_sign's.
	History   timeline.History
	FileEpoch uint16
	Floors    timeline.Floors
}

// recognize has no checkpoint to go by, so it looks for the newest stored transaction in the database.
func (t Topics) recognize(ctx context.Context, r *run, source *mssql.DB) (uint16, uint64, error) {
	newest, err := t.newest(ctx)
	if err != nil {
		return 0, 0, err
	}
	stored, err := r.topChange(ctx, newest.Epoch)
	if err != nil || stored.IsZero() {
		return newest.Epoch, newest.Run, err
	}
	found, err := mssql.EntryFrom(ctx, source, stored)
	if err != nil || found.LSN == stored {
		return newest.Epoch, newest.Run, err
	}
	oldest, err := mssql.EntryFrom(ctx, source, change.LSN{})
	if err == nil && oldest.LSN.Compare(stored) <= 0 {
		err = fmt.Errorf("%s does not have the transaction %s, which ClickHouse has stored. If it is a copy, give the address of the database "+
			"that the connector reads. If it was restored, run `apdex-stream accept-restore --force` first", source.Address, stored)
	}
	return newest.Epoch, newest.Run, err
}

// newest returns the highest position at the end of the topics, in the latest epoch or a later one.
func (t Topics) newest(ctx context.Context) (change.Position, error) {
	const sampled = 4 // A tombstone or a transaction's marker may come last.
	top := change.Position{Epoch: t.History.Latest()}
	records, err := t.Source.Sample(ctx, sampled)
	if err != nil {
		return top, err
	}
	offsets, _, err := t.Source.Offsets(ctx)
	decoder, stamper := debezium.NewDecoder(debezium.Options{}), t.History.Stamper(t.FileEpoch)
	for _, record := range records {
		if event, err := stamper.Locate(decoder, record, offsets[kafka.PartitionOf(record)].TopicID); err == nil && event.Op != 0 && event.Position.Version(1) > top.Version(1) {
			top = event.Position
		}
	}
	return top, err
}

func (Topics) started(*run) lagCheck { return inTurn() }

func (t Topics) stored(r *run, source *mssql.DB, until *change.LSN) lagCheck {
	return inTurn(t.published(r, source, until), t.consumed())
}

// published passes when the connector has sent a transaction above *until, or else has sent the
// tables' last one and then fallen silent, which shows that it sent all of it.
func (t Topics) published(r *run, source *mssql.DB, until *change.LSN) lagCheck {
	var before map[kafka.Partition]kafka.Offsets
	return func(ctx context.Context) (lag, error) {
		newest, err := t.newest(ctx)
		if err != nil {
			return lag{}, err
		}
		sent, err := r.topChange(ctx, newest.Epoch) // The topics may have expired.
		if err != nil {
			return lag{}, err
		}
		if newest.Commit.Compare(sent) > 0 {
			sent = newest.Commit
		}
		if sent.Compare(*until) > 0 {
			return lag{}, nil
		}
		for _, route := range r.Routes {
			if reason, err := pending(ctx, source, route.Source, mssql.Cursor{Commit: sent}, *until); err != nil || reason != "" {
				return lag{reason: reason + ": the connector has not sent them"}, err
			}
		}
		now, _, err := t.Source.Offsets(ctx)
		silent := before != nil && maps.EqualFunc(before, now, func(a, b kafka.Offsets) bool { return a.End == b.End })
		if before = now; silent {
			return lag{}, err
		}
		return lag{reason: "the connector is still sending"}, err
	}
}

// consumed passes when the group has committed all that the topics held at the first check.
func (t Topics) consumed() lagCheck {
	var first map[kafka.Partition]kafka.Offsets
	return func(ctx context.Context) (lag, error) {
		now, running, err := t.Source.Offsets(ctx)
		if err != nil {
			return lag{}, err
		}
		if first == nil {
			first = now
		}
		var behind int64
		for p, offsets := range now {
			behind += max(0, first[p].End-offsets.Next)
		}
		reason := fmt.Sprintf("the group %s has %d records to read", t.Source.Group, behind)
		switch {
		case behind == 0:
			return lag{}, nil
		case !running:
			return lag{reason: reason + ", and the pipeline is not running: start it", stuck: true}, nil
		}
		return lag{reason: reason}, nil
	}
}

// topChange returns the highest commit among the logged changes of an epoch, or zero.
func (r *run) topChange(ctx context.Context, epoch uint16) (top change.LSN, err error) {
	for _, t := range r.tables {
		var version string
		if err := t.row(ctx, "top_change", arguments{Version: fmt.Sprintf("%04x", epoch)}, &version); err != nil {
			return top, err
		}
		if _, commit, err := change.Version(version).Commit(); err == nil && commit.Compare(top) > 0 {
			top = commit
		}
	}
	return top, nil
}
