package timeline

import (
	"cmp"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/apdex-stream/apdex-stream/internal/change"
	"github.com/apdex-stream/apdex-stream/internal/source/debezium"
	"github.com/apdex-stream/apdex-stream/internal/source/kafka"
)

// snapshot is the rows of one table that share a position.
type snapshot struct {
	topic      string
	position   change.Position
	reached    change.LSN
	postgreSQL bool
	// began is when its first record was written, and taken the source's time of it.
	began, taken time.Time
	// starts has its first offset in each partition.
	starts map[kafka.Partition]int64
	rows   int
	// first is its record with that mark, or nil.
	first *cut
	// ended is set by a mark, and followed by a change after one of its rows.
	ended, followed bool
}

func (s *snapshot) add(r *kgo.Record, e *debezium.Event) {
	p := kafka.PartitionOf(r)
	if s.rows++; s.rows == 1 || r.Timestamp.Before(s.began) {
		s.began = r.Timestamp
	}
	// The latest, so that a row which came of age meanwhile counts as kept history.
	if taken := cmp.Or(e.Time, r.Timestamp); taken.After(s.taken) {
		s.taken = taken
	}
	if _, ok := s.starts[p]; !ok {
		s.starts[p] = r.Offset
	}
	if e.Mark == debezium.First {
		s.first = &cut{p, r.Offset}
	}
	s.ended = s.ended || e.Mark == debezium.LastOfTable || e.Mark == debezium.LastOfAll
}

// within reports whether an event of PostgreSQL is a row of the snapshot, or comes after it. A
// transaction that was open when the snapshot began has lower LSNs, and is known by its record's time.
func (s *snapshot) within(r *kgo.Record, e *debezium.Event) bool {
	if e.Position.Snapshot {
		return e.Reached.Compare(s.reached) >= 0 && !r.Timestamp.Before(s.began)
	}
	return r.Timestamp.After(s.began) || r.Timestamp.Equal(s.began) && e.Reached.Compare(s.reached) > 0
}

// snapshotKey with late set stands for the rows past the line at which the losses were noticed. Two
// snapshots of an idle database have the same position, and only that line tells them apart.
type snapshotKey struct {
	table    string
	position change.Position
	late     bool
}

// witness is the first event at or after a cut.
type witness struct {
	offset  int64
	written time.Time
	event   debezium.Event
}

// survey is what the topics say of the snapshots that could make up for some losses. A sweep removes
// each row that its snapshot lacks, so that must be whole: begun after the losses, and ended.
type survey struct {
	scope  Scope
	losses map[string]loss
	// from is the topics when it began, and next how far it has read them.
	from extent
	next map[kafka.Partition]int64

	noticed   map[kafka.Partition]int64
	witnesses map[cut]*witness
	// cuts are the offsets that still lack a witness, lowest first.
	cuts      map[kafka.Partition][]int64
	tables    map[string]map[string]bool
	snapshots map[snapshotKey]*snapshot
	// open are the snapshots whose row came last in a partition.
	open map[kafka.Partition][]*snapshot
	// marked has the positions at which a row had the mark First, and finished when one last had LastOfAll.
	marked   map[change.Position]bool
	finished map[change.Position]time.Time
	// grown is set by each snapshot row.
	grown bool
}

func newSurvey(scope Scope, losses map[string]loss, now extent) *survey {
	s := &survey{
		scope: scope, losses: losses, from: now, next: map[kafka.Partition]int64{}, noticed: map[kafka.Partition]int64{},
		witnesses: map[cut]*witness{}, tables: map[string]map[string]bool{}, snapshots: map[snapshotKey]*snapshot{},
		open: map[kafka.Partition][]*snapshot{}, marked: map[change.Position]bool{}, finished: map[change.Position]time.Time{},
	}
	for p, o := range now {
		s.tables[p.Topic] = map[string]bool{}
		if o.Start > 0 {
			s.witnesses[cut{p, o.Start}] = nil
		}
		for _, l := range losses {
			if l.Cut == nil || l.Cut.Topic == p.Topic {
				s.noticed[p] = max(s.noticed[p], l.Noticed.at(p, o.TopicID))
			}
			if l.Cut != nil && l.Kind != kindSnapshot && l.Cut.Partition == p && !kafka.OtherTopic(l.Noticed[p.Topic].ID, o.TopicID) {
				s.witnesses[*l.Cut] = nil
			}
		}
	}
	s.cuts = map[kafka.Partition][]int64{}
	for c := range s.witnesses {
		s.cuts[c.Partition] = append(s.cuts[c.Partition], c.Offset)
		slices.Sort(s.cuts[c.Partition])
	}
	return s
}

func (s *survey) visit(r *kgo.Record, e *debezium.Event) {
	p, table := kafka.PartitionOf(r), s.scope.Table(e.Table)
	s.tables[r.Topic][table] = true
	s.noteEvent(r, e)
	if !e.Position.Snapshot {
		for _, open := range s.open[p] {
			open.followed = true
		}
	}
	s.open[p] = s.open[p][:0]
	if !e.Position.Snapshot || e.OwnEpoch || e.Mark == debezium.Incremental {
		return
	}
	s.marked[e.Position] = s.marked[e.Position] || e.Mark == debezium.First
	if e.Mark == debezium.LastOfAll && r.Timestamp.After(s.finished[e.Position]) {
		s.finished[e.Position] = r.Timestamp
	}
	s.grown = true
	for _, late := range []bool{false, true} {
		if late && r.Offset < s.noticed[p] {
			continue
		}
		key := snapshotKey{table, e.Position, late}
		if s.snapshots[key] == nil {
			s.snapshots[key] = &snapshot{topic: r.Topic, position: e.Position, reached: e.Reached, postgreSQL: e.PostgreSQL, starts: map[kafka.Partition]int64{}}
		}
		s.snapshots[key].add(r, e)
		s.open[p] = append(s.open[p], s.snapshots[key])
	}
}

