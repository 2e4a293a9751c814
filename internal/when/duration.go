// Package when reads times and lengths of time as people type them, in English and in Russian.
package when

import (
	"context"
	"errors"
	"math"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/cenkalti/backoff/v4"
)

const day = 24 * time.Hour

// A unit of the calendar has its months. Its length is the longest that it can be, so that what is
// kept for a month is never removed early.
type unit struct {
	length time.Duration
	months int
	names  string
}

var units = []unit{
	{time.Nanosecond, 0, "ns"},
	{time.Microsecond, 0, "us µs μs"},
	{time.Millisecond, 0, "ms мс"},
	{time.Second, 0, "s sec secs second seconds с сек секунда секунду секунды секунд"},
	{time.Minute, 0, "m min mins minute minutes м мин минута минуту минуты минут"},
	{time.Hour, 0, "h hr hrs hour hours ч час часа часов"},
	{day, 0, "d day days д дн день дня дней сут сутки суток"},
	{7 * day, 0, "w week weeks н нед неделя неделю недели недель"},
	{31 * day, 1, "mo mon month months мес месяц месяца месяцев"},
	{366 * day, 12, "y yr year years г год года лет"},
}

var (
	term = regexp.MustCompile(`^(\d+(?:[.,]\d+)?|\.\d+)\s*(\pL+)\.?\s*`)

	errNoLength = errors.New("use a length of time such as 90s, 1h30m, 7d, 3mo or 1y")
	errCapitalM = errors.New("a capital M may be minutes or months: write min or mo")
	errTooLong  = errors.New("it is longer than 290 years")
)

// length is whole months, and the rest.
type length struct {
	months      int
	rest, total time.Duration
}

// Duration reads a length of time such as 1h30m, 7д or 3 months. A month is 31 days and a year 366.
func Duration(text string) (time.Duration, error) {
	l, err := parseLength(text)
	return l.total, err
}

func parseLength(text string) (l length, _ error) {
	text = tidy(text)
	for rest := text; rest != "0"; {
		parts := term.FindStringSubmatch(rest)
		if parts == nil {
			return length{}, errNoLength
		}
		if parts[2] == "M" || parts[2] == "М" {
			return length{}, errCapitalM
		}
		i := slices.IndexFunc(units, func(u unit) bool { return slices.Contains(strings.Fields(u.names), strings.ToLower(parts[2])) })
		if i < 0 {
			return length{}, errNoLength
		}
		n, _ := strconv.ParseFloat(strings.Replace(parts[1], ",", ".", 1), 64) // digits, and too many give +Inf
		if n*float64(units[i].length)+float64(l.total) > float64(290*366*day) {
			return length{}, errTooLong
		}
		part := time.Duration(math.Round(n * float64(units[i].length)))
		l.total += part
		if units[i].months > 0 && n == math.Trunc(n) {
			l.months += int(n) * units[i].months
		} else {
			l.rest += part
		}
		rest = rest[len(parts[0]):]
		if rest == "" {
			break
		}
	}
	return l, nil
}

// before counts back from t. A month before the 31st is the last day of the month before.
func (l length) before(t time.Time) time.Time {
	back := t.AddDate(0, -l.months, 0)
	if back.Day() != t.Day() {
		back = back.AddDate(0, 0, -back.Day())
	}
	return back.Add(-l.rest)
}

// tidy leaves single plain spaces: text copied from 1C or Excel has no-break ones.
func tidy(text string) string { return strings.Join(strings.Fields(text), " ") }

// Sleep waits for d. It returns early only with ctx's error.
func Sleep(ctx context.Context, d time.Duration) error {
	select {
	case <-time.After(d):
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}

// Pauses returns growing pauses with no end.
func Pauses(first, longest time.Duration) *backoff.ExponentialBackOff {
	return backoff.NewExponentialBackOff(backoff.WithInitialInterval(first), backoff.WithMaxInterval(longest), backoff.WithMaxElapsedTime(0))
}
