package change

import (
	"bytes"
	"encoding/base64"
	"encoding/hex"
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/apdex-stream/apdex-stream/internal/rawjson"
)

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

// The metadata keys that carry a row from the processors to the output.
const (
	MetaSign        = "sign"         // int64: 1 or -1
	MetaVersion     = "version"      // string: a Version
	MetaSourceTable = "source_table" // string: the table's name, with no schema
	MetaDomain      = "domain"       // string
	MetaTable       = "table"        // string: the ClickHouse table
	MetaEvent       = "event"        // *Event
)

// Event is the change event that a row came from. It is never modified once attached to a message.
type Event struct {
	// Raw is the event as the input gave it: what a dead letter keeps and a replay starts from.
	Raw []byte
	// Op is Debezium's operation: r, c, u or d.
	Op byte
	// Time is when the change happened by the source's clock, or zero when the event does not say.
	Time time.Time
	// Facts are those of both its images.
	Facts Facts
	// Place is the database and schema of an event that an input of ours made, or of a file that takes several. Else it is empty.
	Place string
}

// String keeps the raw event, which may hold what an operator masks, out of printed metadata.
func (e *Event) String() string { return string(e.Op) }

// MarshalText does the same for metadata encoded as JSON.
func (e *Event) MarshalText() ([]byte, error) { return []byte{e.Op}, nil }

// Placeholder is what Debezium sends in place of a large value that it did not get.
const Placeholder = "__debezium_unavailable_value"

// spellings are the placeholder as text, in each binary mode, as the UUID that is made from its name,
// and as the bytes that fill an array of integers.
var spellings = []string{
	Placeholder,
	base64.StdEncoding.EncodeToString([]byte(Placeholder)),
	hex.EncodeToString([]byte(Placeholder)),
	"b68a35a7-17ad-35b3-af2a-ae46edb4545a",
	strings.ReplaceAll(strings.Trim(fmt.Sprintf("%d", []byte(Placeholder)), "[]"), " ", ","),
}

// placeholders are the values that stand for it: alone, in an array, and in a map or its text.
var placeholders = func() map[string]bool {
	pair := fmt.Sprintf(`{"%s":"%[1]s"}`, Placeholder)
	all := map[string]bool{pair: true, string(rawjson.AppendString(nil, pair)): true, "[" + spellings[4] + "]": true}
	for _, text := range spellings[:4] {
		all[`"`+text+`"`], all[`["`+text+`"]`] = true, true
	}
	return all
}()

// Unavailable reports whether a value is the placeholder.
func Unavailable(value rawjson.Value) bool {
	const longest = 2000 // with a line for each number
	// Every value of every row comes here.
	if len(value) < len(Placeholder) || len(value) > longest {
		return false
	}
	if value.Kind() == rawjson.String {
		return strings.IndexByte("_X5b{", value[1]) >= 0 && (value[1] != '{' || len(value) > 4 && value[4] == '_') && placeholders[string(value)]
	}
	var compact bytes.Buffer
	return json.Compact(&compact, value) == nil && placeholders[compact.String()]
}

// MayLack is a quick test that all JSON with a placeholder passes.
func MayLack(text []byte) bool {
	return slices.ContainsFunc(spellings, func(s string) bool { return bytes.Contains(text, []byte(s)) }) ||
		bytes.Contains(text, []byte("95, 95, 100"))
}
