package report

import (
	"fmt"
	"regexp"
	"strconv"
	"time"

	"github.com/apdex-stream/apdex-stream/internal/apdex"
)

// bound is an end of a period. A date is a different instant in each domain's zone.
type bound func(*time.Location) time.Time

func at(t time.Time) bound { return func(*time.Location) time.Time { return t } }

// span is a period as it was typed.
type span struct {
	flagPrefix string
	from, to   bound
}

func parseSpan(flagPrefix, from, to string, now time.Time) (span, error) {
	s := span{flagPrefix, at(apdex.AllTime().From), at(apdex.AllTime().To)}
	for _, end := range []struct {
		flag, text string
		bound      *bound
	}{{"from", from, &s.from}, {"to", to, &s.to}} {
		if end.text == "" {
			continue
		}
		if *end.bound = parseBound(end.text, now); *end.bound == nil {
			return s, fmt.Errorf("%s%s %q: use a date (2026-03-01), a time (2026-03-01T09:00, or RFC 3339) or an age (90m, 24h, 7d)",
				flagPrefix, end.flag, end.text)
		}
	}
	return s, nil
}

var age = regexp.MustCompile(`^(\d{1,5})([mhd])$`)

func parseBound(text string, now time.Time) bound {
	if t, err := time.Parse(time.RFC3339, text); err == nil {
		return at(t)
	}
	if parts := age.FindStringSubmatch(text); parts != nil {
		n, _ := strconv.Atoi(parts[1]) // at most five digits
		return at(now.Add(-time.Duration(n) * map[string]time.Duration{"m": time.Minute, "h": time.Hour, "d": 24 * time.Hour}[parts[2]]))
	}
	for _, layout := range []string{time.DateOnly, "2006-01-02T15:04", "2006-01-02 15:04", "2006-01-02T15:04:05", time.DateTime} {
		if wall, err := time.Parse(layout, text); err == nil {
			return func(zone *time.Location) time.Time { return onWall(wall, zone) }
		}
	}
	return nil
}

// onWall returns the first instant at which a zone's clocks show wall or later. Where clocks skip
// midnight, time.Date may answer with the evening before.
func onWall(wall time.Time, zone *time.Location) time.Time {
	t := time.Date(wall.Year(), wall.Month(), wall.Day(), wall.Hour(), wall.Minute(), wall.Second(), wall.Nanosecond(), zone)
	if _, offset := t.Zone(); t.Unix()+int64(offset) < wall.Unix() {
		_, t = t.ZoneBounds()
	}
	return t
}

func (s span) in(zone *time.Location) (apdex.Period, error) {
	p := apdex.Period{From: s.from(zone), To: s.to(zone)}
	if !p.From.Before(p.To) {
		return p, fmt.Errorf("%[1]sfrom must be before %[1]sto, which is exclusive: for one day, give the next day as %[1]sto", s.flagPrefix)
	}
	return p, nil
}
