package detect

import (
	"math"
	"slices"
)

const (
	// A spread is the standard deviation of the logarithms of healthy durations.
	defaultSpread, leastSpread = 0.8, 0.15
	defaultWander, leastWander = 0.1 * 0.1, 0.04 * 0.04
)

// spread is the scatter of single rows, with older days fading.
type spread struct{ n, squares float64 }

func (s *spread) fade() { s.n, s.squares = s.n*0.9, s.squares*0.9 }

func (s *spread) add(excess float64) { s.n, s.squares = s.n+1, s.squares+square(excess) }

// variance leans on a prior while the rows are few.
func (s spread) variance(prior float64) float64 {
	const priorRows = 5
	return max((s.squares+priorRows*prior)/(s.n+priorRows), square(leastSpread))
}

// limit is where an excess is clipped, so that no few rows make an alarm, however slow they are.
func limit(variance float64) float64 { return max(2.5*math.Sqrt(variance), 1) }

// wander measures how far the mean of a healthy stretch strays beyond the scatter of its rows.
type wander struct {
	stretches []float32
	// variance is 0 until enough stretches have been seen.
	variance float64
}

// A stretch with mean m, whose rows alone would give that mean the variance v, has m² under
// chiSquare·(v + wander) in this share of cases. So wander is that quantile of m²/chiSquare − v.
const wanderQuantile, chiSquare = 0.85, 2.072

func (w *wander) add(mean, scatter float64) {
	w.stretches = append(w.stretches, float32(square(mean)/chiSquare-scatter))
}

// settle keeps the newest stretches, and measures them.
func (w *wander) settle(keep int) {
	const fewest = 40
	w.stretches = slices.Delete(w.stretches, 0, max(0, len(w.stretches)-keep))
	if len(w.stretches) >= fewest {
		sorted := slices.Sorted(slices.Values(w.stretches))
		w.variance = max(float64(sorted[int(wanderQuantile*float64(len(sorted)))]), leastWander)
	}
}

func (w *wander) or(fallback float64) float64 {
	if w.variance == 0 {
		return fallback
	}
	return w.variance
}

// noise is the wander of each kind of scope.
type noise struct {
	domain, operations, users wander
	// apart is the wander of an operation against the rest of the domain.
	apart wander
}

func (n *noise) ofDomain() float64     { return n.domain.or(defaultWander) }
func (n *noise) ofOperations() float64 { return n.operations.or(n.ofDomain()) }
func (n *noise) ofUsers() float64      { return max(n.users.or(defaultWander), n.ofDomain()) }

// measureNoise takes a day's healthy rows, with their excess over a prediction that has not seen them.
func (u *usual) measureNoise(rows []sample) {
	// A stretch of a few rows says more about their scatter than about wander.
	const fewest, halfHour = 10, 30 * minute
	type stretch struct {
		of   name
		time int32
	}
	var domain, operations, users groups[stretch]
	u.spread.fade()
	for i := range rows {
		if s := &rows[i]; s.episode == 0 && s.judged() && !s.odd {
			time := int32(s.start / halfHour)
			domain.add(stretch{0, time}, s)
			operations.add(stretch{s.operation, time}, s)
			users.add(stretch{s.user, time / 4}, s)
			u.spread.add(float64(s.excess))
			u.operation(s.operation).spread.add(float64(s.excess))
		}
	}
	for _, t := range domain.tallies {
		if t.n >= fewest {
			u.noise.domain.add(t.mean(), t.scatter())
		}
	}
	for _, t := range users.tallies {
		if t.n >= fewest {
			u.noise.users.add(t.mean(), t.scatter())
		}
	}
	for i, t := range operations.tallies {
		if t.n < fewest {
			continue
		}
		u.noise.operations.add(t.mean(), t.scatter())
		u.operation(operations.keys[i].of).wander.add(t.mean(), t.scatter())
		if rest := domain.of(stretch{0, operations.keys[i].time}).minus(t); rest.n >= fewest {
			u.noise.apart.add(t.mean()-rest.mean(), t.scatter()+rest.scatter())
		}
	}
	// Each keeps a week or more, so that one restless day does not set the bar.
	u.noise.domain.settle(14 * day / halfHour)
	u.noise.users.settle(max(3000, 7*len(users.keys)))
	u.noise.operations.settle(max(3000, 7*len(operations.keys)))
	u.noise.apart.settle(max(3000, 7*len(operations.keys)))
}
