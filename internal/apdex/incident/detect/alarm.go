package detect

import (
	"cmp"
	"math"
	"slices"
)

const (
	// drift is what a run's sum loses with each row. It is below any slowdown that is sought.
	drift = 0.2
	// clearly is the least excess that is worth telling, however sure it is: about 1.35 times.
	clearly = 0.3
	// A slowdown has at least this many rows, over at least this long. One person's needs more of each.
	fewestRows, shortest               = 10, 4 * minute
	fewestOfOneUser, shortestOfOneUser = 15, 10 * minute
	// A week has a few hundred independent stretches of a domain, and many more of its parts. These are
	// the deviations that so many draws rarely reach.
	domainDeviations, partDeviations = 3.7, 4.2
)

// run is a CUSUM: a scope's rows since its excess last summed to nothing.
type run struct {
	sum float32
	// sharp is the same sum with the steeper drift of clearly, and variance that of the last row.
	sharp, variance float32
	// grown is set while the run waits to be looked at.
	grown bool
	// rows are places in the detector's recent rows.
	rows []uint32
}

func (r *run) add(s *sample, place uint32) {
	r.sum, r.sharp, r.variance = r.sum+s.excess-drift, max(0, r.sharp+s.excess-clearly), s.variance
	if r.sum <= 0 {
		r.sum, r.rows = 0, r.rows[:0]
		return
	}
	r.rows = append(r.rows, place)
}

// promising is a cheap test that every run passes before it can reach a bar.
func (r *run) promising() bool { return len(r.rows) >= fewestRows && r.sharp*r.sharp > 64*r.variance }

// clean takes out of a run the rows that have since been explained, and returns the rest.
func (d *detector) clean(r *run) []*sample {
	const longest = 4096 // bounds the work of looking at a run
	rows := make([]*sample, 0, len(r.rows))
	places := slices.DeleteFunc(r.rows, func(place uint32) bool { return d.at(place) == nil || d.at(place).episode != 0 })
	for _, place := range places {
		rows = append(rows, d.at(place))
	}
	keepOdd := crowded(rows)
	*r = run{rows: places[:0]}
	for i, s := range rows {
		if (keepOdd || !s.odd) && (len(rows) <= longest || i%2 == 0) {
			r.add(s, places[i])
		}
	}
	rows = rows[:0]
	for _, place := range r.rows {
		rows = append(rows, d.at(place))
	}
	return rows
}

// alarm is a scope that is slow beyond doubt.
type alarm struct {
	scope scope
	// rows are those since the onset, in order of start.
	rows []*sample
	tally
}

func (a *alarm) onset() int64 { return a.rows[0].start }

// slack is how far the onset may be off: a quiet scope tells it only to within some rows.
func (a *alarm) slack() int64 {
	return 12 * (a.rows[len(a.rows)-1].start - a.onset()) / int64(len(a.rows))
}

// bar is what a mean excess must reach.
type bar struct {
	// steady is the square of the part that no number of rows lowers.
	steady float64
	// deviations is the square of the standard errors that the rest must have.
	deviations float64
}

func (b bar) share(mean, scatter float64) float64 {
	return square(max(mean, 0)) / (b.steady + b.deviations*scatter)
}

// bar allows for wander, and for a usual level that rests on few rows.
func (u *usual) bar(c scope, wander float64) bar {
	// The largest of n normal draws is near √(2·ln n), so a busier domain gets no more false alarms.
	b := bar{deviations: 2 * math.Log(max(u.weekRows, 1e4))}
	deviations, least := partDeviations, clearly
	if c.operation == 0 && c.user == 0 {
		deviations = domainDeviations
	}
	if c.user != 0 {
		wander, least = max(wander, u.noise.ofUsers()), 1.3*clearly
		b.steady += square(deviations) * u.spread.variance(1) / max(u.user(c.user).rows, 1)
	}
	if o := u.operation(c.operation); c.operation != 0 {
		b.steady += square(deviations) * o.variance / o.rows
	}
	b.steady += max(square(least), square(deviations)*wander)
	return b
}

