package incident

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"time"

	"github.com/apdex-stream/apdex-stream/internal/apdex"
	"github.com/apdex-stream/apdex-stream/internal/apdex/incident/detect"
	"github.com/apdex-stream/apdex-stream/internal/store/clickhouse"
)

// Watch keeps the stored incidents of one domain up to date. It feeds its scanner each minute once, and
// starts over if rows turn up in minutes that it has passed. The zero value is ready to use.
type Watch struct {
	scanner *detect.Scanner
	zone    string
	// The scanner finds incidents from since on. It has had the rows before cursor, and looked for more up to looked.
	since, cursor, looked time.Time
	// fed counts those rows by day.
	fed     map[int64]int64
	sizes   map[string]measured
	ready   bool
	summary string
	// yielding is when GivesWay began to say yes.
	yielding time.Time

	recounts, replays, details thrift
}

type measured struct {
	Size
	outcome detect.Outcome
	cause   detect.Cause
}

// mostRows bounds how far back a first look goes. `incidents` has no such bound.
const mostRows = 30_000_000

// thrift keeps a kind of work, whose cost grows with the domain, to a fixed share of the time. What a
// quiet hour has saved may be spent at once.
type thrift struct {
	// paid is when the work so far will have been earned.
	paid, ended time.Time
	took        time.Duration
}

func (t *thrift) allows() bool { return !t.paid.After(time.Now()) }

// allowsUrgent gives work that matters more a tenth of the time.
func (t *thrift) allowsUrgent() bool { return t.allows() || time.Since(t.ended) >= 10*t.took }

func (t *thrift) start() (stop func()) {
	const oneIn = 300
	began := time.Now()
	return func() {
		t.ended, t.took = time.Now(), time.Since(began)
		t.paid = later(t.paid, began.Add(-time.Hour)).Add(oneIn * t.took)
	}
}

// GivesWay reports whether to leave the processor to a backlog, whose rows would soon have the scanner start
// over. It does so for ten minutes at a time, since a domain may be that busy all day.
func (w *Watch) GivesWay(catchingUp bool) bool {
	if !catchingUp || !w.yielding.IsZero() && time.Since(w.yielding) > 10*time.Minute {
		w.yielding = time.Time{}
	} else if w.yielding.IsZero() {
		w.yielding = time.Now()
	}
	return !w.yielding.IsZero()
}

// Advance judges the whole minutes before until, all of whose rows should be stored. It returns a line for `status`.
func (w *Watch) Advance(ctx context.Context, db *clickhouse.DB, domain apdex.Domain, until time.Time) (summary string, err error) {
	defer func() {
		if err != nil { // The scanner may have had a part of a minute.
			w.scanner = nil
		}
	}()
	r, err := newReader(db, domain)
	if err != nil {
		return "", err
	}
	until = until.Truncate(time.Minute)
	restart, err := w.outdated(ctx, r, until)
	switch {
	case err != nil:
		return "", err
	case restart:
		defer w.replays.start()()
		err = w.restart(ctx, r, until)
	case until.After(w.looked):
		err = w.feed(ctx, r, until)
	default:
		return w.summary, nil
	}
	if err == nil {
		err = w.save(ctx, r, until)
	}
	return w.summary, err
}

// outdated reports whether the scanner has missed rows, and may be replaced now.
func (w *Watch) outdated(ctx context.Context, r *reader, until time.Time) (bool, error) {
	if w.scanner == nil || w.zone != r.zone.String() {
		return true, nil
	}
	if _, end := w.scanner.Span(); !until.Before(end) {
		return true, nil
	}
	if !w.recounts.allows() {
		return false, nil
	}
	defer w.recounts.start()()
	days, err := r.days(ctx, time.Time{}, w.cursor)
	var missed, share int64
	for _, d := range days {
		difference := d.rows - w.fed[d.start]
		// Old rows go all the time, by retention, and what they taught still holds.
		if d.start > until.Add(-2*day).Unix() {
			difference = max(difference, -difference)
		}
		missed, share = missed+max(difference, 0), max(share, 100*difference/d.rows)
	}
	const much = 5 // percent of a day
	return missed > 0 && w.replays.allows() || share >= much && w.replays.allowsUrgent(), err
}

// restart makes a scanner for the months that have more rows than have been judged, and for this one.
func (w *Watch) restart(ctx context.Context, r *reader, until time.Time) error {
	days, err := r.days(ctx, time.Time{}, until)
	if err != nil {
		return err
	}
	coverage, err := Covered(ctx, r.db, r.domain)
	if err != nil {
		return err
	}
	w.since, w.fed = until, map[int64]int64{}
	for _, d := range days {
		w.fed[d.start] = d.rows
	}
	var rows int64
	months := w.months()
	for _, d := range slices.Backward(days) {
		if rows += d.rows; rows <= mostRows && (coverage == nil || months[monthOf(d.start)] > coverage.Rows[monthOf(d.start)]) {
			w.since = time.Unix(d.start, 0)
		}
	}
	w.scanner, w.zone, w.sizes = detect.NewScanner(r.zone, w.since, until.Add(time.Minute)), r.zone.String(), nil
	w.cursor, _ = w.scanner.Span()
	for _, d := range days {
		if d.start >= w.cursor.Unix() {
			delete(w.fed, d.start)
		}
	}
	if w.scanner.Releases, err = r.releases(ctx, w.cursor, until); err != nil {
		return err
	}
	return w.feed(ctx, r, until)
}

