package when

import (
	"errors"
	"regexp"
	"strings"
	"time"
)

// Moment is a time as it was typed. A date is a different instant in each zone.
type Moment func(*time.Location) time.Time

// At returns the moment that is t in every zone.
func At(t time.Time) Moment { return func(*time.Location) time.Time { return t } }

var (
	errNoMoment = errors.New("use a date (2026-03-01, 01.03.2026, 2026-03), a time (01.03.2026 09:00, or RFC 3339), " +
		"an age (90m, 1h30m, 7d), or today, yesterday, this-week, last-week, this-month or last-month")
	errSlashes = errors.New("with slashes, the day and the month cannot be told apart: write 2026-03-01 or 01.03.2026")

	age      = regexp.MustCompile(`(?i)^(?:now ?- ?|-)?(.*?)(?: ago| назад)?$`)
	slashed  = regexp.MustCompile(`^\d\d?/\d\d?/\d`)
	yearMark = regexp.MustCompile(`(\.\d{4}) ?г\.?`)
	// withClock splits off a time of day, and its offset from UTC.
	withClock = regexp.MustCompile(`^(?:(.+?)(?:,? |t))?(\d\d?:\d\d(?::\d\d(?:[.,]\d+)?)?)(?: ?(z|utc|[+-]\d\d(?::?\d\d)?))?$`)
)

// Parse reads a date, a time, a word such as yesterday, or an age, which counts back from now.
// A day, a week, a month and a year stand for their first instant.
func Parse(text string, now time.Time) (Moment, error) {
	text = tidy(text)
	plain := yearMark.ReplaceAllString(strings.ToLower(text), "$1")
	if text == "" {
		return nil, errNoMoment
	}
	if plain == "now" || plain == "сейчас" {
		return At(now), nil
	}
	if moment := parseCalendar(plain, now); moment != nil {
		return moment, nil
	}
	l, err := parseLength(age.FindStringSubmatch(text)[1])
	switch {
	case slashed.MatchString(text):
		return nil, errSlashes
	case errors.Is(err, errNoLength):
		return nil, errNoMoment
	case err != nil:
		return nil, err
	}
	return func(zone *time.Location) time.Time { return l.before(now.In(zone)) }, nil
}

func parseCalendar(text string, now time.Time) Moment {
	date, clock, offset := text, "0:00", ""
	if parts := withClock.FindStringSubmatch(text); parts != nil {
		date, clock, offset = parts[1], parts[2], strings.ToUpper(strings.Replace(parts[3], "utc", "z", 1))
	}
	midnight := parseDate(date)
	timeOfDay, validClock := parseAny(clock, "15:04", "15:04:05")
	fixed, validOffset := parseAny(offset, "", "Z07:00", "Z0700", "Z07")
	if midnight == nil || !validClock || !validOffset {
		return nil
	}
	return func(zone *time.Location) time.Time {
		if offset != "" {
			_, seconds := fixed.Zone()
			zone = time.FixedZone("", seconds)
		}
		y, m, d := now.In(zone).Date()
		return onWall(midnight(time.Date(y, m, d, 0, 0, 0, 0, time.UTC)).Add(timeOfDay.Sub(timeOfDay.Truncate(day))), zone)
	}
}

// parseDate returns what finds the named day from today, both as midnights in UTC, or nil.
func parseDate(text string) func(today time.Time) time.Time {
	if t, ok := parseAny(text, "2006-1-2", "2006/1/2", "2006.1.2", "2.1.2006", "2.1.06", "2006-1", "1.2006"); ok {
		return func(time.Time) time.Time { return t }
	}
	days := func(n int) func(time.Time) time.Time {
		return func(t time.Time) time.Time { return t.AddDate(0, 0, n) }
	}
	weeks := func(n int) func(time.Time) time.Time {
		return func(t time.Time) time.Time { return t.AddDate(0, 0, 7*n-(int(t.Weekday())+6)%7) }
	}
	months := func(n int) func(time.Time) time.Time {
		return func(t time.Time) time.Time { return t.AddDate(0, n, 1-t.Day()) }
	}
	years := func(n int) func(time.Time) time.Time {
		return func(t time.Time) time.Time { return time.Date(t.Year()+n, time.January, 1, 0, 0, 0, 0, time.UTC) }
	}
	return map[string]func(time.Time) time.Time{
		"": days(0), "today": days(0), "сегодня": days(0), "yesterday": days(-1), "вчера": days(-1),
		"позавчера": days(-2), "tomorrow": days(1), "завтра": days(1),
		"this week": weeks(0), "эта неделя": weeks(0), "last week": weeks(-1), "прошлая неделя": weeks(-1),
		"this month": months(0), "этот месяц": months(0), "last month": months(-1), "прошлый месяц": months(-1),
		"this year": years(0), "этот год": years(0), "last year": years(-1), "прошлый год": years(-1),
	}[strings.NewReplacer("-", " ", "_", " ").Replace(text)]
}

func parseAny(text string, layouts ...string) (time.Time, bool) {
	for _, layout := range layouts {
		if t, err := time.ParseInLocation(layout, text, time.UTC); err == nil {
			return t, true
		}
	}
	return time.Time{}, false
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
