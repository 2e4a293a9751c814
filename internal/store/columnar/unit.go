package columnar

import (
	"errors"
	"fmt"
	"math"
	"sync/atomic"
	"time"

	"github.com/apdex-stream/apdex-stream/internal/change"
)

const nameTheUnit = "name its unit in debezium_to_sign's time_units, keep the connector's schemas, or send it as text"

var errAmbiguous = errors.New("could be a count of more than one unit of time, and Debezium never sends seconds; " + nameTheUnit)

// Counting is the unit of the integers that a time column is given with none named. The first value that
// can be in only one unit fixes it. It is safe for concurrent use.
type Counting struct{ unit atomic.Pointer[change.Unit] }

// Unit returns the unit, or "" while none is fixed.
func (c *Counting) Unit() change.Unit {
	if unit := c.unit.Load(); unit != nil {
		return *unit
	}
	return ""
}

// Set gives the unit that was fixed earlier.
func (c *Counting) Set(unit change.Unit) { c.unit.Store(&unit) }

// Seconds from 1970 to these years.
const (
	year1973, year2001, year2038 = 100_000_000, 1_000_000_000, 1 << 31
	year2100, year2300           = 4_102_444_800, 10_413_792_000
	year10000                    = 253_402_300_800
)

// resembles returns the unit in which a count is a likely time, or "". The finer units begin above the
// year 9999 in the next coarser one, since databases use that year for "never".
func resembles(n int64, days bool, latest int64) change.Unit {
	switch size := max(n, -n); {
	case n == math.MinInt64:
	case days && size < year10000/secondsPerDay:
		return change.Days
	case size >= year1973*1e3 && size < latest*1e3:
		return change.Milliseconds
	case size >= year10000*1e3 && size < latest*1e6:
		return change.Microseconds
	case size >= year10000*1e6:
		return change.Nanoseconds
	}
	return ""
}

// read returns the time that a count stands for, and its unit, to be fixed if the column takes the time.
func (c *Counting) read(n int64, days bool) (time.Time, change.Unit, error) {
	if n == 0 {
		return time.Unix(0, 0), "", nil
	}
	unit := c.Unit()
	if unit == "" {
		unit = resembles(n, days, year2100)
	}
	other := resembles(n, days, year2300)
	if n >= year2001 && n < year2038 {
		other = "seconds"
	}
	switch {
	case unit == "":
		return time.Time{}, "", errAmbiguous
	case other != "" && other != unit:
		return time.Time{}, "", fmt.Errorf("looks like a count of %s, and the column's first was of %s; %s", other, unit, nameTheUnit)
	}
	t, _ := unit.Time(n)
	return t, unit, nil
}

// fix reports false if another unit was fixed meanwhile.
func (c *Counting) fix(unit change.Unit) bool {
	return unit == "" || c.Unit() == unit || c.unit.CompareAndSwap(nil, new(unit)) || c.Unit() == unit
}
