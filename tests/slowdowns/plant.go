package slowdowns

import (
	"slices"

	"github.com/apdex-stream/apdex-stream/internal/apdex/incident/detect"
)

// Kind is what a planted slowdown touches.
type Kind int

// The kinds.
const (
	OneOperation Kind = iota
	// AfterHarmlessRelease is one operation's, and starts some dozens of its rows after a release.
	AfterHarmlessRelease
	ThreeOperations
	Everything
	OneClient
	OneUser
	// BadRelease slows one operation until the next release, or for good.
	BadRelease
	kinds
)

// Plant is a slowdown that a detector should find.
type Plant struct {
	Kind   Kind
	Factor float64
	// Touches is the number of rows that it slows, or 0 if it lasts.
	Touches int

	size       Size
	From, To   int64
	Operations map[string]bool
	Cause      *detect.Cause
}

// PerHour is the rate of the slowed rows.
func (p Plant) PerHour() float64 { return float64(p.Touches) * hour / float64(p.To-p.From+1) }

// Plant slows rows from a moment on. It lasts at least ten minutes, and so may touch more rows than
// was asked. It reports false, and changes nothing, if so many rows do not come within eight hours.
func (s *Site) Plant(p Plant, at int64) bool {
	for range 10 {
		if s.tryPlant(p, at) {
			return true
		}
	}
	return false
}

func (s *Site) tryPlant(p Plant, at int64) bool {
	// The operation and the user are those of some row, so that the busy are chosen more often.
	first, _ := slices.BinarySearchFunc(s.Rows, at, func(r detect.Row, at int64) int { return int(r.StartedAt - at) })
	pick := func() detect.Row { return s.Rows[min(first+s.random.IntN(200), len(s.Rows)-1)] }
	one, three := pick(), []string{pick().Operation, pick().Operation, pick().Operation}
	touches := func(r detect.Row) bool { return r.Operation == one.Operation }
	switch p.Kind {
	case ThreeOperations:
		touches = func(r detect.Row) bool { return slices.Contains(three, r.Operation) }
	case Everything:
		touches = func(detect.Row) bool { return true }
	case OneClient:
		touches, p.Cause = func(r detect.Row) bool { return r.Client == one.Client }, &detect.Cause{By: detect.ByClient, Value: one.Client}
	case OneUser:
		touches, p.Cause = func(r detect.Row) bool { return r.User == one.User }, &detect.Cause{By: detect.ByUser, Value: one.User}
	}
	regular := func(r detect.Row) bool {
		return slices.ContainsFunc(s.users, func(u user) bool { return u.name == r.User })
	}
	p.size = Size{p.Factor, p.Touches}
	var places []int
	spared := map[Kind]int{AfterHarmlessRelease: 30}[p.Kind]
	for i := first; i < len(s.Rows); i++ {
		r := s.Rows[i]
		if p.Touches > 0 && (r.StartedAt > at+8*hour || len(places) >= p.Touches && r.StartedAt > s.Rows[places[0]].StartedAt+10*minute) {
			break
		}
		if touches(r) && (p.Touches == 0 || regular(r)) {
			if spared--; spared < 0 {
				places = append(places, i)
			}
		}
	}
	if len(places) < max(p.Touches, 1) {
		return false
	}
	p.From, p.To, p.Operations = s.Rows[places[0]].StartedAt, s.Rows[places[len(places)-1]].StartedAt, map[string]bool{}
	for _, i := range places {
		s.Rows[i].MS = int64(float64(s.Rows[i].MS) * p.Factor)
		p.Operations[s.Rows[i].Operation] = true
	}
	switch p.Kind {
	case AfterHarmlessRelease:
		s.Release(at)
	case BadRelease:
		p.Cause = &detect.Cause{By: detect.ByVersion, Value: s.Release(at)}
		if p.Touches > 0 {
			s.Release(p.To + 1)
		}
	}
	if p.Touches > 0 {
		p.Touches = len(places)
	}
	s.Plants = append(s.Plants, p)
	return true
}

// Size is how much slower a plant makes how many rows.
type Size struct {
	Factor  float64
	Touches int
}

// PlantDaily plants a slowdown of some kind and size in the working hours of most days after the
// first few, and one that lasts four days before the end.
func (s *Site) PlantDaily(healthyDays int, sizes ...Size) {
	lasting := s.End - 4*day
	for midnight := s.Start + int64(healthyDays)*day; midnight < lasting; midnight += day {
		size, kind := sizes[s.random.IntN(len(sizes))], Kind(s.random.IntN(int(kinds)))
		s.Plant(Plant{Kind: kind, Factor: size.Factor, Touches: size.Touches}, midnight+9*hour+s.random.Int64N(7*hour))
	}
	s.Plant(Plant{Kind: []Kind{BadRelease, Everything, OneClient}[s.random.IntN(3)], Factor: 2}, lasting+11*hour)
}
