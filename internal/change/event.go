package change

import "time"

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
}

// String keeps the raw event, which may hold what an operator masks, out of printed metadata.
func (e *Event) String() string { return string(e.Op) }

// MarshalText does the same for metadata encoded as JSON.
func (e *Event) MarshalText() ([]byte, error) { return []byte{e.Op}, nil }
