package writer

// Some events do not say all that they change. Debezium puts a placeholder in place of a large value
// that an update left alone, and PostgreSQL fills the columns outside a replica identity with zeros.
// Such an event is held back from its batch, and completed from the row that its key has, or refused.

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/apdex-stream/apdex-stream/internal/change"
	"github.com/apdex-stream/apdex-stream/internal/rawjson"
	"github.com/apdex-stream/apdex-stream/internal/store/collapse"
)

// Partial is an event that was held back.
type Partial struct {
	Table, Domain string
	// Before and After are its rows. One may have no JSON.
	Before, After collapse.Row
	// Stepped says that the rows have been through steps that may have computed something from a placeholder.
	Stepped bool
	// Refused is set on an event that cannot be completed. Nothing of it is then stored.
	Refused error
}

// ask returns the row whose key the event changes, as a -1 row.
func (p *Partial) ask() collapse.Row {
	row := p.Before
	if row.JSON == nil {
		row = p.After
	}
	row.Sign = -1
	return row
}

const sendAll = "on PostgreSQL run ALTER TABLE ... REPLICA IDENTITY FULL"

// Complete stores the events that can be completed, and refuses the others. It is safe to repeat.
func (s *Session) Complete(ctx context.Context, events []*Partial) error {
	groups := map[destination][]*Partial{}
	for _, p := range events {
		to := destination{p.Table, p.Domain}
		groups[to] = append(groups[to], p)
	}
	for to, group := range groups {
		t, err := s.table(ctx, to.table, time.Now())
		if err != nil {
			return err
		}
		batch, carried, err := complete(ctx, t, group)
		if err == nil {
			err = s.recordCarried(ctx, to.table, carried)
		}
		if err == nil && batch.Len() > 0 {
			err = t.Write(ctx, to.domain, batch)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func complete(ctx context.Context, t *collapse.Table, events []*Partial) (_ *collapse.Batch, carried []carrying, _ error) {
	slices.SortStableFunc(events, func(a, b *Partial) int { return a.ask().Version.Compare(b.ask().Version) })
	asks, batch := t.NewBatch(), t.NewBatch()
	events = slices.DeleteFunc(events, func(p *Partial) bool {
		p.Refused = asks.Add(p.ask())
		return p.Refused != nil
	})
	if len(events) == 0 {
		return batch, nil, nil
	}
	found, err := t.Previous(ctx, asks)
	if err != nil {
		return nil, nil, err
	}
	// One row may be updated many times among these, and none of them is stored yet.
	completed := map[string]collapse.Row{}
	for i, p := range events {
		previous := found[i]
		if row, ok := completed[t.KeyDigest(p.ask().JSON)]; ok && row.Version >= previous.Version {
			previous.Row, previous.Version, previous.Known = row.JSON, row.Version, true
		}
		after, err := p.completed(t, previous)
		if err == nil {
			err = addBoth(batch, p.Before, after)
		}
		p.Refused = err
		if err != nil || after.JSON == nil {
			continue
		}
		completed[t.KeyDigest(after.JSON)] = after
		c := carrying{Version: string(after.Version), Key: keyOf(t, after), FromKey: keyOf(t, p.ask()), FromVersion: string(previous.Version)}
		for name, value := range members(p.After.JSON) {
			if change.Unavailable(value) {
				c.Columns = append(c.Columns, name)
			}
		}
		if c.Columns != nil {
			carried = append(carried, c)
		}
	}
	return batch, carried, nil
}

// completed returns the new row with each placeholder replaced by the previous row's value.
func (p *Partial) completed(t *collapse.Table, previous collapse.Previous) (collapse.Row, error) {
	was, before, after := members(previous.Row), members(p.Before.JSON), members(p.After.JSON)
	if filler := t.NewBatch().Filler(p.Before.JSON); filler != "" {
		wrong := !previous.Known
		for name, value := range before {
			wrong = wrong || !previous.Passed && was != nil && !collapse.Blank(value) && !change.Unavailable(value) && !t.Same(name, value, was[name])
		}
		if wrong {
			return p.After, fmt.Errorf("the row that the event removes is not known: its %s is %s, which is what PostgreSQL sends for a column "+
				"outside the replica identity; %s, and have the connector take a new snapshot", filler, before[filler].Excerpt(), sendAll)
		}
	}
	if after == nil {
		return p.After, nil
	}
	// told is what the event says of the old row, where a stored row can be held against it.
	told := map[string]rawjson.Value{}
	for name, value := range before {
		if was == nil || previous.Passed || change.Unavailable(value) || change.Unavailable(after[name]) || value.Kind() == rawjson.Null {
			continue
		}
		if p.Stepped && !t.Same(name, value, was[name]) {
			return p.After, ChangedPlaceholder(name)
		}
		if !collapse.Blank(value) {
			told[name] = value
		}
	}
	carried := false
	for name, value := range after {
		if change.Unavailable(value) && was[name] != nil {
			after[name], carried = was[name], true
		} else if change.Unavailable(value) && previous.Passed {
			return collapse.Row{}, nil // It has been stored before, and its row has gone since.
		}
	}
	row := withMembers(p.After, after)
	if carried && outdated(t, row, was, told) {
		return p.After, errors.New("the event lacks a large value that Debezium did not send, and the stored row is not the one before it, " +
			"so an earlier change is missing; replay that change's dead letter with this one, or have the connector take a new snapshot")
	}
	return row, nil
}

// outdated reports whether the old row that an event tells of is not the stored one: it differs, or
// the table could not hold it. The change in between may have set the value that would be carried.
func outdated(t *collapse.Table, row collapse.Row, stored, told map[string]rawjson.Value) bool {
	old := members(row.JSON)
	for name, value := range told {
		if !t.Same(name, value, stored[name]) {
			return true
		}
		old[name] = value
	}
	return t.NewBatch().Add(withMembers(row, old)) != nil && t.NewBatch().Add(row) == nil
}

func withMembers(row collapse.Row, all map[string]rawjson.Value) collapse.Row {
	row.JSON = []byte{'{'}
	for name, value := range all {
		if len(row.JSON) > 1 {
			row.JSON = append(row.JSON, ',')
		}
		row.JSON = append(append(rawjson.AppendString(row.JSON, name), ':'), value...)
	}
	row.JSON = append(row.JSON, '}')
	return row
}

// ChangedPlaceholder is the error of a row whose column may have been made from a placeholder.
func ChangedPlaceholder(column string) error {
	return errors.New("the event lacks a large value that Debezium did not send, and a step may have made " + column +
		" from its placeholder; have the connector read it again with its ReselectColumnsPostProcessor, or " + sendAll)
}

func addBoth(batch *collapse.Batch, before, after collapse.Row) error {
	if after.JSON != nil {
		if err := batch.Add(after); err != nil {
			return err
		}
	}
	if before.JSON == nil {
		return nil
	}
	return batch.Add(before) // Its key has been asked for, so it cannot fail.
}

func members(object []byte) (all map[string]rawjson.Value) {
	if object == nil {
		return nil
	}
	all = map[string]rawjson.Value{}
	var fields rawjson.Fields
	for fields.Reset(object); fields.Next(); {
		all[string(fields.Key())] = fields.Value()
	}
	return all
}

// keyOf returns a JSON object with a row's key.
func keyOf(t *collapse.Table, row collapse.Row) string {
	values, key := members(row.JSON), t.KeyColumns()
	maps.DeleteFunc(values, func(name string, _ rawjson.Value) bool { return !slices.Contains(key, name) })
	return string(withMembers(row, values).JSON)
}

// overtaking is how long one batch of a process may be ahead of an earlier one. After a restart both
// are read again, since the later is not acknowledged to the source before the earlier.
const overtaking = time.Minute

// recent remembers the events that were completed lately. If an earlier change of such a key is
// stored after all, the event was completed from the wrong row, and is completed again.
type recent struct {
	mu     sync.Mutex
	events []completion
}

type completion struct {
	Partial
	digest uint64
	at     time.Time
}

// Complete is Session.Complete for the events that a batch held back, once the rest of it is stored.
func (w *Writer) Complete(ctx context.Context, events []*Partial) error {
	// The rows that they follow may be in batches that are still on their way.
	w.writing.Lock()
	defer w.writing.Unlock()
	added := make([]completion, 0, len(events))
	touched := map[uint64]change.Version{}
	for _, p := range events {
		t, err := w.table(ctx, p.Table, time.Time{})
		if err != nil {
			return err
		}
		if key := t.NewBatch(); key.Add(p.ask()) == nil {
			c := completion{Partial: *p, digest: key.Digests()[0], at: time.Now()}
			if earliest, ok := touched[c.digest]; !ok || p.ask().Version < earliest {
				touched[c.digest] = p.ask().Version
			}
			added = append(added, c)
		}
	}
	again := w.recent.after(touched)
	w.recent.mu.Lock()
	w.recent.events = append(w.recent.events, added...)
	w.recent.mu.Unlock()
	return w.retry(ctx, func(s *Session) error { return s.Complete(ctx, slices.Concat(events, again)) })
}

// completeAgain follows the storing of parts.
func (w *Writer) completeAgain(ctx context.Context, stored map[uint64]change.Version) error {
	again := w.recent.after(stored)
	if len(again) == 0 {
		return nil
	}
	return w.retry(ctx, func(s *Session) error { return s.Complete(ctx, again) })
}

// watched returns the digests of the parts' keys, each with a version that none of its rows is below.
// It is nil while no event is remembered, which is the rule.
func (r *recent) watched(parts []*part) (keys map[uint64]change.Version) {
	r.mu.Lock()
	r.events = slices.DeleteFunc(r.events, func(c completion) bool { return time.Since(c.at) > overtaking })
	none := len(r.events) == 0
	r.mu.Unlock()
	if none {
		return nil
	}
	keys = map[uint64]change.Version{}
	for _, p := range parts {
		oldest := p.batch.Oldest()
		for _, digest := range p.batch.Digests() {
			keys[digest] = oldest
		}
	}
	return keys
}

// after returns copies of the remembered events that follow a change of one of the keys.
func (r *recent) after(keys map[uint64]change.Version) (events []*Partial) {
	r.mu.Lock()
	defer r.mu.Unlock()
	for _, c := range r.events {
		if version, ok := keys[c.digest]; ok && version < c.ask().Version {
			events = append(events, &c.Partial)
		}
	}
	return events
}
