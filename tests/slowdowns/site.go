// Package slowdowns invents the measurements of 1C sites with slowdowns planted in them, and scores a
// detector against what was planted. It shares no formula with the product.
package slowdowns

import (
	"cmp"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"sort"
	"time"

	"github.com/apdex-stream/apdex-stream/internal/apdex/incident/detect"
)

const (
	minute = 60
	hour   = 60 * minute
	day    = 24 * hour
)

// Shape describes a site.
type Shape struct {
	Name              string
	Operations, Users int
	// Rows is the number in a working day.
	Rows int
	// Spread is the standard deviation of the logarithm of a duration.
	Spread float64
	// Outliers is the share of rows with a Pareto tail on top.
	Outliers float64
	// Common and Own are the deviations of the noise that all operations share, and that each has
	// to itself. Both forget their past in about Memory seconds.
	Common, Own, Memory float64
	// Load is how much slower the busiest hour is, Monday how much slower its morning, and Batch the nightly hour.
	Load, Monday, Batch float64
	// RoundTheClock sites work at night and at weekends too.
	RoundTheClock bool
	// TwoModes gives every third operation a cached path, five times faster.
	TwoModes bool
}

// Site is some weeks of invented measurements, all of them healthy until something is planted.
type Site struct {
	Shape
	Zone       *time.Location
	Start, End int64
	// Rows are in order of start until Finish.
	Rows     []detect.Row
	Releases []detect.Release
	Plants   []Plant
	// TargetsMS are targets that suit each operation: its healthy APDEX is near 0.94.
	TargetsMS map[string]int64

	random     *rand.Rand
	operations []operation
	users      []user
}

type operation struct {
	name            string
	medianMS, noise float64
	cached          bool
}

type user struct {
	name, client string
	factor       float64
}

// Clients are the kinds of client of every site.
var Clients = []string{"Тонкий клиент", "Веб-клиент", "Сервер"}

// NewSite invents days of work, with everything that must not be taken for an incident.
func NewSite(shape Shape, seed uint64, start time.Time, days int) *Site {
	s := &Site{
		Shape: shape, Zone: start.Location(), Start: start.Unix(), End: start.Unix() + int64(days)*day,
		random: rand.New(rand.NewPCG(seed, 15)), TargetsMS: map[string]int64{},
	}
	for i := range shape.Operations {
		o := operation{name: fmt.Sprint("Операция", i), medianMS: 800 * math.Exp(s.random.NormFloat64()), cached: shape.TwoModes && i%3 == 0}
		s.operations, s.TargetsMS[o.name] = append(s.operations, o), int64(o.medianMS*math.Exp(1.3*shape.Spread+0.25))
	}
	for i := range shape.Users {
		u := user{fmt.Sprint("Пользователь", i), Clients[[]int{0, 1, 0, 0, 2, 0, 1}[i%7]], math.Exp(0.15 * s.random.NormFloat64())}
		if i%15 == 4 { // a branch on a bad line
			u.factor *= 3
		}
		s.users = append(s.users, u)
	}
	s.work()
	s.distract()
	slices.SortStableFunc(s.Rows, func(a, b detect.Row) int { return cmp.Compare(a.StartedAt, b.StartedAt) })
	return s
}

// zipf returns a picker in which the i-th of n things has the weight 1/(i+1)^power.
func (s *Site) zipf(n int, power float64) func() int {
	sums, sum := make([]float64, n), 0.0
	for i := range sums {
		sum += math.Pow(float64(i+1), -power)
		sums[i] = sum
	}
	return func() int { return sort.SearchFloat64s(sums, s.random.Float64()*sum) }
}

func (s *Site) busyness(t time.Time) float64 {
	h := float64(t.Hour()) + float64(t.Minute())/60
	busy := math.Exp(-math.Pow((h-13.5)/4.5, 4)) * (1 - 0.3*math.Exp(-(h-13.3)*(h-13.3)*2))
	switch {
	case s.RoundTheClock:
		return 0.3 + 0.5*busy
	case t.Weekday() == time.Saturday || t.Weekday() == time.Sunday:
		return 0.01 + 0.1*busy
	}
	return 0.02 + busy
}

