package detect

import (
	"math"
	"slices"
)

const (
	// An operation, and a user, is judged only against this many rows of its own.
	fewestOfOperation, fewestOfUser = 20, 10
	fewestDaysOfUser                = 3
	// fewestInDay keeps a few stray rows from counting as a day of history.
	fewestInDay = 20
)

// usual is what a domain's history says that a row should take.
type usual struct {
	factors []*factor
	// base is the sum of the lasting slowdowns of the whole domain.
	base       float32
	operations []operationHabit
	users      []userHabit
	spread     spread
	noise      noise
	// weekRows is about how many rows a week has.
	weekRows float64

	// firstWeek holds its days until they can teach the weekly factors: on its first Monday, nothing
	// tells a slow Monday from a slow operation.
	firstWeek [][]sample
	// since is when the history begins, or 0. ready is set once a week of it has been learnt.
	since    int64
	ready    bool
	weekdays [7]bool
}

type operationHabit struct {
	spread spread
	wander wander
	// rows is how many its level rests on. variance and limit follow from spread.
	rows, variance, limit float64
	// byClock caches the factors that depend on nothing but the operation and the time, and swing how much
	// they change around it. cached is the clock plus 1.
	byClock, swing float32
	cached         uint16
}

type userHabit struct {
	rows float64
	// peaks are the most rows in five minutes, on each of the last days of work.
	peaks []int32
	pace  pace
}

func (u *usual) operation(n name) *operationHabit {
	for len(u.operations) <= int(n) {
		u.operations = append(u.operations, operationHabit{})
	}
	return &u.operations[n]
}

func (u *usual) user(n name) *userHabit {
	for len(u.users) <= int(n) {
		u.users = append(u.users, userHabit{})
	}
	return &u.users[n]
}

// level returns the factor that has no part in time and tells scopes like c apart.
func (u *usual) level(c scope) *factor {
	return u.factors[slices.IndexFunc(u.factors, func(f *factor) bool {
		return f.period == 0 && f.byOperation == (c.operation != 0) && f.byClient == (c.client != 0) && f.byUser == (c.user != 0)
	})]
}

// expect is lenient about time: a batch that starts a little early, or ends a little late, is still usual.
func (u *usual) expect(s *sample) (usual float32, edge bool) {
	around := [3]uint16{(s.clock + quartersInWeek - 1) % quartersInWeek, s.clock, (s.clock + 1) % quartersInWeek}
	o := u.operation(s.operation)
	stale := o.cached != s.clock+1
	var shared, own [3]float32
	for _, f := range u.factors {
		sums := &own
		if !f.byClient && !f.byUser {
			sums = &shared
		}
		if sums == &shared && !stale || len(f.effects) == 0 {
			continue
		}
		now := f.effect(s, s.clock)
		for i, clock := range around {
			if f.period == 0 || clock/f.step == s.clock/f.step {
				sums[i] += now
			} else {
				sums[i] += f.effect(s, clock)
			}
		}
	}
	if stale {
		o.byClock, o.swing, o.cached = slices.Max(shared[:]), slices.Max(shared[:])-slices.Min(shared[:]), s.clock+1
	}
	return u.base + o.byClock + slices.Max(own[:]), o.swing+slices.Max(own[:])-slices.Min(own[:]) > clearly
}

// judge gives a row its excess, if the history allows.
func (u *usual) judge(s *sample) {
	o := u.operation(s.operation)
	if u.ready && s.start >= u.since+week && u.weekdays[s.clock/quartersInDay] && o.rows >= fewestOfOperation {
		s.usual, s.edge = u.expect(s)
		s.excess, s.variance = float32(clip(float64(s.y-s.usual), o.limit)), float32(o.variance)
	}
}

// learn takes the rows of a day that has ended. Those of an episode teach only
// the factors of time, where they come to count if they recur.
func (u *usual) learn(rows []sample) {
	if len(rows) >= fewestInDay && u.since == 0 {
		u.since = rows[0].start
	}
	if u.since == 0 || len(rows) == 0 {
		return
	}
	u.weekRows += (7*float64(len(rows)) - u.weekRows) / float64(min(len(u.firstWeek)+1, 7))
	u.weekdays[rows[len(rows)/2].clock/quartersInDay] = true
	rows = thin(rows)
	u.predict(rows)
	u.measureNoise(rows)
	u.meet(rows)
	for _, f := range u.factors {
		if u.ready || f.period != quartersInWeek {
			u.teach(f, rows)
		}
	}
	u.refresh()
	if !u.ready {
		u.firstWeek = append(u.firstWeek, rows)
	}
}

// ripen ends the first week, once it has passed.
func (u *usual) ripen(now int64) {
	const fewestDays = 3
	if u.ready || len(u.firstWeek) < fewestDays || now+day <= u.since+week {
		return
	}
	// What the first days seemed to show of noise was mostly what had not been learnt yet.
	u.noise = noise{}
	for i := range u.operations {
		u.operations[i].wander = wander{}
	}
	for i, rows := range u.firstWeek {
		u.predict(rows)
		u.measureNoise(rows)
		u.meet(rows)
		for _, f := range u.factors {
			if f.period == quartersInWeek {
				u.teach(f, rows)
			}
		}
		u.firstWeek[i] = nil
	}
	u.ready = true
	u.refresh()
}

