package slowdowns

import (
	"fmt"
	"reflect"
	"slices"
	"time"

	"github.com/apdex-stream/apdex-stream/internal/apdex/incident/detect"
)

// Score adds up how a detector did on some sites.
type Score struct {
	Planted, Found map[Size]int
	RightCause     int
	// False counts the incidents that match no plant, and those that repeat one.
	False int
	Weeks float64
	// Delays are of the plants in one operation that runs 150 to 300 times an hour, in minutes.
	Delays []float64
	// Mistakes describe each miss, false incident and wrong cause.
	Mistakes []string
}

// Add holds what was found on a site against what was planted. The first week, in which nothing can be found, does not count.
func (c *Score) Add(s *Site, found []detect.Slowdown) {
	if c.Planted == nil {
		c.Planted, c.Found = map[Size]int{}, map[Size]int{}
	}
	c.Weeks += float64(s.End-s.Start)/(7*day) - 1
	clock := func(at int64) string { return time.Unix(at, 0).In(s.Zone).Format("Mon Jan 2 15:04") }
	found = slices.Clone(found)
	for _, p := range s.Plants {
		c.Planted[p.size]++
		i := slices.IndexFunc(found, func(f detect.Slowdown) bool {
			return f.DetectedAt >= p.From && f.DetectedAt <= p.To+hour && p.Operations[f.Operations[0].Value]
		})
		about := fmt.Sprintf("%s: kind %d, %v, %s to %s", s.Name, p.Kind, p.size, clock(p.From), clock(p.To))
		if i < 0 {
			c.Mistakes = append(c.Mistakes, "missed "+about)
			continue
		}
		c.Found[p.size]++
		if reflect.DeepEqual(p.Cause, found[i].Cause) {
			c.RightCause++
		} else {
			c.Mistakes = append(c.Mistakes, fmt.Sprintf("blamed %v for %s", found[i].Cause, about))
		}
		if len(p.Operations) == 1 && p.PerHour() >= 150 && p.PerHour() <= 300 {
			c.Delays = append(c.Delays, float64(found[i].DetectedAt-p.From)/minute)
		}
		found = slices.Delete(found, i, i+1)
	}
	for _, f := range found {
		c.False++
		c.Mistakes = append(c.Mistakes, fmt.Sprintf("false %s: day %d, %s to %s, %q, %v", s.Name, (f.StartedAt-s.Start)/day, clock(f.StartedAt), clock(f.LastSlow), f.Key, f.Operations[0]))
	}
}

// Recall is the share of the plants of a size that were found.
func (c *Score) Recall(size Size) float64 { return float64(c.Found[size]) / float64(c.Planted[size]) }

// FalsePerWeek is for one site.
func (c *Score) FalsePerWeek() float64 { return float64(c.False) / c.Weeks }

// Causes is the share of the found plants that were given the right cause, or rightly none.
func (c *Score) Causes() float64 {
	found := 0
	for _, n := range c.Found {
		found += n
	}
	return float64(c.RightCause) / float64(found)
}

// MedianDelay is in minutes, and 0 with no delays.
func (c *Score) MedianDelay() float64 {
	if len(c.Delays) == 0 {
		return 0
	}
	return slices.Sorted(slices.Values(c.Delays))[len(c.Delays)/2]
}

// Threshold is the rule that the detector is compared with, as deploy/prometheus has it: an operation's
// APDEX over 15 minutes is under 0.7, on 30 rows or more, for 10 minutes. Alerts that overlap count as one.
func (s *Site) Threshold() (found []detect.Slowdown) {
	type state struct {
		rows     []detect.Row
		lowSince int64
	}
	operations, next, firing := map[string]*state{}, 0, int64(0)
	for now := s.Start; now < s.End; now += minute {
		for ; next < len(s.Rows) && s.Rows[next].RecordedAt < now; next++ {
			r := s.Rows[next]
			if operations[r.Operation] == nil {
				operations[r.Operation] = &state{}
			}
			operations[r.Operation].rows = append(operations[r.Operation].rows, r)
		}
		for _, o := range s.operations {
			st := operations[o.name]
			if st == nil {
				continue
			}
			st.rows = slices.DeleteFunc(st.rows, func(r detect.Row) bool { return r.StartedAt < now-15*minute })
			points := 0.0
			for _, r := range st.rows {
				if r.MS <= s.TargetsMS[o.name] {
					points++
				} else if r.MS <= 4*s.TargetsMS[o.name] {
					points += 0.5
				}
			}
			switch {
			case len(st.rows) < 30 || points >= 0.7*float64(len(st.rows)):
				st.lowSince = 0
			case st.lowSince == 0:
				st.lowSince = now
			case now-st.lowSince >= 10*minute:
				if now > firing+5*minute && now > s.Start+7*day {
					found = append(found, detect.Slowdown{StartedAt: now, DetectedAt: now, Evidence: detect.Evidence{Operations: []detect.Share{{Value: o.name}}}})
				}
				firing = now
			}
		}
	}
	return found
}