// wanderOf returns a scope's wander, and the part of it that the rest of the domain does not share.
func (u *usual) wanderOf(c scope) (whole, apart float64) {
	if c.operation == 0 {
		return u.noise.ofDomain(), u.noise.ofDomain()
	}
	common := u.noise.ofOperations()
	// An operation's own measure is noisy, so it counts only where it is well above the others'.
	own := max(0, u.operation(c.operation).wander.variance-1.5*common)
	return common + own, min(u.noise.apart.or(common), common) + own
}

// examine returns the alarm that a run amounts to, or nil.
func (d *detector) examine(c scope, r *run) *alarm {
	rows := d.clean(r)
	if !r.promising() {
		return nil
	}
	slices.SortStableFunc(rows, byStart)
	whole, apart := d.usual.wanderOf(c)
	b, alone := d.usual.bar(c, whole), d.usual.bar(c, apart)
	slow, t := clearestEnd(rows, alone)
	if alone.share(t.mean(), t.scatter()) < 1 || !persists(slow, t.mean()) {
		return nil
	}
	if b.share(t.mean(), t.scatter()) < 1 {
		// Within the domain's wander, it may still stand out from what the other operations did meanwhile.
		rest := d.others(c.operation, slow[0].start)
		if rest.n < fewestRows || alone.share(t.mean()-rest.mean(), t.scatter()+rest.scatter()) < 1 {
			return nil
		}
	}
	if user, own := mostSlowed(slow); !standsWithout(t, own) {
		rest := t.minus(own)
		if rest.n >= fewestRows/2 || own.n < fewestOfOneUser || span(slow) < shortestOfOneUser ||
			d.usual.bar(scope{c.operation, 0, user}, whole).share(own.mean(), own.scatter()) < 1 {
			return nil
		}
	}
	rows = rows[min(changePoint(rows, t.mean()), len(rows)-fewestRows):]
	return &alarm{c, rows, total(rows)}
}

// clearestEnd returns the last rows, as many as come nearest to a bar or pass it by most.
func clearestEnd(rows []*sample, b bar) (end []*sample, best tally) {
	var t tally
	var highest float64
	for i, s := range slices.Backward(rows) {
		t.add(s)
		if share := b.share(t.mean(), t.scatter()); share > highest && t.n >= fewestRows && span(rows[i:]) >= shortest {
			end, best, highest = rows[i:], t, share
		}
	}
	return end, best
}

// persists tells a slowdown from one bad moment among healthy ones.
func persists(rows []*sample, mean float64) bool {
	var thirds [3]tally
	for _, s := range rows {
		thirds[3*(s.start-rows[0].start)/(span(rows)+1)].add(s)
	}
	return !slices.ContainsFunc(thirds[:], func(t tally) bool { return t.n > 0 && t.mean() < mean/3 })
}

func mostSlowed(rows []*sample) (user name, most tally) {
	var users groups[name]
	for _, s := range rows {
		users.add(s.user, s)
	}
	for i, t := range users.tallies {
		if t.sum > most.sum {
			user, most = users.keys[i], t
		}
	}
	return user, most
}

// standsWithout reports whether rows are still slow when a part of them is taken away.
func standsWithout(all, part tally) bool {
	rest := all.minus(part)
	return rest.n >= fewestRows/2 && rest.mean() > all.mean()*0.6 && rest.z() > 3
}

// changePoint returns the likeliest first of the rows that are slower by excess.
func changePoint(rows []*sample, excess float64) (first int) {
	sum, best := 0.0, math.Inf(-1)
	for i, s := range slices.Backward(rows) {
		if sum += float64(s.excess) - excess/2; sum > best {
			first, best = i, sum
		}
	}
	return first
}

// others tallies a few thousand of the rows that other operations have had since a moment.
func (d *detector) others(operation name, since int64) (t tally) {
	rows := d.since(since)
	for i := 0; i < len(rows); i += 1 + len(rows)/4000 {
		if s := &rows[i]; s.operation != operation && s.start >= since && s.judged() && s.episode == 0 && !s.odd {
			t.add(s)
		}
	}
	return t
}

func byStart(a, b *sample) int { return cmp.Compare(a.start, b.start) }

func span(rows []*sample) int64 { return rows[len(rows)-1].start - rows[0].start }

func total(rows []*sample) (t tally) {
	for _, s := range rows {
		t.add(s)
	}
	return t
}
