package onec

import (
	"cmp"
	"time"
)

// Kind says how a source column is read and what it becomes.
type Kind int

// The kinds of column.
const (
	Text      Kind = iota
	Integer        // a number with no fraction
	Decimal        // a number with Column.Scale places, kept as decimal text
	Boolean        // binary(1)
	Reference      // becomes the UUID that 1C shows
	Date           // loses the year offset
	Start          // milliseconds since the year 1
	Seconds        // seconds with Column.Scale places, become whole milliseconds
	Comment        // text, followed by the versions found in it
	User           // text, masked on request
)

// Column leads one source column to one ClickHouse column.
type Column struct {
	// Field is its place in the YAML, for error messages.
	Field string
	// Source is the source column. When it is empty, the column always gets Fallback.
	Source string
	Name   string
	Kind   Kind
	Scale  int
	// Key marks the columns that find a row. A cancel needs no others.
	Key bool
	// Fallback is the JSON value of a column that is not mapped.
	Fallback string
	// Unsigned refuses an Integer below zero.
	Unsigned bool
	// Nullable lets NULL through. Optional also lets the column be absent, as NULL.
	Nullable, Optional bool
}

// Table leads one source table to one ClickHouse table.
type Table struct {
	Source, Name string
	Columns      []Column
}

// RecordedAt is the column by which 1C's clean-up, and so keep_history, tells a measurement's age.
const RecordedAt = "recorded_at"

// RegisterKey is 1C's own key of a measurement, in the terms of the table measurements.
var RegisterKey = []string{"domain", "toDate(started_at)", "operation_id", "started_at", "session", "toStartOfHour(recorded_at)"}

// Mapping is everything needed to map the rows of one domain.
type Mapping struct {
	Domain string
	// YearOffset is 0 or 2000.
	YearOffset int
	Tables     []Table
	// KeepOlderThan, when above zero, drops the deletes of measurements older than that.
	KeepOlderThan time.Duration
	// MaskSecret, when set, is the key under which user names become pseudonyms.
	MaskSecret string
	// Base64Text says that text columns arrive as base64 of their UTF-8 bytes.
	Base64Text bool
}

// Measurements describes the register ЗамерыВремени, with each Source left for the caller.
func Measurements() Table {
	return Table{Name: "measurements", Columns: []Column{
		{Field: "operation", Name: "operation_id", Kind: Reference, Key: true},
		{Field: "started_at", Name: "started_at", Kind: Start, Key: true},
		{Field: "session", Name: "session", Kind: Integer, Key: true, Unsigned: true},
		{Field: "recorded_at", Name: RecordedAt, Kind: Date, Key: true},
		{Field: "duration", Name: "duration_ms", Kind: Seconds, Scale: 3, Key: true},
		{Field: "weight", Name: "weight", Kind: Integer, Fallback: "1", Unsigned: true},
		{Field: "user", Name: "user", Kind: User, Fallback: `""`},
		{Field: "failed", Name: "failed", Kind: Boolean, Fallback: "false"},
		{Field: "comment", Name: "comment", Kind: Comment, Fallback: `""`},
	}}
}

// Operations describes the catalog КлючевыеОперации.
func Operations() Table {
	return Table{Name: "operations", Columns: []Column{
		{Source: "_IDRRef", Field: "table", Name: "operation_id", Kind: Reference, Key: true},
		{Field: "name", Name: "name", Kind: Text},
		{Source: "_Description", Field: "table", Name: "title", Kind: Text},
		{Field: "target", Name: "target_ms", Kind: Seconds, Scale: 2},
		{Field: "priority", Name: "priority", Kind: Integer, Fallback: "0"},
		{Field: "per_unit", Name: "per_unit", Kind: Boolean, Fallback: "false"},
	}}
}

// Profiles describes the catalog ПрофилиКлючевыхОпераций.
func Profiles() Table {
	return Table{Name: "profiles", Columns: []Column{
		{Source: "_IDRRef", Field: "table", Name: "profile_id", Kind: Reference, Key: true},
		{Source: "_Description", Field: "table", Name: "name", Kind: Text},
	}}
}

// ProfileLines describes the tabular section of the profiles, whose catalog is the table owner.
func ProfileLines(owner string) Table {
	return Table{Name: "profile_operations", Columns: []Column{
		{Source: owner + "_IDRRef", Field: "table", Name: "profile_id", Kind: Reference, Key: true},
		{Field: "line", Name: "line", Kind: Integer, Key: true},
		{Field: "operation", Name: "operation_id", Kind: Reference, Key: true},
		{Field: "target", Name: "target_ms", Kind: Seconds, Scale: 1},
		{Field: "priority", Name: "priority", Kind: Integer, Fallback: "0"},
	}}
}

// Unnamed returns the register and the catalog for a source that has no tables. Each column is named after its field.
func Unnamed() (register, catalog Table) {
	name := func(t Table, source string) Table {
		t.Source = source
		for i, c := range t.Columns {
			t.Columns[i].Source = cmp.Or(c.Source, c.Field)
		}
		return t
	}
	return name(Measurements(), "measurement"), name(Operations(), "KeyOperation")
}
