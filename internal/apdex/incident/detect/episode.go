package detect

import (
	"math"
	"slices"
)

const (
	// NewUsualAfter is the age, in seconds, at which a slowdown that goes on becomes the new usual.
	NewUsualAfter = 2 * day
	// LongestEpisode bounds, in seconds, one whose scope has fallen silent.
	LongestEpisode = 6 * day
	// Alarms whose onsets are this close have one cause.
	together = 20 * minute
	// A scope must be healthy for calm before its episode ends. If it is slow again within relapse, the episode goes on.
	calm, relapse = 15 * minute, 30 * minute
)

// episode is a slowdown while the detector follows it.
type episode struct {
	number uint16
	// scopes have raised its alarms, and active are those that it still takes rows from.
	scopes, active  []scope
	start, detected int64
	slack           int64
	// lastSlow is the start of the last row before the present signs of recovery.
	lastSlow, lastSeen int64
	// slow tallies the rows up to it, and recovering those since. relief is the CUSUM that parts them.
	slow, recovering tally
	relief           float64
	ended            int64
	outcome          Outcome
	// finding is kept once the rows that it rests on are gone, or the episode is over.
	finding *finding
}

func (e *episode) open() bool { return e.outcome == "" }

func (e *episode) takes(s *sample) bool {
	return e.open() && s.start >= e.start && slices.ContainsFunc(e.active, func(c scope) bool { return c.holds(s) })
}

func (e *episode) excess() float64 { return max(clearly, min(e.slow.mean(), 1.2)) }

func (e *episode) take(s *sample) {
	if s.edge {
		return
	}
	e.lastSeen = max(e.lastSeen, s.start)
	e.recovering.add(s)
	if e.relief += e.excess()/2 - float64(s.excess); e.relief <= 0 {
		e.slow, e.recovering, e.relief = e.slow.plus(e.recovering), tally{}, 0
		e.lastSlow = max(e.lastSlow, s.start)
	}
}

// scaled lengthens a wait for an episode that has lasted for hours, and so has had many chances of a dip.
func (e *episode) scaled(wait int64) int64 {
	const usualLength, most = 2 * hour, 12
	return max(wait, min(wait*(e.lastSlow-e.start)/usualLength, most*wait))
}

// recovered asks for odds of about a thousand to one, and for more than a dip.
func (e *episode) recovered() bool {
	const logOdds = 7
	r := e.recovering
	return r.n >= fewestRows/2 && e.lastSeen-e.lastSlow >= e.scaled(calm) && r.mean() < min(e.excess()/3, clearly) &&
		e.relief*e.excess()/(r.variance/r.n) >= logOdds
}

// narrow reports whether the signs of recovery come from only some of the episode's rows. It then
// goes on with the operations whose own rows are still slow.
func (d *detector) narrow(e *episode) bool {
	const standardErrors = 4
	var parts groups[scope]
	rows := d.since(e.lastSlow)
	for i := range rows {
		if s := &rows[i]; s.episode == e.number && s.start > e.lastSlow && !s.edge {
			for _, c := range e.active {
				if c.holds(s) {
					c.operation = s.operation
					parts.add(c, s)
				}
			}
		}
	}
	var (
		slow []scope
		sum  tally
	)
	for i, t := range parts.tallies {
		if t.n >= fewestRows/2 && t.mean()-clearly >= standardErrors*math.Sqrt(t.scatter()) {
			slow, sum = append(slow, parts.keys[i]), sum.plus(t)
		}
	}
	if len(slow) > 0 {
		e.active, e.lastSlow = slow, e.lastSeen
		e.slow, e.recovering, e.relief = sum, tally{}, 0
	}
	return len(slow) > 0
}

// awaits reports whether an operation may still be slow, though it has too few rows since to prove it.
// That is the one that made most of the episode, until it shows otherwise, or any with some very slow rows.
func (d *detector) awaits(e *episode) bool {
	const longest, standardErrors = hour, 2.5
	if e.lastSeen-e.lastSlow >= e.scaled(longest) {
		return false
	}
	var (
		during, since groups[name]
		all           tally
	)
	rows := d.since(e.start)
	for i := range rows {
		switch s := &rows[i]; {
		case s.edge || s.episode != e.number || !e.takes(s):
		case s.start > e.lastSlow:
			since.add(s.operation, s)
		default:
			during.add(s.operation, s)
			all.add(s)
		}
	}
	for i, was := range during.tallies {
		is := since.of(during.keys[i])
		chief := was.sum > all.sum/2 && (is.n == 0 || is.mean() > was.mean()/2)
		if was.mean() > clearly && (chief || is.n > 0 && is.mean()-clearly >= standardErrors*math.Sqrt(is.scatter())) {
			return true
		}
	}
	return false
}