// thin returns a copy with at most a few dozen rows, evenly taken, of each operation in each quarter of an hour.
func thin(rows []sample) (kept []sample) {
	const most = 40
	var cells groups[[2]name]
	places := make([]int32, len(rows))
	for i := range rows {
		places[i] = int32(cells.add([2]name{rows[i].operation, name(rows[i].clock)}, &rows[i]))
	}
	size, credit := 0, make([]float64, len(cells.keys))
	for _, t := range cells.tallies {
		size += min(int(t.n), most)
	}
	kept = make([]sample, 0, size)
	for i, place := range places {
		if credit[place] += most; credit[place] >= cells.tallies[place].n {
			credit[place] -= cells.tallies[place].n
			kept = append(kept, rows[i])
		}
	}
	return kept
}

// predict sets each row's excess over the sum of all factors.
func (u *usual) predict(rows []sample) {
	for i := range rows {
		s := &rows[i]
		s.usual, s.variance = u.base, 0
		for _, f := range u.factors {
			s.usual += f.effect(s, s.clock)
		}
		if o := u.operation(s.operation); o.rows >= fewestOfOperation/2 {
			s.excess, s.variance = float32(clip(float64(s.y-s.usual), o.limit)), float32(o.variance)
		}
	}
}

// meet gives each new operation its median for a level, since its rows are too far from 0 to be clipped.
func (u *usual) meet(rows []sample) {
	level, fresh := u.level(scope{operation: 1}), map[name][]float32{}
	for i := range rows {
		if s := &rows[i]; u.operation(s.operation).rows == 0 {
			fresh[s.operation] = append(fresh[s.operation], s.y-s.usual)
		}
	}
	start := map[name]float32{}
	for operation, values := range fresh {
		start[operation] = median(values)
		level.effects[level.key(scope{operation: operation}, 0)] += start[operation]
		u.measure(u.operation(operation))
	}
	for i := range rows {
		s := &rows[i]
		s.usual, s.variance = s.usual+start[s.operation], float32(u.operation(s.operation).variance)
	}
}

func (u *usual) teach(f *factor, rows []sample) {
	var cells groups[uint64]
	places := make([]int32, len(rows))
	for i := range rows {
		s := rows[i]
		if places[i] = -1; s.episode == 0 || f.period > 0 {
			s.excess = float32(clip(float64(s.y-s.usual), f.reach()*u.operations[s.operation].limit))
			places[i] = int32(cells.add(f.key(s.scope(), s.clock), &s))
		}
	}
	wander := u.noise.ofDomain()
	if f.byOperation {
		wander = u.noise.ofOperations()
	}
	if f.period == 0 || f.step == quartersInDay { // Over a whole day, most of the wander cancels out.
		wander /= 4
	}
	changes := make([]float32, len(cells.keys))
	for i, key := range cells.keys {
		changes[i] = f.record(key, cells.tallies[i], wander)
	}
	for i, place := range places {
		if place >= 0 {
			rows[i].usual += changes[place]
		}
	}
}

// reach widens the clipping for all but an operation's own level, so that a tenfold batch is learnt in one night.
func (f *factor) reach() float64 {
	if f.byOperation && !f.byClient && !f.byUser && f.period == 0 {
		return 1
	}
	return 3
}

func (u *usual) measure(o *operationHabit) {
	// A spread that rests on few rows may well be too small.
	o.variance = o.spread.variance(u.spread.variance(square(defaultSpread))) * (1 + 5/(o.spread.n+5))
	o.limit, o.cached = limit(o.variance), 0
}

// refresh works out what follows from the factors.
func (u *usual) refresh() {
	operations, users := u.level(scope{operation: 1}), u.level(scope{user: 1})
	for i := range u.operations {
		o := &u.operations[i]
		o.rows = operations.cells[operations.key(scope{operation: name(i)}, 0)].rows()
		o.wander.settle(7 * 48)
		u.measure(o)
		if o.spread.n > 200 {
			o.spread.fade()
		}
	}
	for i := range u.users {
		u.users[i].rows = users.cells[users.key(scope{user: name(i)}, 0)].rows()
	}
}

// accept makes usual what a scope's rows now take.
func (u *usual) accept(c scope, rows []*sample) {
	var operations groups[name]
	var excesses [][]float32
	for _, s := range rows {
		if c.holds(s) {
			place := operations.add(s.operation, s)
			if place == len(excesses) {
				excesses = append(excesses, nil)
			}
			usual, _ := u.expect(s)
			excesses[place] = append(excesses[place], s.y-usual)
		}
	}
	if len(excesses) == 0 {
		return
	}
	var all tally
	var common float32
	medians := make([]float32, len(excesses))
	for i := range excesses {
		medians[i], all = median(excesses[i]), all.plus(operations.tallies[i])
	}
	// What most operations share goes to all, the quiet ones too.
	if c.operation == 0 {
		common = median(slices.Clone(medians))
		if c == (scope{}) {
			u.base += common
		} else {
			u.level(c).shift(u.level(c).key(c, 0), float64(common), all, leastWander)
		}
	}
	for i, operation := range operations.keys {
		own, t := scope{operation, c.client, c.user}, operations.tallies[i]
		if rest := float64(medians[i] - common); c.operation != 0 || math.Abs(rest) > 3*math.Sqrt(t.scatter()) {
			u.level(own).shift(u.level(own).key(own, 0), rest, t, leastWander)
		}
	}
	for i := range u.operations {
		u.operations[i].cached = 0
	}
}

// median sorts its argument.
func median(values []float32) float32 {
	slices.Sort(values)
	return (values[(len(values)-1)/2] + values[len(values)/2]) / 2
}
