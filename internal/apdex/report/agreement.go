package report

import (
	"cmp"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/apdex-stream/apdex-stream/internal/apdex"
)

// floors are the lowest scores of the levels. 1C's scale includes upper bounds, and has 3 decimals.
var floors = map[string]float64{"excellent": 0.941, "good": 0.851, "poor": 0.701, "very_poor": 0.501}

func parseAgreement(o Options, schedule *apdex.Schedule) (*apdex.Agreement, error) {
	if o.SLA == "" {
		if o.Interval != "" {
			return nil, errors.New("--interval applies to --sla, which is not given")
		}
		return nil, nil
	}
	a := &apdex.Agreement{Interval: keys[cmp.Or(o.Interval, "hour")], Schedule: *cmp.Or(schedule, new(apdex.Always()))}
	var err error
	if a.Floor, err = parseScore("--sla", o.SLA); err != nil {
		return nil, err
	}
	step := a.Interval.Step()
	if step == 0 || step > 24*time.Hour {
		return nil, fmt.Errorf("--interval %q: use 5m, hour or day", o.Interval)
	}
	if a.Opens%step != 0 || a.Closes%step != 0 {
		return nil, fmt.Errorf("--hours %s cuts through an interval: choose a shorter --interval, or move the hours", o.Hours)
	}
	return a, nil
}

func parseScore(flag, text string) (float64, error) {
	score := floors[text]
	if score == 0 {
		score, _ = strconv.ParseFloat(strings.Replace(text, ",", ".", 1), 64) // 0 on error
	}
	if valid := score > 0 && score <= 1; !valid {
		return 0, fmt.Errorf("%s %q: use a score such as 0.85, or excellent, good, poor or very_poor", flag, text)
	}
	return score, nil
}

// ParseSchedule reads --hours and --days. With neither, it returns nil.
func ParseSchedule(hours, days string) (_ *apdex.Schedule, err error) {
	if hours+days == "" {
		return nil, nil
	}
	s := apdex.Always()
	if hours != "" {
		s.Opens, s.Closes, err = parseHours(hours)
	}
	if days != "" && err == nil {
		s.Days, err = parseDays(days)
	}
	return &s, err
}

var hours = regexp.MustCompile(`^(\d\d?)(?::([0-5]\d))?-(\d\d?)(?::([0-5]\d))?$`)

func parseHours(text string) (opens, closes time.Duration, err error) {
	clock := func(hour, minute string) time.Duration {
		d, _ := time.ParseDuration(hour + "h" + cmp.Or(minute, "0") + "m") // digits only
		return d
	}
	if parts := hours.FindStringSubmatch(strings.NewReplacer(" ", "", "–", "-").Replace(text)); parts != nil {
		opens, closes = clock(parts[1], parts[2]), clock(parts[3], parts[4])
		if opens < 24*time.Hour && closes <= 24*time.Hour {
			return opens, closes, nil
		}
	}
	return 0, 0, fmt.Errorf("--hours %q: use a range such as 09:00-18:00", text)
}

var russianDays = strings.NewReplacer("пн", "mon", "вт", "tue", "ср", "wed", "чт", "thu", "пт", "fri", "сб", "sat", "вс", "sun", "–", "-")

func parseDays(text string) (days [7]bool, err error) {
	names := []string{"sun", "mon", "tue", "wed", "thu", "fri", "sat"}
	for part := range strings.SplitSeq(russianDays.Replace(strings.ToLower(text)), ",") {
		from, to, isRange := strings.Cut(strings.TrimSpace(part), "-")
		if !isRange {
			to = from
		}
		first, last := slices.Index(names, from), slices.Index(names, to)
		if first < 0 || last < 0 {
			return days, fmt.Errorf("--days %q: use names and ranges such as mon-fri,sun", text)
		}
		for day := first; day != last; day = (day + 1) % len(days) {
			days[day] = true
		}
		days[last] = true
	}
	return days, nil
}