// follow ends the episode if its time has come.
func (d *detector) follow(e *episode, now int64) {
	switch {
	case e.recovered() && !d.narrow(e) && !d.awaits(e):
		e.outcome, e.ended = Recovered, e.lastSlow+1
	case e.lastSlow >= e.start+NewUsualAfter:
		e.outcome, e.ended = NewUsual, e.lastSlow+1
	case now >= e.start+LongestEpisode:
		e.outcome, e.ended = Silent, e.lastSlow+1
	default:
		return
	}
	d.conclude(e)
	if e.outcome == Recovered {
		return
	}
	var rows []*sample
	for i := range d.recent {
		if d.recent[i].episode == e.number && !d.recent[i].edge {
			rows = append(rows, &d.recent[i])
		}
	}
	for _, c := range e.active {
		if e.outcome == NewUsual || e.lastSlow >= e.start+day {
			d.usual.accept(c, rows)
		}
	}
}

// conclude keeps what the rows say of an episode, while its first ones are still there.
func (d *detector) conclude(e *episode) {
	if e.finding == nil || e.start >= d.forgotten {
		e.finding = d.investigate(e)
	}
}

// explains reports whether an alarm is more of the same episode.
func (d *detector) explains(e *episode, a *alarm) bool {
	onset := a.onset()
	if onset >= e.start-max(together, e.slack, a.slack()) && onset <= e.start+max(together, e.slack, a.slack()) {
		// After the end, only a scope that was slow at the same time and took longer to show it.
		return e.open() || onset < e.ended+relapse
	}
	// It went on taking rows until its recovery was sure, so no alarm can date from before that.
	if !e.open() && onset > e.lastSeen+max(e.scaled(relapse), min(a.slack(), 2*hour)) {
		return false
	}
	// Trouble that grows shows first in the busiest operation, and only later in the whole domain.
	spreads := a.scope.operation == 0 && a.scope.user == 0 && onset < e.start+2*hour
	// The first alarm may have been of a wider scope than the trouble, in which it soon drowned.
	named := !e.open() && a.scope.user == 0 && slices.ContainsFunc(a.rows, func(s *sample) bool {
		return len(e.finding.Operations) > 0 && e.finding.Operations[0].Value == d.operations.texts[s.operation]
	})
	return spreads || named || slices.ContainsFunc(e.scopes, func(c scope) bool { return c.akin(a.scope) })
}

// akin reports whether two scopes may well be two views of one trouble.
func (c scope) akin(o scope) bool {
	switch {
	case c == scope{}:
		return true
	case c.user != 0 || o.user != 0:
		return c.user == o.user
	}
	return c.operation == o.operation || c.client != 0 && c.client == o.client
}

// raise gives an alarm to its episode, which may be a new one.
func (d *detector) raise(a *alarm, now int64) {
	var e *episode
	for _, known := range slices.Backward(d.episodes) {
		if now < known.start+LongestEpisode && d.explains(known, a) {
			e = known
			break
		}
	}
	if e == nil {
		e = &episode{number: uint16(len(d.episodes) + 1), start: a.onset(), detected: now, slack: a.slack()}
		d.episodes = append(d.episodes, e)
	}
	if !slices.Contains(e.scopes, a.scope) {
		e.scopes = append(e.scopes, a.scope)
	}
	rows := d.since(a.onset())
	for i := range rows {
		if s := &rows[i]; s.start >= a.onset() && s.episode == 0 && s.judged() && a.scope.holds(s) {
			s.episode = e.number
		}
	}
	delete(d.runs, a.scope)
	last := a.rows[len(a.rows)-1].start
	switch {
	case e.outcome == NewUsual:
		d.usual.accept(a.scope, a.rows)
		d.conclude(e)
		return
	case !e.open() && a.rows[len(a.rows)/2].start < e.ended:
		d.conclude(e)
		return
	case !e.open():
		e.outcome, e.ended, e.active = "", 0, nil
		e.slow, e.recovering, e.relief = tally{}, tally{}, 0
	}
	if !slices.Contains(d.open, e) {
		d.open = append(d.open, e)
	}
	e.active, e.slow = append(e.active, a.scope), e.slow.plus(a.tally)
	e.lastSeen = max(e.lastSeen, last)
	if e.recovering.n == 0 {
		e.lastSlow = max(e.lastSlow, last)
	}
}
