package detect

import "slices"

// pace is how fast a user's rows come. Far more of them than ever is a robot at work: it does
// something else than usual, so its durations say nothing about the system.
type pace struct {
	stretch int64
	// count is of this stretch, peak the highest of today, and today the whole day's.
	count, peak, today int32
	// allowed is how many rows in five minutes are no burst.
	allowed int32
	// until is the end of the last burst.
	until int64
}

const paceStretch = 5 * minute

// notePace marks a row as odd if it is, and with the first such row of a burst those that led up to it.
func (d *detector) notePace(s *sample) {
	const fewest = 20
	h := d.usual.user(s.user)
	p := &h.pace
	if stretch := s.start / paceStretch; stretch > p.stretch {
		p.stretch, p.count = stretch, 0
	}
	p.count, p.today = p.count+1, p.today+1
	p.peak = max(p.peak, p.count)
	if p.count > max(p.allowed, fewest) {
		if s.start > p.until {
			rows := d.since(s.start - 2*paceStretch)
			for i := range rows {
				rows[i].odd = rows[i].odd || rows[i].user == s.user
			}
		}
		p.until = s.start + 2*paceStretch
	}
	s.odd = h.rows < fewestOfUser || len(h.peaks) < fewestDaysOfUser || s.start <= p.until
}

func (h *userHabit) endDay() {
	if h.pace.peak == 0 {
		return
	}
	// A day whose work is all in a few minutes was itself a burst, and earns no allowance.
	const fewestStretches = 8
	if h.pace.today < fewestStretches*h.pace.peak {
		h.pace.peak = 0
	}
	h.pace.today = 0
	h.peaks = append(h.peaks[max(0, len(h.peaks)-8):], h.pace.peak)
	h.pace.allowed, h.pace.peak = 2*slices.Sorted(slices.Values(h.peaks))[len(h.peaks)/2], 0
}

// withoutOddUsers drops the odd rows, unless so many users are odd that it is the whole domain that has changed.
func withoutOddUsers(rows []*sample) []*sample {
	odd := func(s *sample) bool { return s.odd }
	if !slices.ContainsFunc(rows, odd) || crowded(rows) {
		return rows
	}
	return slices.DeleteFunc(rows, odd)
}

func crowded(rows []*sample) bool {
	const few = 3
	odd, all := map[name]bool{}, map[name]bool{}
	for _, s := range rows {
		if s.odd {
			odd[s.user] = true
		}
	}
	for i := 0; i < len(rows) && len(odd) > few; i++ {
		all[rows[i].user] = true
	}
	return len(odd) > max(few, len(all)/2)
}