func (s *Site) work() {
	pickOperation, pickUser := s.zipf(len(s.operations), 1), s.zipf(len(s.users), 0.5)
	keep := math.Exp(-5 * minute / s.Memory)
	step := func(noise, deviation float64) float64 {
		return noise*keep + deviation*math.Sqrt(1-keep*keep)*s.random.NormFloat64()
	}
	var common float64
	var batch int64
	batchClock := hour + s.random.Int64N(2*hour)
	for at := s.Start; at < s.End; at += minute {
		if at%(5*minute) == 0 {
			common = step(common, s.Common)
			for i := range s.operations {
				s.operations[i].noise = step(s.operations[i].noise, s.Own)
			}
		}
		t := time.Unix(at, 0).In(s.Zone)
		if t.Hour() == 0 && t.Minute() == 0 || batch == 0 {
			batch = at - int64(t.Hour()*hour+t.Minute()*minute) + batchClock + s.random.Int64N(20*minute)
		}
		busy := s.busyness(t)
		factor, rate := math.Exp(common)*math.Pow(s.Load, busy), float64(s.Shape.Rows)/520*busy
		if t.Weekday() == time.Monday && t.Hour() >= 9 && t.Hour() < 11 {
			factor, rate = factor*s.Monday, rate*1.3
		}
		if at >= batch && at < batch+hour {
			factor *= s.Batch
			for range 4 {
				s.add(at+s.random.Int64N(minute), s.random.IntN(3), user{"Регламент", Clients[2], 1.5}, factor)
			}
		}
		for second := s.random.ExpFloat64() / rate; second < 1; second += s.random.ExpFloat64() / rate {
			s.add(at+int64(second*minute), pickOperation(), s.users[pickUser()], factor)
		}
	}
}

func (s *Site) add(at int64, operation int, u user, factor float64) {
	o := s.operations[operation]
	ms := o.medianMS * u.factor * factor * math.Exp(o.noise+s.Spread*s.random.NormFloat64())
	if s.random.Float64() < s.Outliers {
		ms *= min(3*math.Pow(1-s.random.Float64(), -1/1.5), 300)
	}
	if o.cached && s.random.IntN(3) == 0 {
		ms /= 5
	}
	if u.client == Clients[1] {
		ms *= 1.3
	}
	session := at / day % 10 * 1000
	for _, letter := range u.name {
		session = session/1000*1000 + (session*31+int64(letter))%1000
	}
	s.Rows = append(s.Rows, detect.Row{StartedAt: at, MS: 1 + int64(ms), Session: session, Operation: o.name, User: u.name, Client: u.client})
}

// distract adds, every other day, a robot's burst, a quiet operation's three slow runs and a slow newcomer.
func (s *Site) distract() {
	for midnight := s.Start; midnight+day <= s.End; midnight += 2 * day {
		at, length := midnight+s.random.Int64N(day-hour), (2+s.random.Int64N(25))*minute
		robot, operation := user{"Робот", Clients[2], 1}, s.random.IntN(min(10, len(s.operations)))
		if s.random.IntN(2) == 0 {
			robot = s.users[s.random.IntN(len(s.users))]
		}
		for range 400 {
			s.add(at+s.random.Int64N(length), operation, robot, 5)
		}
		at, operation = midnight+s.random.Int64N(day-hour), len(s.operations)-1-s.random.IntN(len(s.operations)/2)
		for i := range int64(3) {
			s.add(at+i*3*minute, operation, s.users[s.random.IntN(len(s.users))], 20)
		}
		newcomer := user{fmt.Sprint("Новичок", midnight/day), Clients[1], 3}
		for range 60 {
			s.add(midnight+10*hour+s.random.Int64N(6*hour), s.random.IntN(len(s.operations)), newcomer, 1)
		}
	}
}

// Release changes the version of all rows from a moment on, and returns it.
func (s *Site) Release(at int64) string {
	version := fmt.Sprint("2.5.", len(s.Releases)+1)
	s.Releases = append(s.Releases, detect.Release{Version: version, At: at})
	return version
}

// Finish gives the rows their versions and their times of recording, and puts them in that order.
// A client sends what it has measured every five minutes.
func (s *Site) Finish() {
	slices.SortFunc(s.Releases, func(a, b detect.Release) int { return cmp.Compare(a.At, b.At) })
	version, next := "2.5.0", 0
	for i := range s.Rows {
		r := &s.Rows[i]
		for ; next < len(s.Releases) && s.Releases[next].At <= r.StartedAt; next++ {
			version = s.Releases[next].Version
		}
		r.Version, r.RecordedAt = version, r.StartedAt+r.MS/1000
		if r.Client != Clients[2] {
			r.RecordedAt += 5*minute - (r.RecordedAt+r.Session)%(5*minute)
		}
	}
	slices.SortStableFunc(s.Rows, func(a, b detect.Row) int { return cmp.Compare(a.RecordedAt, b.RecordedAt) })
}

// Scan runs the detector over the rows that were recorded before a time.
func (s *Site) Scan(from, before int64) []detect.Slowdown {
	scanner := detect.NewScanner(s.Zone, time.Unix(from, 0), time.Unix(before, 0))
	scanner.Releases = s.Releases
	for _, r := range s.Rows {
		if r.RecordedAt < before {
			scanner.Add(r)
		}
	}
	scanner.Flush()
	return scanner.Slowdowns()
}
