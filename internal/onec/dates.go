package onec

import (
	"encoding/json"
	"errors"
	"fmt"
	"math/big"
	"time"

	"github.com/apdex-stream/apdex-stream/internal/rawjson"
)

// unixEpochMs is 1970-01-01 in 1C's milliseconds since the year 1.
const unixEpochMs = 62135596800000

// The times that ClickHouse's DateTime can hold. Its lowest value stands for 1C's empty date.
var (
	emptyDate = time.Unix(0, 0).UTC()
	dateLimit = time.Unix(1<<32, 0).UTC()
)

func storable(t time.Time) bool { return t.After(emptyDate) && t.Before(dateLimit) }

// parseStart reads milliseconds since the year 1. The year offset does not apply to them.
func parseStart(ms int64) (time.Time, error) {
	if ms == 0 {
		return emptyDate, nil
	}
	if t := time.UnixMilli(ms - unixEpochMs).UTC(); storable(t) {
		return t, nil
	}
	return time.Time{}, errors.New("is not a start time, which is 14 digits of milliseconds since the year 1, between 1970 and 2106")
}

var errNotDate = errors.New("is not a date, as text or as a count since 1970")

// parseDate reads a datetime2(0) in any time precision mode, and takes the year offset away.
func parseDate(value rawjson.Value, yearOffset int) (time.Time, error) {
	stored, err := parseTimestamp(value)
	if err != nil {
		return time.Time{}, err
	}
	if stored.Nanosecond() != 0 {
		if stored, err = unwrap(stored); err != nil {
			return time.Time{}, err
		}
	}
	// 400 years are a whole number of days, so an offset of 2000 is the same time for every date.
	const secondsIn400Years = 146097 * 24 * 3600
	if t := time.Unix(stored.Unix()-int64(yearOffset/400)*secondsIn400Years, 0).UTC(); storable(t) {
		return t, nil
	}

	year := stored.Year()
	switch {
	case stored.Equal(time.Date(year, 1, 1, 0, 0, 0, 0, time.UTC)) && (year == yearOffset+1 || year == 1753):
		return emptyDate, nil
	case stored.Equal(emptyDate):
		return time.Time{}, errors.New("is a filler that Debezium sends for a value it did not get: on PostgreSQL run ALTER TABLE ... REPLICA IDENTITY FULL")
	case yearOffset == 0 && year >= 3970 && year <= 4106:
		return time.Time{}, fmt.Errorf("is in the year %d: set year_offset to 2000", year)
	case yearOffset != 0 && storable(stored):
		return time.Time{}, fmt.Errorf("is in the year %d, with no offset added: set year_offset to 0", year)
	}
	return time.Time{}, fmt.Errorf("is in the year %d, outside the 1970 to 2106 that ClickHouse can store", year-yearOffset)
}

func parseTimestamp(value rawjson.Value) (time.Time, error) {
	switch value.Kind() {
	case rawjson.Number:
		return fromCount(value)
	case rawjson.String:
		text := value[1 : len(value)-1]
		var t time.Time
		if t.UnmarshalText(text) == nil {
			return t.UTC(), nil
		}
		for _, layout := range []string{"2006-01-02T15:04:05", time.DateTime, "2006-01-02T15:04Z07:00", "2006-01-02 15:04:05Z07:00"} {
			if t, err := time.Parse(layout, string(text)); err == nil {
				return t.UTC(), nil
			}
		}
	case rawjson.Object:
		var s struct{ Year, Month, Day, Hour, Minute, Second, Picoseconds int }
		if json.Unmarshal(value, &s) == nil && s.Month != 0 {
			return time.Date(s.Year, time.Month(s.Month), s.Day, s.Hour, s.Minute, s.Second, s.Picoseconds/1000, time.UTC), nil
		}
	}
	return time.Time{}, errNotDate
}

// fromCount finds the unit by size: the years 1979 to 9999 in one unit overlap no other's.
func fromCount(value rawjson.Value) (time.Time, error) {
	const mostMs = 253402300800000
	n, err := rawjson.Scaled(value, 0)
	switch {
	case errors.Is(err, rawjson.ErrRange):
		if seconds, err := rawjson.Scaled(value, -9); err == nil && max(seconds, -seconds) < mostMs/1000 {
			return time.Unix(seconds, 0).UTC(), nil
		}
		return time.Time{}, errNotDate
	case err != nil:
		return time.Time{}, errNotDate
	case n > 0 && n < mostMs/1000:
		return time.Time{}, errors.New("is too small for milliseconds since 1970: if it counts seconds, leave the connector's value as it is")
	case -mostMs < n && n < mostMs:
		return time.UnixMilli(n).UTC(), nil
	case -mostMs*1000 < n && n < mostMs*1000:
		return time.UnixMicro(n).UTC(), nil
	}
	return time.Unix(0, n).UTC(), nil
}

// unwrap recovers a date whose nanoseconds overflowed 64 bits, as the year 4026 does in Debezium
// before 3.6. 1C's dates are whole seconds, and only the true number of lost turns gives one.
func unwrap(t time.Time) (time.Time, error) {
	turn, second := new(big.Int).Lsh(big.NewInt(1), 64), big.NewInt(1e9)
	for turns := int64(-4); turns <= 4 && t.Year() > 1676 && t.Year() < 2263; turns++ {
		ns := new(big.Int).Mul(turn, big.NewInt(turns))
		seconds, rest := ns.DivMod(ns.Add(ns, big.NewInt(t.UnixNano())), second, new(big.Int))
		if rest.Sign() == 0 {
			return time.Unix(seconds.Int64(), 0).UTC(), nil
		}
	}
	return time.Time{}, errors.New("has a fraction of a second, which a 1C date never has")
}

// appendTime appends t as an RFC 3339 JSON string.
func appendTime(dst []byte, t time.Time) []byte {
	return append(t.AppendFormat(append(dst, '"'), time.RFC3339Nano), '"')
}
