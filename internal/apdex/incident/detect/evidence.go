package detect

import (
	"cmp"
	"math"
	"slices"
	"strconv"
)

// Share is how the rows with one value compare with what is usual for them.
type Share struct {
	Value string `json:"value"`
	Count int    `json:"count"`
	// Slowdown is the median of each row's duration over its usual one.
	Slowdown     float64 `json:"slowdown"`
	Seconds      float64 `json:"p50_seconds"`
	UsualSeconds float64 `json:"p50_seconds_usual"`
}

// Evidence breaks slow rows down. Each list has the most harmed first: the many and the much slowed.
type Evidence struct {
	// Slowdown and Operations are of the affected rows. The other lists hold all rows of those operations, for contrast.
	Slowdown   float64 `json:"slowdown"`
	Operations []Share `json:"operations"`
	Users      []Share `json:"users"`
	Sessions   []Share `json:"sessions"`
	Clients    []Share `json:"clients"`
	Versions   []Share `json:"versions"`
	// UserCount is the number of users that the affected rows have.
	UserCount int `json:"user_count"`
}

func (d *detector) evidence(rows []*sample, affected func(*sample) bool) Evidence {
	const listed = 10
	top := func(shares []Share) []Share { return shares[:min(len(shares), listed)] }
	theirs := only(rows, affected)
	user := func(s *sample) string { return d.users.texts[s.user] }
	return Evidence{
		Slowdown:   share("", theirs).Slowdown,
		Operations: shares(theirs, func(s *sample) string { return d.operations.texts[s.operation] }),
		Users:      top(shares(rows, user)),
		Sessions:   top(shares(rows, func(s *sample) string { return strconv.Itoa(int(s.session)) })),
		Clients:    top(shares(rows, func(s *sample) string { return d.clients.texts[s.client] })),
		Versions:   top(shares(rows, func(s *sample) string { return d.versions.texts[s.version] })),
		UserCount:  len(shares(theirs, user)),
	}
}

func shares(rows []*sample, value func(*sample) string) []Share {
	parts, harm := map[string][]*sample{}, map[string]float64{}
	for _, s := range rows {
		v := value(s)
		parts[v], harm[v] = append(parts[v], s), harm[v]+float64(s.excess)
	}
	list := make([]Share, 0, len(parts))
	for v, part := range parts {
		list = append(list, share(v, part))
	}
	slices.SortFunc(list, func(a, b Share) int {
		return cmp.Or(cmp.Compare(harm[b.Value], harm[a.Value]), cmp.Compare(a.Value, b.Value))
	})
	return list
}

func share(value string, rows []*sample) Share {
	if len(rows) == 0 {
		return Share{Value: value}
	}
	values := make([]float32, len(rows))
	middle := func(of func(*sample) float32) float64 {
		for i, s := range rows {
			values[i] = of(s)
		}
		return math.Exp(float64(median(values)))
	}
	seconds := func(of func(*sample) float32) float64 { return max(0, math.Round(middle(of)-tickMS)/1000) }
	return Share{
		Value: value, Count: len(rows), Slowdown: math.Round(100*middle(func(s *sample) float32 { return s.y - s.usual })) / 100,
		Seconds: seconds(func(s *sample) float32 { return s.y }), UsualSeconds: seconds(func(s *sample) float32 { return s.usual }),
	}
}

// Moment is what was unusual around some time, whether or not it amounted to a slowdown.
type Moment struct {
	// Judged counts the rows that had a history to be held against, out of Count.
	Count, Judged int
	// Version is that of the last of them.
	Version string
	// Evidence is of the unusual operations, and Since gives each one's onset.
	Evidence
	Since map[string]int64
}

// around looks at the rows that started in a period.
func (d *detector) around(from, to int64) Moment {
	m := Moment{Since: map[string]int64{}}
	var rows []*sample
	var operations groups[name]
	recent := d.since(from)
	for i := range recent {
		if s := &recent[i]; s.start >= from && s.start <= to {
			m.Count, m.Version = m.Count+1, d.versions.texts[s.version]
			if s.judged() {
				rows = append(rows, s)
			}
		}
	}
	m.Judged, rows = len(rows), withoutOddUsers(rows)
	for _, s := range rows {
		operations.add(s.operation, s)
	}
	needed := math.Sqrt(2*math.Log(float64(len(operations.keys)+1))) + 1
	history := map[name][]*sample{}
	for i, t := range operations.tallies {
		wander, _ := d.usual.wanderOf(scope{operation: operations.keys[i]})
		if t.n >= fewestRows/2 && t.mean() > clearly && t.mean() > needed*math.Sqrt(t.scatter()+wander) {
			history[operations.keys[i]] = nil
		}
	}
	for i := range d.recent {
		s := &d.recent[i]
		if earlier, unusual := history[s.operation]; unusual && s.judged() && s.start <= to {
			history[s.operation] = append(earlier, s)
		}
	}
	for operation, earlier := range history {
		slices.SortStableFunc(earlier, byStart)
		m.Since[d.operations.texts[operation]] = earlier[changePoint(earlier, operations.of(operation).mean())].start
	}
	// One user's slowdown may leave each operation's mean as it was.
	rows = only(rows, func(s *sample) bool {
		return history[s.operation] != nil || s.episode != 0 && d.episodes[s.episode-1].slowed(d, s)
	})
	for _, s := range rows {
		if operation := d.operations.texts[s.operation]; m.Since[operation] == 0 {
			m.Since[operation] = d.episodes[s.episode-1].start
		}
	}
	m.Evidence = d.evidence(rows, func(*sample) bool { return true })
	return m
}

// slowed reports whether a row that an episode has taken is one of those that it harmed.
func (e *episode) slowed(d *detector, s *sample) bool {
	return e.finding != nil && s.start <= e.lastSlow &&
		slices.ContainsFunc(e.finding.Operations, func(o Share) bool { return o.Value == d.operations.texts[s.operation] })
}
