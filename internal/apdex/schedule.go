package apdex

import "time"

// Schedule is the working time of a week.
type Schedule struct {
	// Days says, by time.Weekday, which days are worked.
	Days [7]bool
	// Opens and Closes are times on the wall clock. A shift that closes no later than it opens ends
	// on the next day, and belongs to the day on which it opened.
	Opens, Closes time.Duration
}

// Always is the schedule of a site that never closes.
func Always() Schedule {
	return Schedule{Days: [7]bool{true, true, true, true, true, true, true}, Closes: 24 * time.Hour}
}

func (s Schedule) working(t time.Time) bool {
	clock := time.Duration(t.Hour())*time.Hour + time.Duration(t.Minute())*time.Minute
	today, yesterday := s.Days[t.Weekday()], s.Days[(t.Weekday()+6)%7]
	if s.Opens < s.Closes {
		return today && clock >= s.Opens && clock < s.Closes
	}
	return today && clock >= s.Opens || yesterday && clock < s.Closes
}

// Shift is a range of minutes from the start of Monday, To exclusive.
type Shift struct{ From, To int }

// Shifts returns the working time as the view takes it. A nil schedule has none.
func (s *Schedule) Shifts() (shifts []Shift) {
	const day, week = 24 * 60, 7 * 24 * 60
	for fromMonday := 0; s != nil && fromMonday < 7; fromMonday++ {
		if !s.Days[(fromMonday+1)%7] {
			continue
		}
		from, to := fromMonday*day+int(s.Opens.Minutes()), fromMonday*day+int(s.Closes.Minutes())
		if to <= from {
			to += day
		}
		shifts = append(shifts, Shift{from, min(to, week)})
		if to > week {
			shifts = append(shifts, Shift{0, to - week})
		}
	}
	return shifts
}
