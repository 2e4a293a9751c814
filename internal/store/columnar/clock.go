package columnar

import (
	"cmp"
	"encoding/binary"
	"errors"
	"fmt"
	"math"
	"strconv"
	"time"

	"github.com/apdex-stream/apdex-stream/internal/rawjson"
)

const secondsPerDay = 24 * 60 * 60

var (
	errNotTime  = errors.New("is not a time such as 2026-01-31T09:30:00Z")
	errFraction = errors.New("is more precise than the type")
)

// Clock is the unit and the range of a date or time type. A value is a count of ticks since 1970.
type Clock struct {
	width     int
	days      bool
	precision int
	perSecond int64
	// first and last are in seconds.
	first, last int64
	counting    *Counting
}

func newClock(name string, args []string, counting *Counting) *Clock {
	const year1900 = -2208988800
	c := &Clock{width: 4, perSecond: 1, first: year1900, last: year2300 - 1, counting: counting}
	switch name {
	case "Date":
		c.width, c.days, c.first, c.last = 2, true, 0, math.MaxUint16*secondsPerDay
	case "Date32":
		c.days = true
	case "DateTime":
		c.first, c.last = 0, math.MaxUint32
	default:
		c.width = 8
		c.precision, _ = strconv.Atoi(args[0])
		c.perSecond = int64(math.Pow10(c.precision))
		c.last = min(c.last, math.MaxInt64/c.perSecond-1)
	}
	return c
}

func (c *Clock) parse(dst, text []byte) ([]byte, error) {
	if len(text) >= len(time.DateOnly) && text[4] == '-' {
		t, err := instant(text)
		if err != nil {
			return nil, err
		}
		return c.append(dst, t)
	}
	n, err := rawjson.Scaled(text, 0)
	if err != nil {
		return nil, errNotTime
	}
	t, unit, err := c.counting.read(n, c.days)
	if err != nil {
		return nil, err
	}
	out, err := c.append(dst, t)
	if err == nil && !c.counting.fix(unit) {
		return c.parse(dst, text)
	}
	return out, err
}

func (c *Clock) append(dst []byte, t time.Time) ([]byte, error) {
	seconds, nanos, tick := t.Unix(), int64(t.Nanosecond()), int64(time.Second)/c.perSecond
	switch {
	case seconds < c.first || seconds > c.last:
		return nil, fmt.Errorf("is outside the type's range of %s to %s",
			time.Unix(c.first, 0).UTC().Format(time.DateOnly), time.Unix(c.last, 0).UTC().Format(time.DateOnly))
	case nanos%tick != 0 || c.days && seconds%secondsPerDay != 0:
		return nil, errFraction
	case c.days:
		return appendInt(dst, seconds/secondsPerDay, c.width), nil
	}
	return appendInt(dst, seconds*c.perSecond+nanos/tick, c.width), nil
}

// A time with no zone is UTC, as Debezium encodes it.
var layouts = []string{
	"2006-01-02T15:04:05", time.DateTime, "2006-01-02 15:04:05Z07:00", "2006-01-02 15:04:05Z07",
	time.DateOnly, "2006-01-02Z", "2006-01-02T15:04Z07:00",
}

func instant(text []byte) (time.Time, error) {
	var t time.Time
	if pastNanoseconds(text) {
		return t, errFraction
	}
	if t.UnmarshalText(text) == nil {
		return t, nil
	}
	for _, layout := range layouts {
		if t, err := time.Parse(layout, string(text)); err == nil {
			return t, nil
		}
	}
	return t, errNotTime
}

// pastNanoseconds reports whether a time has digits that package time would drop.
func pastNanoseconds(text []byte) bool {
	for i := len(time.DateTime) + 1; i < len(text) && text[i]-'0' <= 9 && text[len(time.DateTime)] == '.'; i++ {
		if i > len(time.DateTime)+9 && text[i] != '0' {
			return true
		}
	}
	return false
}

// Ticks returns a row's value in a column of this clock's type.
func (c *Clock) Ticks(column Column, row int) int64 {
	raw := column.(*fixed).data[row*c.width:]
	switch {
	case c.width == 2:
		return int64(binary.LittleEndian.Uint16(raw))
	case c.width == 8:
		return int64(binary.LittleEndian.Uint64(raw))
	case c.days:
		return int64(int32(binary.LittleEndian.Uint32(raw)))
	}
	return int64(binary.LittleEndian.Uint32(raw))
}

// CompareDetail orders clocks from those that count days to those with the shortest tick.
func (c *Clock) CompareDetail(other *Clock) int { return cmp.Compare(c.perDay(), other.perDay()) }

func (c *Clock) perDay() int64 {
	if c.days {
		return 1
	}
	return c.perSecond * secondsPerDay
}

// Day returns the number of the UTC day, give or take one before 1970.
func (c *Clock) Day(ticks int64) int64 { return ticks / c.perDay() }

// Literal returns a value as an SQL expression that does not depend on any time zone.
func (c *Clock) Literal(ticks int64) string {
	switch {
	case c.days:
		return time.Unix(ticks*secondsPerDay, 0).UTC().Format("'2006-01-02'")
	case c.width == 4:
		return strconv.FormatInt(ticks, 10)
	}
	t := time.Unix(ticks/c.perSecond, ticks%c.perSecond*(int64(time.Second)/c.perSecond)).UTC()
	return fmt.Sprintf("toDateTime64('%s', %d, 'UTC')", t.Format("2006-01-02 15:04:05.999999999"), c.precision)
}
