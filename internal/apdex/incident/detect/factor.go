package detect

import (
	"cmp"
	"math"
	"slices"
)

const (
	quartersInDay  = day / quarter
	quartersInWeek = week / quarter
)

// factor is one term of the prediction: an effect for each operation, or user, or hour of the week, and so on.
type factor struct {
	byOperation, byClient, byUser bool
	// period and step cut the clock into cells, in quarters of an hour. They are 0 if time plays no part.
	period, step uint16
	// weekend gives Saturday and Sunday cells of their own.
	weekend bool
	// fewest is how many rows in a day earn a new cell. It keeps the pairs from filling the memory.
	fewest float64
	// up and down are how many standard errors an effect needs to count. To expect too little raises
	// false alarms, so an effect upwards needs fewer.
	up, down float64

	cells map[uint64]*cell
	// effects has the cells whose effect is not 0, which are few.
	effects map[uint64]float32
}

// newFactors lists the terms, each of which learns what those before it have left.
func newFactors() []*factor {
	const daily, weekly, hourly = quartersInDay, quartersInWeek, hour / quarter
	never := math.Inf(1)
	factors := []*factor{
		{byOperation: true},
		{period: daily, step: hourly, up: 0.5, down: 0.5},
		{period: daily, step: hourly, weekend: true, up: 1, down: 1},
		{byClient: true, up: 1, down: 1},
		{byUser: true, up: 1, down: 1.5},
		{period: daily, step: 1, up: 2, down: 3},
		{byOperation: true, byClient: true, fewest: 3, up: 2, down: 2.5},
		{byOperation: true, period: daily, step: hourly, fewest: 2, up: 2, down: 3},
		{byOperation: true, period: daily, step: 1, fewest: 4, up: 2.5, down: never},
		{byOperation: true, byUser: true, fewest: 3, up: 2.5, down: 3},
		{byClient: true, period: daily, step: hourly, fewest: 3, up: 2.5, down: never},
		{byUser: true, period: daily, step: hourly, fewest: 5, up: 2.5, down: never},
		{period: weekly, step: hourly, up: 1.5, down: never},
		{period: weekly, step: 1, up: 2, down: never},
		{byOperation: true, period: weekly, step: daily, fewest: 5, up: 2.5, down: never},
		{byOperation: true, period: weekly, step: hourly, fewest: 3, up: 2, down: never},
		{byOperation: true, period: weekly, step: 1, fewest: 8, up: 2.5, down: never},
		{byClient: true, period: weekly, step: hourly, fewest: 5, up: 2.5, down: never},
		{byUser: true, period: weekly, step: hourly, fewest: 5, up: 2.5, down: never},
	}
	for _, f := range factors {
		f.cells, f.effects = map[uint64]*cell{}, map[uint64]float32{}
	}
	return factors
}

func (f *factor) key(c scope, clock uint16) (key uint64) {
	if f.byOperation {
		key = uint64(c.operation) << 38
	}
	if f.byClient {
		key |= uint64(c.client) << 10
	} else if f.byUser {
		key |= uint64(c.user) << 10
	}
	if f.period > 0 {
		key |= uint64(clock % f.period / f.step)
	}
	// The clock starts on a Thursday, as Unix time does.
	if weekday := clock / quartersInDay; f.weekend && (weekday == 2 || weekday == 3) {
		key |= 1 << 9
	}
	return key
}

func (s *sample) scope() scope { return scope{s.operation, s.client, s.user} }

func (f *factor) effect(s *sample, clock uint16) float32 {
	if len(f.effects) == 0 {
		return 0
	}
	return f.effects[f.key(s.scope(), clock)]
}

// memory is how many days a cell remembers. What is so on most of them is usual.
func (f *factor) memory() int {
	switch f.period {
	case quartersInWeek:
		return 3
	case quartersInDay:
		return 7
	}
	return 9
}

// cell is what the last days have said of one effect.
type cell struct{ days []estimate }

// estimate is a day's word on an effect. variance is that of one of its n rows.
type estimate struct{ value, n, variance float32 }

func (c *cell) rows() (n float64) {
	if c != nil {
		for _, e := range c.days {
			n += float64(e.n)
		}
	}
	return n
}

// record adds a day's rows, whose mean excess is over the present effect. It returns the effect's change.
func (f *factor) record(key uint64, t tally, wander float64) float32 {
	const thin = 10
	c := f.cells[key]
	if c == nil {
		if t.n < f.fewest {
			return 0
		}
		c = &cell{}
		f.cells[key] = c
	}
	before := f.effects[key]
	e := estimate{before + float32(t.mean()), float32(t.n), float32(t.variance / t.n)}
	last := len(c.days) - 1
	switch {
	case f.period == 0 && last >= 0 && c.days[last].n < thin && e.n < thin: // The thin days of a quiet operation count as one.
		old := c.days[last]
		c.days[last] = estimate{(old.value*old.n + e.value*e.n) / (old.n + e.n), old.n + e.n, e.variance}
	case len(c.days) == f.memory():
		c.days = append(c.days[:0], c.days[1:]...)
		fallthrough
	default:
		c.days = append(c.days, e)
	}
	return f.settle(key, c, wander) - before
}

// shift moves an effect and all that is remembered of it.
func (f *factor) shift(key uint64, by float64, t tally, wander float64) {
	if f.cells[key] == nil {
		f.cells[key] = &cell{}
	}
	// The rows that showed the change vouch for it, as if they had been seen on most days.
	c, e := f.cells[key], estimate{f.effects[key] + float32(by), float32(t.n), float32(t.variance / t.n)}
	c.days = slices.Repeat([]estimate{e}, f.memory()/2+1)
	f.settle(key, c, wander)
}

// settle sets a cell's effect: a mean of its days in which an odd day has little say, or 0 if that may be chance.
func (f *factor) settle(key uint64, c *cell, wander float64) float32 {
	var buffer [9]estimate
	days := append(buffer[:0], c.days...)
	slices.SortFunc(days, func(a, b estimate) int { return cmp.Compare(a.value, b.value) })
	variance := func(e estimate) float64 { return float64(e.variance/e.n) + wander }
	var weight, below, median, pull float64
	for _, e := range days {
		weight += 1 / variance(e)
	}
	for _, e := range days {
		median, below = float64(e.value), below+1/variance(e)
		if below >= weight*0.45 {
			break
		}
	}
	// Of two weeks that disagree, the faster is the usual one, however many rows the slower had.
	if f.period == quartersInWeek {
		median = float64(days[(len(days)-1)/2].value)
	}
	for _, e := range days {
		pull += clip(float64(e.value)-median, 1.5*math.Sqrt(variance(e))) / variance(e)
	}
	effect, needed := median+pull/weight, f.up
	if effect < 0 {
		needed = f.down
	}
	if doubt := square(needed) / weight / square(effect); doubt < 1 {
		f.effects[key] = float32(effect * (1 - square(doubt)))
	} else {
		delete(f.effects, key)
	}
	return f.effects[key]
}
