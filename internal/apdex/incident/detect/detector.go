package detect

import (
	"cmp"
	"slices"
	"sort"
)

// Beyond today's rows, those of a week are kept, up to this number.
const mostRecent = 300_000

// detector follows one domain from some moment on.
type detector struct {
	*dictionary
	releases *[]Release
	usual    usual

	// recent rows are in order of recording. dropped counts those before them, which started before forgotten.
	recent    []sample
	dropped   uint32
	forgotten int64
	// marks say where each minute's rows begin, and today is the first row that has not been learnt.
	marks []mark
	today uint32

	runs           map[scope]*run
	grown          []scope
	episodes, open []*episode
}

type mark struct {
	end   int64
	place uint32
}

func newDetector(d *dictionary, releases *[]Release) *detector {
	return &detector{dictionary: d, releases: releases, usual: usual{factors: newFactors()}, runs: map[scope]*run{}}
}

func (d *detector) next() uint32 { return d.dropped + uint32(len(d.recent)) }

func (d *detector) at(place uint32) *sample {
	if place < d.dropped {
		return nil
	}
	return &d.recent[place-d.dropped]
}

// since returns the rows that were recorded from a moment on. They include all that started since.
func (d *detector) since(moment int64) []sample {
	i := sort.Search(len(d.marks), func(i int) bool { return d.marks[i].end > moment })
	if i == len(d.marks) {
		return nil
	}
	return d.recent[d.marks[i].place-d.dropped:]
}

// judgeMinute takes the rows that were recorded in the minute before end.
func (d *detector) judgeMinute(rows []sample, end int64) {
	d.marks = append(d.marks, mark{end, d.next()})
	for _, s := range rows {
		d.notePace(&s)
		d.usual.judge(&s)
		if s.judged() {
			d.feed(&s)
		}
		d.recent = append(d.recent, s)
	}
	for _, e := range d.open {
		d.follow(e, end)
	}
	d.open = slices.DeleteFunc(d.open, func(e *episode) bool { return !e.open() })
	d.look(end)
}

func (d *detector) feed(s *sample) {
	for _, e := range d.open {
		if e.takes(s) {
			// A robot's burst must not hold an episode open, nor end it.
			s.episode = e.number
			if !s.odd || d.crowded() {
				e.take(s)
			}
			return
		}
	}
	for _, c := range [...]scope{
		{}, {operation: s.operation}, {client: s.client}, {user: s.user},
		{operation: s.operation, client: s.client}, {operation: s.operation, user: s.user},
	} {
		r := d.runs[c]
		if r == nil {
			if s.excess <= drift || c.operation != 0 && c.user != 0 && !d.usual.habitual(c) {
				continue
			}
			r = &run{}
			d.runs[c] = r
		}
		r.add(s, d.next())
		if !r.grown && s.excess > clearly && r.promising() {
			r.grown, d.grown = true, append(d.grown, c)
		}
	}
}

// crowded reports whether so many of the last rows' users are odd that none of them is.
func (d *detector) crowded() bool {
	var last []*sample
	for i := max(0, len(d.recent)-30); i < len(d.recent); i++ {
		last = append(last, &d.recent[i])
	}
	return crowded(last)
}

// habitual reports whether a user runs an operation often enough for the pair to be followed.
func (u *usual) habitual(c scope) bool {
	f := u.level(c)
	return f.cells[f.key(c, 0)] != nil
}

// look raises the alarm that explains most, and the others only if they stand without its rows.
func (d *detector) look(now int64) {
	var alarms []*alarm
	for _, c := range d.grown {
		if a := d.examine(c, d.runs[c]); a != nil {
			alarms = append(alarms, a)
		}
	}
	d.grown = d.grown[:0]
	slices.SortStableFunc(alarms, func(a, b *alarm) int { return cmp.Compare(b.weight(), a.weight()) })
	for _, a := range alarms {
		if still := d.examine(a.scope, d.runs[a.scope]); still != nil {
			d.raise(still, now)
		}
	}
}

// weight is the evidence for an alarm. Of scopes that hold much the same rows, it favours the operation.
func (a *alarm) weight() float64 {
	if a.scope.operation != 0 && a.scope.client == 0 && a.scope.user == 0 {
		return a.z() * 1.1
	}
	return a.z()
}

// endDay learns the day's rows, and forgets old ones.
func (d *detector) endDay(now int64) {
	// A long slowdown is no habit of some hours: it either ends, or is accepted as a whole.
	long := func(s sample) bool {
		return s.episode != 0 && d.episodes[s.episode-1].lastSlow-d.episodes[s.episode-1].start > 6*hour
	}
	rows := d.recent[d.today-d.dropped:]
	if slices.ContainsFunc(rows, long) {
		rows = slices.DeleteFunc(slices.Clone(rows), long)
	}
	d.usual.learn(rows)
	d.usual.ripen(now)
	for i := range d.usual.users {
		d.usual.users[i].endDay()
	}
	d.today = d.next()

	keep := slices.IndexFunc(d.marks, func(m mark) bool { return m.end > now-week && d.next()-m.place <= mostRecent })
	first, forgotten := d.next(), now
	if keep < 0 {
		keep = len(d.marks)
	} else {
		first, forgotten = d.marks[keep].place, d.marks[keep].end
	}
	for _, e := range d.open {
		if e.start < forgotten {
			d.conclude(e)
		}
	}
	d.recent, d.marks = slices.Delete(d.recent, 0, int(first-d.dropped)), slices.Delete(d.marks, 0, keep)
	d.dropped, d.forgotten = first, forgotten
	for c, r := range d.runs {
		if len(r.rows) == 0 || r.rows[len(r.rows)-1] < first {
			delete(d.runs, c)
		}
	}
}
