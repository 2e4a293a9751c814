// Package detect finds slowdowns in a stream of measurements. It reads no store and no clock, so the
// same rows give the same slowdowns, live or years later.
//
// A threshold on durations fails because they are skewed, differ by operation, user and hour, and are
// not independent: a busy server slows a thousand rows at once. So the work is done in four steps.
//
//  1. usual predicts the logarithm of each duration. It learns once a day, from medians over days, so
//     that what happens once is not learnt and what happens every night or every Monday is.
//  2. Each row's excess over the prediction is clipped, and feeds a CUSUM for each scope that the row
//     is in: its operation, its client, its user, their pairs, and the domain.
//  3. A scope raises an alarm when its mean excess is beyond both the scatter of single rows, which
//     shrinks with their number, and the wander of healthy half-hours, which does not. Both are measured.
//  4. Alarms that began together are one episode, which takes its rows out of all other scopes until
//     they recover or become the new usual.
package detect

import "math"

// Row is one measurement. Times are Unix seconds.
type Row struct {
	StartedAt, RecordedAt            int64
	MS, Session                      int64
	Operation, User, Client, Version string
}

// Release is the moment from which a domain ran a version.
type Release struct {
	Version string
	At      int64
}

const (
	minute  = 60
	quarter = 15 * minute
	hour    = 60 * minute
	day     = 24 * hour
	week    = 7 * day

	// tickMS is about the step of Windows's clock. It is added to each duration, so that 1 ms against
	// 4 ms is no fourfold slowdown.
	tickMS = 10
)

// name is a number that stands for a text. 0 stands for any.
type name uint32

// names numbers the texts of one kind.
type names struct {
	numbers map[string]name
	texts   []string
}

func (n *names) number(text string) name {
	number, known := n.numbers[text]
	if !known {
		if n.numbers == nil {
			n.numbers, n.texts = map[string]name{}, []string{""}
		}
		number = name(len(n.texts))
		n.numbers[text], n.texts = number, append(n.texts, text)
	}
	return number
}

type dictionary struct{ operations, users, clients, versions names }

// sample is a row as the detector keeps it.
type sample struct {
	start                            int64
	operation, user, client, version name
	session                          int32
	// clock is the quarter of an hour within the local week.
	clock uint16
	// episode is the number, from 1, of the episode that has taken the row.
	episode uint16
	// odd is set if the row has no history to be held against: its user is new, or is in a burst.
	odd bool
	// edge is set where the usual duration is about to change or just has, and so is known only from above.
	edge bool
	// y is the logarithm of the duration, and usual what was expected of it.
	y, usual float32
	// excess is their difference, clipped. variance is that of a healthy excess, and 0 if the row was not judged.
	excess, variance float32
}

func (d *dictionary) sample(r Row, utcOffset int64) sample {
	return sample{
		start: r.StartedAt, session: int32(r.Session), clock: uint16((r.StartedAt + utcOffset + week) % week / quarter),
		operation: d.operations.number(r.Operation), user: d.users.number(r.User),
		client: d.clients.number(r.Client), version: d.versions.number(r.Version),
		y: float32(math.Log(float64(max(r.MS, 0) + tickMS))),
	}
}

func (s *sample) judged() bool { return s.variance > 0 }

// scope is a set of rows.
type scope struct{ operation, client, user name }

func (c scope) holds(s *sample) bool {
	return (c.operation == 0 || c.operation == s.operation) && (c.client == 0 || c.client == s.client) && (c.user == 0 || c.user == s.user)
}

// tally sums the excess of some rows.
type tally struct{ n, sum, variance float64 }

func (t *tally) add(s *sample) {
	t.n, t.sum, t.variance = t.n+1, t.sum+float64(s.excess), t.variance+float64(s.variance)
}

func (t tally) plus(o tally) tally  { return tally{t.n + o.n, t.sum + o.sum, t.variance + o.variance} }
func (t tally) minus(o tally) tally { return tally{t.n - o.n, t.sum - o.sum, t.variance - o.variance} }
func (t tally) mean() float64       { return t.sum / max(t.n, 1) }

// scatter is the variance of the mean of that many independent rows.
func (t tally) scatter() float64 { return t.variance / max(t.n*t.n, 1) }

// z is the mean in standard errors.
func (t tally) z() float64 { return t.sum / math.Sqrt(max(t.variance, 1e-9)) }

// groups tallies rows by a key, and keeps the keys in order of first sight, so that no result depends on a map's order.
type groups[K comparable] struct {
	places  map[K]int
	keys    []K
	tallies []tally
}

func (g *groups[K]) add(key K, s *sample) (place int) {
	place, known := g.places[key]
	if !known {
		if g.places == nil {
			g.places = map[K]int{}
		}
		place = len(g.keys)
		g.places[key], g.keys, g.tallies = place, append(g.keys, key), append(g.tallies, tally{})
	}
	g.tallies[place].add(s)
	return place
}

func (g *groups[K]) of(key K) tally {
	if place, known := g.places[key]; known {
		return g.tallies[place]
	}
	return tally{}
}

func clip(x, limit float64) float64 { return max(-limit, min(x, limit)) }

func square(x float64) float64 { return x * x }
