package debezium

import (
	"bytes"
	"encoding/json"
	"strconv"
	"strings"

	"github.com/apdex-stream/apdex-stream/internal/change"
	"github.com/apdex-stream/apdex-stream/internal/rawjson"
)

// schemaCache remembers the last few schema blocks. One is several times the size of its event
// and the same for a whole topic, so it is compared and not scanned.
type schemaCache struct {
	// units are the configured ones, by lower-case column. A schema's own come first.
	units map[string]change.Unit
	known [8]struct {
		block rawjson.Value
		row   *shape
	}
	next int
}

// read consumes the value of a `schema` member. It reports false when that is no Connect schema.
func (c *schemaCache) read(fields *rawjson.Fields) (*shape, bool) {
	for i := range c.known {
		if fields.SkipKnown(c.known[i].block) {
			return c.known[i].row, true
		}
	}
	block := fields.ReadValue()
	var schema connectSchema
	if block.Kind() != rawjson.Object || json.Unmarshal(block, &schema) != nil {
		return nil, false
	}
	row := schema.row().shape(c.units)
	if len(block) <= 1<<20 {
		c.known[c.next].block, c.known[c.next].row = bytes.Clone(block), row
		c.next = (c.next + 1) % len(c.known)
	}
	return row, true
}

type connectSchema struct {
	Field      string          `json:"field"`
	Type       string          `json:"type"`
	Name       string          `json:"name"`
	Fields     []connectSchema `json:"fields"`
	Items      *connectSchema  `json:"items"`
	Values     *connectSchema  `json:"values"`
	Parameters struct {
		Scale json.Number `json:"scale"`
	} `json:"parameters"`
}

// row returns the schema of an envelope's images. A flattened event is its own row.
func (s *connectSchema) row() *connectSchema {
	for i, field := range s.Fields {
		if (field.Field == "before" || field.Field == "after") && len(field.Fields) > 0 {
			return &s.Fields[i]
		}
	}
	return s
}

var unitsByName = map[string]change.Unit{
	"io.debezium.time.Date": change.Days, "org.apache.kafka.connect.data.Date": change.Days,
	"io.debezium.time.Timestamp": change.Milliseconds, "org.apache.kafka.connect.data.Timestamp": change.Milliseconds,
	"io.debezium.time.MicroTimestamp": change.Microseconds, "io.debezium.time.NanoTimestamp": change.Nanoseconds,

	"io.debezium.time.Time": change.Span, "org.apache.kafka.connect.data.Time": change.Span,
	"io.debezium.time.MicroTime": change.Span, "io.debezium.time.NanoTime": change.Span, "io.debezium.time.Year": change.Span,
	"io.debezium.time.MicroDuration": change.Span, "io.debezium.time.NanoDuration": change.Span,
}

// shape returns nil when the schema says nothing that the JSON does not.
func (s *connectSchema) shape(configured map[string]change.Unit) *shape {
	switch {
	case s == nil:
		return nil
	case s.Name == "org.apache.kafka.connect.data.Decimal":
		scale, err := strconv.Atoi(s.Parameters.Scale.String())
		return &shape{decimal: err == nil, scale: scale}
	case s.Name == "io.debezium.data.VariableScaleDecimal":
		return &shape{decimal: true} // each value carries its scale
	case unitsByName[s.Name] != "":
		return &shape{unit: unitsByName[s.Name]}
	case s.Type == "bytes":
		return &shape{unit: change.Bytes}
	}
	found := shape{each: s.Items.shape(nil), members: map[string]*shape{}}
	if found.each == nil {
		found.each = s.Values.shape(nil)
	}
	for _, field := range s.Fields {
		if member := field.shape(nil); member != nil {
			found.members[field.Field] = member
		} else if unit := configured[strings.ToLower(field.Field)]; unit != "" {
			found.members[field.Field] = &shape{unit: unit}
		}
	}
	if found.each == nil && len(found.members) == 0 {
		return nil
	}
	return found.finish()
}

// configuredShape returns that of a row with no schema, or nil.
func configuredShape(scales map[string]int, units map[string]change.Unit) *shape {
	row := shape{members: map[string]*shape{}, anyCase: true}
	for name, unit := range units {
		row.members[name] = &shape{unit: unit}
	}
	for name, scale := range scales {
		row.members[strings.ToLower(name)] = &shape{decimal: true, scale: scale}
	}
	if len(row.members) == 0 {
		return nil
	}
	return row.finish()
}
