package workload

import (
	"cmp"
	"encoding/json"
	"fmt"
	"reflect"
	"slices"
	"strings"
	"time"

	"github.com/shopspring/decimal"

	"github.com/apdex-stream/apdex-stream/tests/standin"
)

// Event is a Kafka record from Debezium's SQL Server connector, with the JSON converter, no
// schemas, and decimal.handling.mode=string. The events are synthetic, written from its manual.
type Event struct {
	// Topic is orders.infobase.dbo.TABLE.
	Topic string
	// Value is nil in a tombstone.
	Key, Value []byte
}

// Topic returns the topic of a table.
func Topic(table string) string { return "orders.infobase." + table }

type envelope struct {
	Before map[string]any `json:"before"`
	After  map[string]any `json:"after"`
	Source origin         `json:"source"`
	Op     string         `json:"op"`
	Time   int64          `json:"ts_ms"`
}

type origin struct {
	Connector string `json:"connector"`
	Name      string `json:"name"`
	Time      int64  `json:"ts_ms"`
	Snapshot  string `json:"snapshot"`
	Database  string `json:"db"`
	Schema    string `json:"schema"`
	Table     string `json:"table"`
	ChangeLSN any    `json:"change_lsn"`
	CommitLSN string `json:"commit_lsn"`
	Serial    any    `json:"event_serial_no"`
}

func lsn(record uint64) string {
	return fmt.Sprintf("%08x:%08x:%04x", 0x2a+record>>12, record>>4&0xff, 1+record&0xf)
}

// events renders a transaction. A change of key is a delete and a create with one change_lsn.
func (w *Workload) events(changes []standin.Change) (events []Event) {
	for _, c := range changes {
		w.logRecord++
		emit := func(op string, serial int, before, after []any) {
			from := origin{Snapshot: "false", ChangeLSN: lsn(w.logRecord), CommitLSN: w.lastCommit, Serial: serial}
			event := w.event(op, from, standin.Change{Shape: c.Shape, Before: before, After: after})
			if events = append(events, event); op == "d" {
				events = append(events, Event{Topic: event.Topic, Key: event.Key})
			}
		}
		switch {
		case c.Before == nil:
			emit("c", 1, nil, c.After)
		case c.After == nil:
			emit("d", 1, c.Before, nil)
		case reflect.DeepEqual(c.Before[:c.Key], c.After[:c.Key]):
			emit("u", 2, c.Before, c.After)
		default:
			emit("d", 1, c.Before, nil)
			emit("c", 1, nil, c.After)
		}
	}
	w.logRecord++
	return events
}

// Snapshot sends the Sink what Debezium's snapshot of the register and the operations would.
func (w *Workload) Snapshot() {
	w.mu.Lock()
	defer w.mu.Unlock()
	var rows []standin.Change
	for _, o := range w.operations {
		rows = append(rows, standin.Change{Shape: operationShape, After: o.row()})
	}
	for _, m := range w.measurements {
		rows = append(rows, standin.Change{Shape: w.register(), After: m.Row()})
	}
	second := len(w.operations)
	marks := map[int]string{second: "first_in_data_collection", second - 1: "last_in_data_collection"}
	marks[0], marks[len(rows)-1] = "first", "last"
	var events []Event
	for i, row := range rows {
		events = append(events, w.event("r", origin{Snapshot: cmp.Or(marks[i], "true"), CommitLSN: w.lastCommit}, row))
	}
	w.options.Sink(events)
}

func (w *Workload) event(op string, from origin, c standin.Change) Event {
	from.Connector, from.Name, from.Database, from.Time = "sqlserver", "orders", "infobase", w.options.Now().UnixMilli()
	from.Schema, from.Table, _ = strings.Cut(c.Table, ".")
	// Nothing in these values can fail to encode.
	key, _ := json.Marshal(image(c.Columns, slices.Concat(c.After, c.Before)[:c.Key]))
	value, _ := json.Marshal(envelope{image(c.Columns, c.Before), image(c.Columns, c.After), from, op, from.Time})
	return Event{Topic: Topic(c.Table), Key: key, Value: value}
}

func image(columns []string, row []any) map[string]any {
	if row == nil {
		return nil
	}
	fields := map[string]any{}
	for i, v := range row {
		switch typed := v.(type) {
		case decimal.Decimal:
			v = typed.StringFixed(-typed.Exponent())
		case time.Time:
			v = typed.UnixMilli()
		}
		fields[columns[i]] = v
	}
	return fields
}