func (s *survey) noteEvent(r *kgo.Record, e *debezium.Event) {
	p := kafka.PartitionOf(r)
	for len(s.cuts[p]) > 0 && s.cuts[p][0] <= r.Offset {
		s.witnesses[cut{p, s.cuts[p][0]}] = &witness{r.Offset, r.Timestamp, *e}
		s.cuts[p] = s.cuts[p][1:]
	}
}

// needed returns the tables that the losses touch. known is false while a topic has yet to show its table.
func (s *survey) needed() (tables []string, known bool) {
	found := map[string]bool{}
	known = true
	for _, l := range s.losses {
		if l.Cut == nil && len(s.scope.Tables) > 0 {
			found[s.scope.Tables[0]] = true
		}
		for topic, in := range s.tables {
			if l.Cut != nil && l.Cut.Topic != topic {
				continue
			}
			if maps.Copy(found, in); len(in) > 0 {
				continue
			}
			// Debezium ends a topic's name with its table's.
			if named := s.scope.Table(topic[strings.LastIndex(topic, ".")+1:]); named != "" && len(s.scope.Tables) > 0 {
				found[named] = true
			} else if l.Cut != nil {
				known = false
			}
		}
		if l.Cut != nil && s.tables[l.Cut.Topic] == nil {
			known = false
		}
	}
	known = known && len(found) > 0
	delete(found, "")
	return slices.Sorted(maps.Keys(found)), known
}

// unasked returns the position of a table's latest snapshot that nobody asked for. only says that the
// table has no other loss, and whole that the operator has confirmed it.
func (s *survey) unasked(table string) (from change.LSN, only, whole bool) {
	only = true
	for _, l := range s.losses {
		switch {
		case l.Cut != nil && !s.tables[l.Cut.Topic][table]:
		case l.Kind != kindSnapshot:
			only = false
		case l.From.Compare(from) >= 0:
			from, whole = l.From, l.Whole
		}
	}
	return from, only && !from.IsZero(), whole
}

// whole returns a table's newest snapshot that makes up for the losses, or nil.
func (s *survey) whole(table string) (newest *snapshot) {
	from, unasked, _ := s.unasked(table)
	for key, all := range s.snapshots {
		if key.table != table || key.late {
			continue
		}
		key.late = true
		candidate := all
		switch late := s.snapshots[key]; {
		case all.reached.Compare(from) < 0:
			continue
		case unasked: // The group has read it from its first row on, or there would be a gap too.
		case late != nil && (late.first != nil || late.rows == all.rows) && s.kept(late):
			candidate = late
		case !s.clearsCuts(table, all):
			continue
		}
		if s.complete(candidate) && (newest == nil || candidate.position.Version(1) > newest.position.Version(1)) {
			newest = candidate
		}
	}
	return newest
}

// complete needs the mark of the end. Only for a connector that marks no start does a later change stand
// for it, since one that marks both also goes on streaming after a snapshot that was aborted.
func (s *survey) complete(c *snapshot) bool {
	for _, l := range s.losses {
		if c.position.Epoch < l.Era {
			return false
		}
	}
	return c.ended || s.endsAll(c) || c.followed && !s.marked[c.position]
}

// endsAll reports whether the snapshot of all tables, of which c is a part, has ended.
func (s *survey) endsAll(c *snapshot) bool { return !s.finished[c.position].Before(c.began) }

// kept reports whether retention has spared all of a snapshot that began after the losses were noticed.
func (s *survey) kept(c *snapshot) bool {
	for p, o := range s.from {
		w := s.witnesses[cut{p, o.Start}]
		headless := w != nil && c.first == nil && c.ended && c.rows > 1 && w.event.Position == c.position
		if p.Topic == c.topic && (o.Start > s.noticed[p] || headless) {
			return false
		}
	}
	return true
}

// clearsCuts reports whether a snapshot began after each cut in its table's topics, if that is all that was lost.
func (s *survey) clearsCuts(table string, c *snapshot) bool {
	for _, l := range s.losses {
		if l.Cut == nil {
			return false
		}
	}
	for at, w := range s.witnesses {
		start, touches := c.starts[at.Partition]
		switch {
		case !s.tables[at.Topic][table]:
		case w == nil, touches && start < at.Offset:
			return false
		case w.event.Position != c.position:
			if w.written.After(c.began) || w.event.Position.Epoch > c.position.Epoch ||
				w.event.Position.Epoch == c.position.Epoch && w.event.Reached.Compare(c.reached) > 0 {
				return false
			}
		case c.first == nil:
			return false
		// Retention takes each partition's oldest records, whatever is left in the others.
		case at.Offset > 0 && at.Offset <= s.from[at.Partition].Start && *c.first != cut{at.Partition, w.offset}:
			return false
		}
	}
	return true
}
