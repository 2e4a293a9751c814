package timeline

import (
	"context"
	"fmt"
	"reflect"
	"slices"
	"time"

	"github.com/cenkalti/backoff/v4"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/apdex-stream/apdex-stream/internal/change"
	"github.com/apdex-stream/apdex-stream/internal/source/debezium"
)

// Sweep removes the stored rows of a source table that a snapshot lacks, except kept history.
type Sweep func(ctx context.Context, table string, at change.Position, taken time.Time, onlyCount bool) (removed uint64, err error)

// Healer mends a domain's losses from the connector's next whole snapshot. It reads the topics by itself,
// and only while there is a loss, so it works alike for any number of members and across restarts.
type Healer struct {
	Feed  Feed
	Sweep Sweep
	Infof func(format string, args ...any)

	survey *survey
	// epoch is the latest by which the survey was made.
	epoch uint16
	// target is where the topics ended when a snapshot last grew. The group must have stored that much.
	target extent
	swept  map[string]*snapshot
	// recounts spaces out the counts of the rows that an unconfirmed snapshot lacks. A repair may remove them.
	recounts  *backoff.ExponentialBackOff
	recountAt time.Time
}

// Round does what can be done now, and returns the domain's latest epoch. It is not safe for concurrent use.
func (h *Healer) Round(ctx context.Context) (epoch uint16, _ error) {
	history, err := h.Feed.stored(ctx)
	if err != nil {
		return 0, err
	}
	losses, err := h.Feed.open(ctx)
	// With several places, one's snapshot says nothing of the others' rows.
	if err != nil || len(losses) == 0 || len(h.Feed.Places) > 1 {
		h.survey = nil
		return history.Latest(), err
	}
	return history.Latest(), h.heal(ctx, history, losses)
}

func same[T any](a, b T) bool { return reflect.DeepEqual(a, b) }

func (h *Healer) heal(ctx context.Context, history History, losses map[string]loss) error {
	now, _, err := h.Feed.Source.Offsets(ctx)
	if err != nil {
		return err
	}
	if err := h.readOn(ctx, history, losses, now); err != nil {
		h.survey = nil
		return err
	}
	chosen, all := h.choose()
	if len(chosen) == 0 && !all {
		return nil
	}
	if raised, err := h.raise(ctx, history, now, chosen); raised || err != nil {
		return err
	}
	for p, o := range now {
		if end := h.target[p].End; o.Next < end || o.Epoch < history.Latest() && end > o.Start {
			return nil
		}
	}
	// A loss is recorded before the group commits past it.
	if again, err := h.Feed.open(ctx); err != nil || !same(again, losses) {
		return err
	}
	unconfirmed := map[string]*snapshot{}
	for table, s := range chosen {
		if h.swept[table] == s {
			continue
		}
		if _, unasked, whole := h.survey.unasked(table); unasked && !whole {
			unconfirmed[table] = s
			continue
		}
		removed, err := h.Sweep(ctx, table, s.position, s.taken, false)
		if err != nil {
			return fmt.Errorf("remove the rows that the connector's snapshot of %s lacks: %w", table, err)
		}
		if err := h.Feed.raiseFloor(ctx, table, s.position); err != nil {
			return err
		}
		h.swept[table] = s
		h.Infof("The connector's snapshot of %s is stored, and %d rows that it lacks are removed", table, removed)
	}
	if !all || len(unconfirmed) > 0 && time.Now().Before(h.recountAt) {
		return nil
	}
	for table, s := range unconfirmed {
		h.recountAt = time.Now().Add(h.recounts.NextBackOff())
		lacking, err := h.Sweep(ctx, table, s.position, s.taken, true)
		if err != nil {
			return err
		}
		if lacking > 0 {
			return fmt.Errorf("the connector's new snapshot of %s lacks %d stored rows: %s", table, lacking, confirmAdvice)
		}
	}
	return h.Feed.close(ctx, losses)
}

// readOn brings the survey up to the topics' ends. It starts anew when what it went by has changed.
func (h *Healer) readOn(ctx context.Context, history History, losses map[string]loss, now extent) error {
	s := h.survey
	stale := s == nil || h.epoch != history.Latest() || !same(s.losses, losses) || len(s.from) != len(now)
	for p, o := range now {
		stale = stale || s.from[p].TopicID != o.TopicID || o.Start > s.next[p] || o.End < s.next[p]
	}
	if stale {
		s = newSurvey(h.Feed.Scope, losses, now)
		h.survey, h.epoch, h.swept, h.target = s, history.Latest(), map[string]*snapshot{}, now
		h.recounts, h.recountAt = backoff.NewExponentialBackOff(backoff.WithMaxInterval(time.Hour), backoff.WithMaxElapsedTime(0)), time.Time{}
	}
	unread := extent{}
	for p, o := range now {
		o.Start = max(o.Start, s.next[p])
		if o.Start < o.End {
			unread[p] = o
		}
		s.next[p] = o.End
	}
	s.grown = false
	err := h.Feed.scan(ctx, history, unread, s.visit)
	if s.grown {
		h.target = now
	}
	return err
}

// choose returns a whole snapshot for each table that needs and has one, and whether none is left without.
func (h *Healer) choose() (chosen map[string]*snapshot, all bool) {
	tables, all := h.survey.needed()
	chosen = map[string]*snapshot{}
	for _, table := range tables {
		if s := h.survey.whole(table); s != nil {
			chosen[table] = s
		} else if s := h.survey.without(table); s != nil {
			chosen[table] = s
		} else {
			all = false
		}
	}
	return chosen, all
}

// without returns a finished snapshot that has no row of a table, if the operator has said that it may be empty.
func (s *survey) without(table string) *snapshot {
	allowed := false
	for _, l := range s.losses {
		allowed = allowed || l.AllowEmpty
	}
	for key, other := range s.snapshots {
		if allowed && key.late && s.endsAll(other) && s.whole(key.table) == other && s.snapshots[snapshotKey{table, key.position, false}] == nil {
			return other
		}
	}
	return nil
}

// raise begins an epoch at PostgreSQL's snapshots, which rank below all changes of their own. It reports
// false if they have one. Each member then reads them again.
func (h *Healer) raise(ctx context.Context, history History, now extent, chosen map[string]*snapshot) (raised bool, _ error) {
	began := map[string]time.Time{}
	for table, s := range chosen {
		own := func(e Epoch) bool { return e.Number == s.position.Epoch && e.Snapshots[table].Equal(s.began) }
		if s.postgreSQL && !slices.ContainsFunc(history, own) {
			began[table] = s.began
		}
	}
	if len(began) == 0 {
		return false, nil
	}
	epoch, _, err := h.Feed.stretch(ctx, history, now, func(r *kgo.Record, e *debezium.Event) bool {
		table := h.Feed.Table(e.Table)
		_, raising := began[table]
		return raising && e.Position.Epoch >= history.era() && chosen[table].within(r, e)
	})
	if err != nil {
		return false, err
	}
	epoch.Snapshots = began
	if history, err = history.with(epoch); err != nil {
		return false, err
	}
	return true, h.Feed.save(ctx, history[len(history)-1:])
}
