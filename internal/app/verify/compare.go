package verify

import (
	"context"
	"maps"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/apdex-stream/apdex-stream/internal/change"
)

// Rows are compared in buckets: an hour each, or a share of the keys. Adding up each bucket's hashes
// takes no memory to speak of, and only the buckets that differ are grouped by key, a chunk at a time.
const (
	chunkSize    = 250_000
	chunkBuckets = 1000
)

// survey finds the buckets that differ, and the keys that do in them.
func (t *table) survey(ctx context.Context) error {
	var (
		bucket, wanted, stored int64
		size                   uint64
		differs                bool
	)
	t.suspects = map[int64]uint64{}
	err := t.rows(ctx, "summary", arguments{}, func() {
		t.result.Expected += wanted
		t.result.Stored += stored
		if differs {
			t.suspects[bucket] = size
		}
	}, &bucket, &wanted, &stored, &size, &differs)
	if err != nil {
		return err
	}
	if err := t.countKept(ctx); err != nil {
		return err
	}
	return t.compare(ctx)
}

// countKept counts the stored rows that the source has cleaned up.
func (t *table) countKept(ctx context.Context) error {
	if !t.FromSource || t.ShieldBefore.IsZero() {
		return nil
	}
	for _, buckets := range t.chunks() {
		var kept int64
		if err := t.row(ctx, "kept", arguments{Buckets: buckets}, &kept); err != nil {
			return err
		}
		t.result.Kept += kept
	}
	return nil
}

// compare looks at the suspect buckets. It keeps the keys that differ, that differed at every earlier
// look, and that no change logged since the check began explains.
func (t *table) compare(ctx context.Context) error {
	if len(t.suspects) == 0 {
		return nil
	}
	a := arguments{Pass: t.pass + 1, Began: t.run.began, OnlyUnknown: t.run.importing, Lowest: string(change.Lowest)}
	if t.run.at != nil {
		a.Version = string(t.run.at.Version(1))
	} else if !t.mendedAt.IsZero() { // The repair's own entries explain nothing.
		a.Began = t.mendedAt
	}
	chunks := t.chunks()
	for i, buckets := range chunks {
		if i > 0 {
			t.run.progress("%s: compared part %d of %d", t.Table, i, len(chunks))
		}
		a.Buckets = buckets
		for _, statement := range []string{"compare", "excuse"} {
			if err := t.exec(ctx, statement, a); err != nil {
				return err
			}
		}
	}
	t.pass += 2

	var (
		bucket int64
		kind   string
		keys   uint64
	)
	sizes := t.suspects
	t.suspects, t.counts = map[int64]uint64{}, Counts{}
	return t.rows(ctx, "count", arguments{Pass: t.pass}, func() {
		t.suspects[bucket] = sizes[bucket]
		t.counts[Kind(kind)] += keys
	}, &bucket, &kind, &keys)
}

// chunks returns the suspect buckets as SQL lists.
func (t *table) chunks() (chunks []string) {
	var (
		buckets []string
		size    uint64
	)
	for _, bucket := range slices.Sorted(maps.Keys(t.suspects)) {
		if len(buckets) == chunkBuckets || len(buckets) > 0 && size+t.suspects[bucket] > chunkSize {
			chunks, buckets, size = append(chunks, strings.Join(buckets, ", ")), nil, 0
		}
		buckets, size = append(buckets, strconv.FormatInt(bucket, 10)), size+t.suspects[bucket]
	}
	if len(buckets) > 0 {
		chunks = append(chunks, strings.Join(buckets, ", "))
	}
	return chunks
}

// conclude lists what differs, and mends it if that was asked for.
func (t *table) conclude(ctx context.Context) (TableReport, error) {
	t.result.Found, t.result.Left = t.counts, t.counts
	if t.counts.Total() == 0 {
		return t.result, nil
	}
	var (
		kind           string
		net            int64
		wanted, stored []string
	)
	err := t.rows(ctx, "list", arguments{Pass: t.pass, Limit: t.run.Examples}, func() {
		t.result.Examples = append(t.result.Examples, t.describe(Kind(kind), net, wanted, stored))
	}, &kind, &net, &wanted, &stored)
	if err != nil || !t.run.Repair {
		return t.result, err
	}

	if t.counts[Extra] > 0 && !t.run.Force {
		t.result.Held = t.hold
	}
	if err := t.mend(ctx, t.result.Held != ""); err != nil {
		return t.result, err
	}
	if t.run.importing {
		t.counts = nil
	} else if t.mendedAt, err = t.run.now(ctx); err == nil {
		err = t.compare(ctx)
	}
	t.result.Left = t.counts
	return t.result, err
}

func (r *run) now(ctx context.Context) (now time.Time, err error) {
	err = r.DB.QueryRow(ctx, "SELECT now64(6)").Scan(&now)
	return now, err
}
