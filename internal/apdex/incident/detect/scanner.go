package detect

import (
	"cmp"
	"slices"
	"time"
)

// History is how long before a month its detector starts to learn.
const History = 35 * 24 * time.Hour

// Outcome is how a slowdown ended.
type Outcome string

// The outcomes. One that goes on has none.
const (
	Recovered Outcome = "recovered"
	NewUsual  Outcome = "new_usual"
	// Silent means that too few rows came to tell.
	Silent Outcome = "silent"
)

// Slowdown is a stretch in which some rows were clearly slower than usual. Times are Unix seconds.
type Slowdown struct {
	// Key tells apart those that were detected in one minute.
	Key                             string
	StartedAt, DetectedAt, LastSlow int64
	// EndedAt is 0 while it goes on.
	EndedAt int64
	Outcome Outcome
	Cause   *Cause
	Evidence
}

// Scanner finds the slowdowns of one domain in a period.
//
// What a detector has learnt depends on where it started. So that the answer does not depend on the
// question, each calendar month has a detector of its own, which always starts History before it.
type Scanner struct {
	// Releases is the domain's timeline, oldest first. It may be replaced between rows.
	Releases []Release

	dictionary dictionary
	zone       *time.Location
	months     []*month
	// rows are those of the minute before end.
	rows           []sample
	end, utcOffset int64
}

type month struct {
	from, to int64
	detector *detector
	day      int64
	// found and judgedFrom outlive the detector.
	found      []Slowdown
	judgedFrom int64
	over       bool
}

func monthOf(t time.Time) time.Time {
	return time.Date(t.UTC().Year(), t.UTC().Month(), 1, 0, 0, 0, 0, time.UTC)
}

// NewScanner returns a scanner for the slowdowns that touch a period, in a domain whose days are those of zone.
func NewScanner(zone *time.Location, from, to time.Time) *Scanner {
	s := &Scanner{zone: zone}
	for m := monthOf(from.Add(-LongestEpisode * time.Second)); m.Before(to); m = m.AddDate(0, 1, 0) {
		s.months = append(s.months, &month{from: m.Unix(), to: m.AddDate(0, 1, 0).Unix()})
	}
	return s
}

// Span returns the time from which the scanner needs rows, and the time up to which it finds slowdowns.
func (s *Scanner) Span() (from, to time.Time) {
	return time.Unix(s.months[0].from, 0).Add(-History), time.Unix(s.months[len(s.months)-1].to, 0)
}

// Add takes the next row, in order of recording.
func (s *Scanner) Add(r Row) {
	if r.RecordedAt >= s.end {
		s.Flush()
		s.end = r.RecordedAt - r.RecordedAt%minute + minute
		_, offset := time.Unix(s.end-minute, 0).In(s.zone).Zone()
		s.utcOffset = int64(offset)
	}
	s.rows = append(s.rows, s.dictionary.sample(r, s.utcOffset))
}

// Flush judges the last row's minute, all of whose rows must have been added.
func (s *Scanner) Flush() {
	if len(s.rows) == 0 {
		return
	}
	today := (s.end - minute + s.utcOffset) / day
	for _, m := range s.months {
		if m.over || s.end <= m.from-int64(History.Seconds()) {
			continue
		}
		if m.detector == nil {
			m.detector, m.day = newDetector(&s.dictionary, &s.Releases), today
		}
		if today > m.day {
			m.day = today
			m.detector.endDay(today*day - s.utcOffset)
		}
		m.detector.judgeMinute(s.rows, s.end)
		if m.detector.usual.ready && m.judgedFrom == 0 {
			m.judgedFrom = max(m.detector.usual.since+week, today*day-s.utcOffset)
		}
		if s.end > m.to+day && !slices.ContainsFunc(m.detector.open, m.owns) {
			m.found, m.detector, m.over = m.slowdowns(), nil, true
		}
	}
	s.rows = s.rows[:0]
}

func (m *month) owns(e *episode) bool { return e.detected > m.from && e.detected <= m.to }

func (m *month) slowdowns() (found []Slowdown) {
	d := m.detector
	if d == nil {
		return m.found
	}
	for _, e := range d.episodes {
		if !m.owns(e) {
			continue
		}
		if e.open() {
			d.conclude(e)
		}
		if f, c := e.finding, e.scopes[0]; len(f.Operations) > 0 {
			found = append(found, Slowdown{
				Key:       d.operations.texts[c.operation] + "\n" + d.clients.texts[c.client] + "\n" + d.users.texts[c.user],
				StartedAt: f.start, DetectedAt: e.detected, LastSlow: e.lastSlow, EndedAt: e.ended, Outcome: e.outcome,
				Cause: f.cause, Evidence: f.Evidence,
			})
		}
	}
	return found
}

// Slowdowns returns all that have been found, in order of detection.
func (s *Scanner) Slowdowns() (found []Slowdown) {
	for _, m := range s.months {
		earlier := found
		for _, next := range m.slowdowns() {
			// Two months' detectors may see one slowdown on both sides of their midnight.
			if !slices.ContainsFunc(earlier, func(known Slowdown) bool {
				return next.StartedAt < m.from && next.StartedAt <= known.LastSlow && next.Operations[0].Value == known.Operations[0].Value
			}) {
				found = append(found, next)
			}
		}
	}
	return found
}

// Following reports whether a slowdown that started before a time goes on.
func (s *Scanner) Following(before time.Time) bool {
	return slices.ContainsFunc(s.months, func(m *month) bool {
		return m.detector != nil && slices.ContainsFunc(m.detector.open, func(e *episode) bool { return m.owns(e) && e.start < before.Unix() })
	})
}

// JudgedFrom returns the first time at which there was enough history, or zero if there never was.
func (s *Scanner) JudgedFrom() time.Time {
	for _, m := range s.months {
		if m.judgedFrom != 0 && m.judgedFrom < m.to {
			return time.Unix(m.judgedFrom, 0)
		}
	}
	return time.Time{}
}

// Around says what was unusual in a short period, whose rows must be among the last that were added.
func (s *Scanner) Around(from, to time.Time) Moment {
	var d *detector
	for _, m := range s.months {
		if m.from <= from.Unix() {
			d = cmp.Or(m.detector, d)
		}
	}
	if d == nil {
		return Moment{}
	}
	for _, e := range d.open {
		d.conclude(e)
	}
	return d.around(from.Unix(), to.Unix())
}
