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
	errNotTime   = errors.New("is not a time such as 2026-01-31T09:30:00Z")
	errFraction  = errors.New("is more precise than the type")
	errAmbiguous = errors.New("could be a count of more than one unit of time; send it as text " +
		"(Debezium: time.precision.mode=isostring), or convert it in a mutation")
)

// Clock is the unit and the range of a date or time type. A value is a count of ticks since 1970.
type Clock struct {
	width     int
	days      bool
	precision int
	perSecond int64
	// first and last are in seconds.
	first, last int64
}

func newClock(name string, args []string) *Clock {
	const year1900, year2300 = -2208988800, 10413792000
	c := &Clock{width: 4, perSecond: 1, first: year1900, last: year2300 - 1}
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
	t, err := c.instant(text)
	if err != nil {
		return nil, err
	}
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

func (c *Clock) instant(text []byte) (time.Time, error) {
	var t time.Time
	if len(text) < len(time.DateOnly) || text[4] != '-' {
		n, err := rawjson.Scaled(text, 0)
		if err != nil {
			return t, errNotTime
		}
		return c.counted(n)
	}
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

// counted reads an integer time, whose unit the event does not name. Each unit is taken over a
// window of magnitudes. The windows of the finer units begin above the year 9999 in the next
// coarser one, since databases use that year for "never".
func (c *Clock) counted(n int64) (time.Time, error) {
	const year1973, year2300, year10000 = 100_000_000, 10_413_792_000, 253_402_300_800
	size := max(n, -n)
	switch {
	case n == math.MinInt64:
	case n == 0 || c.days && size < year10000/secondsPerDay:
		return time.Unix(n*secondsPerDay, 0), nil
	case n >= year1973 && n < year2300:
		return time.Unix(n, 0), nil
	case size >= year1973*1e3 && size < year2300*1e3:
		return time.UnixMilli(n), nil
	case size >= year10000*1e3 && size < year2300*1e6:
		return time.UnixMicro(n), nil
	case size >= year10000*1e6:
		return time.Unix(0, n), nil
	}
	return time.Time{}, errAmbiguous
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
