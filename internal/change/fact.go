package change

import "time"

// Unit is what a value of an event stands for, which JSON does not show.
type Unit string

// The units. The first four count from 1970.
const (
	Days         Unit = "days"
	Milliseconds Unit = "milliseconds"
	Microseconds Unit = "microseconds"
	Nanoseconds  Unit = "nanoseconds"
	// Span is a time of day, a duration or a year.
	Span Unit = "a time of day, a duration or a year"
	// Bytes are in base64.
	Bytes Unit = "binary data"
)

// Time returns the moment that is n units from 1970. It reports false for a unit that gives none.
func (u Unit) Time(n int64) (time.Time, bool) {
	const secondsPerDay, mostDays = 24 * 60 * 60, 1 << 40
	switch u {
	case Days:
		return time.Unix(max(-mostDays, min(n, mostDays))*secondsPerDay, 0).UTC(), true
	case Milliseconds:
		return time.UnixMilli(n).UTC(), true
	case Microseconds:
		return time.UnixMicro(n).UTC(), true
	case Nanoseconds:
		return time.Unix(0, n).UTC(), true
	}
	return time.Time{}, false
}

// Fact is what the schema or the configuration says of one value of an event.
type Fact struct {
	Column string
	// Value is its JSON.
	Value []byte
	Unit  Unit
}

// Facts go by value, so that they follow a column that a step renames, and not one that it converts.
type Facts []Fact

// Of returns the unit of a value in a column, or "". named says that the event had it in that column.
func (all Facts) Of(column string, value []byte) (unit Unit, named bool) {
	for _, f := range all {
		if string(f.Value) != string(value) {
			continue
		}
		if f.Column == column {
			return f.Unit, true
		}
		unit = f.Unit
	}
	return unit, false
}