func monthOf(unix int64) int64 {
	t := time.Unix(unix, 0).UTC()
	return time.Date(t.Year(), t.Month(), 1, 0, 0, 0, 0, time.UTC).Unix()
}

func (w *Watch) months() map[int64]int64 {
	months := map[int64]int64{}
	for start, rows := range w.fed {
		months[monthOf(start)] += rows
	}
	return months
}

// feed moves the cursor only as far as there are rows, since a source may deliver an hour at a time.
func (w *Watch) feed(ctx context.Context, r *reader, until time.Time) error {
	// After a pause, an incident may begin and end within these rows, and needs its releases by then.
	if until.Sub(w.cursor) > 10*time.Minute && w.sizes != nil {
		if days, err := r.days(ctx, w.cursor, until); err != nil || len(days) == 0 {
			w.looked = until
			return err
		}
		if err := w.readReleases(ctx, r, until); err != nil {
			return err
		}
	}
	var last int64
	err := r.rows(ctx, w.cursor, until, func(row detect.Row) {
		w.scanner.Add(row)
		w.fed[row.RecordedAt-row.RecordedAt%86400]++
		last = row.RecordedAt
	})
	w.scanner.Flush()
	if w.looked = until; last != 0 {
		w.cursor = time.Unix(last, 0).Truncate(time.Minute).Add(time.Minute)
	}
	return err
}

// readReleases reads the end of the timeline again.
func (w *Watch) readReleases(ctx context.Context, r *reader, until time.Time) error {
	from := w.cursor.Add(-detect.LongestEpisode * time.Second)
	recent, err := r.releases(ctx, from, until)
	w.scanner.Releases = append(slices.DeleteFunc(w.scanner.Releases, func(old detect.Release) bool { return old.At >= from.Unix() }), recent...)
	return err
}

// save stores what has changed. An incident that only goes on is measured again as thrift allows.
func (w *Watch) save(ctx context.Context, r *reader, until time.Time) error {
	slowdowns := w.scanner.Slowdowns()
	news := w.sizes == nil || slices.ContainsFunc(slowdowns, func(s detect.Slowdown) bool {
		known, found := w.sizes[idOf(r.domain, s)]
		return !found || known.outcome != s.Outcome
	})
	if news || w.scanner.Following(until) && w.details.allows() {
		defer w.details.start()()
		if err := w.readReleases(ctx, r, until); err != nil {
			return err
		}
		if err := w.saveIncidents(ctx, r); err != nil {
			return err
		}
	}
	ready := !w.scanner.JudgedFrom().IsZero()
	w.summary = caveat(r.domain, time.Time{}, apdex.AllTime())
	if ready {
		open := slices.DeleteFunc(slowdowns, func(s detect.Slowdown) bool { return s.EndedAt != 0 })
		w.summary = fmt.Sprintf("%s has %d open", r.domain, len(open))
	}
	if !news && until.Minute() != 0 && ready == w.ready {
		return nil
	}
	w.ready = ready
	return coverageOf(r.domain).Put(ctx, r.db, map[string]Coverage{"coverage": {ready, w.months()}})
}

func (w *Watch) saveIncidents(ctx context.Context, r *reader) error {
	from, _ := w.scanner.Span()
	from = from.Add(detect.History)
	stored, err := Stored(ctx, r.db, r.domain, apdex.Period{From: from, To: apdex.AllTime().To})
	if err != nil {
		return err
	}
	names, err := r.catalog(ctx)
	if err != nil {
		return err
	}
	var found, changed []Incident
	sizes := map[string]measured{}
	for _, slowdown := range w.scanner.Slowdowns() {
		i := r.describe(slowdown, names)
		known, now := w.sizes[i.ID], measured{outcome: i.Outcome}
		if i.Cause != nil {
			now.cause = *i.Cause
		}
		if now.Size = known.Size; i.Outcome == "" || known != now {
			if now.Size, err = r.size(ctx, i); err != nil {
				return err
			}
		}
		i.Size, sizes[i.ID] = now.Size, now
		found = append(found, i)
	}
	// An incident that the rows no longer show is withdrawn, unless it is the rows that are gone.
	judged := w.scanner.JudgedFrom()
	withdrawn := slices.DeleteFunc(slices.Clone(stored), func(old Incident) bool {
		_, still := sizes[old.ID]
		return still || !old.DetectedAt.After(from) || old.EndedAt != nil && (judged.IsZero() || old.DetectedAt.Before(judged))
	})
	for _, i := range found {
		if at := slices.IndexFunc(stored, func(old Incident) bool { return old.ID == i.ID }); at >= 0 {
			if i.FormerID = stored[at].FormerID; same(i, stored[at]) {
				continue
			}
		} else if at := slices.IndexFunc(withdrawn, i.overlaps); at >= 0 {
			i.FormerID = withdrawn[at].Key()
		}
		changed = append(changed, i)
	}
	w.sizes = sizes
	return store(ctx, r.db, changed, withdrawn)
}

func same(a, b Incident) bool {
	first, _ := json.Marshal(a) // store reports what cannot be written
	second, _ := json.Marshal(b)
	return string(first) == string(second)
}
