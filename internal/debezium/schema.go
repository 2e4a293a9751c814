package debezium

import (
	"bytes"
	"encoding/json"
	"fmt"
	"strconv"
	"strings"

	"github.com/apdex-stream/apdex-stream/internal/rawjson"
)

// scales maps the lower-case name of each base64 decimal column to its scale.
type scales map[string]int

func newScales(columns map[string]int) scales {
	s := scales{}
	for name, scale := range columns {
		s[strings.ToLower(name)] = scale
	}
	return s
}

// decode rewrites the row's base64 decimals as decimal strings, which need no schema to be read.
func (s scales) decode(row []byte) ([]byte, error) {
	if len(s) == 0 || row == nil {
		return row, nil
	}
	out := append(make([]byte, 0, len(row)+8*len(s)), '{')
	var (
		fields rawjson.Fields
		name   [64]byte
		digits [48]byte
	)
	for fields.Reset(row); fields.Next(); {
		value := fields.Value()
		scale, ok := s[string(appendLower(name[:0], fields.Key()))]
		if !ok || value.Kind() == rawjson.Null || value.Kind() == rawjson.Number {
			out = appendMember(out, fields.Key(), value)
			continue
		}
		text, err := AppendDecimal(append(digits[:0], '"'), value, scale)
		if err != nil {
			return nil, fmt.Errorf("column %s: %w", fields.Key(), err)
		}
		out = appendMember(out, fields.Key(), append(text, '"'))
	}
	return append(out, '}'), nil
}

func appendLower(dst, name []byte) []byte {
	for _, c := range name {
		if c >= 0x80 {
			return bytes.ToLower(name)
		}
		if 'A' <= c && c <= 'Z' {
			c += 'a' - 'A'
		}
		dst = append(dst, c)
	}
	return dst
}

// schemaCache remembers the last few schema blocks. One is several times the size of its event
// and the same for a whole topic, so it is compared and not scanned.
type schemaCache struct {
	known [8]struct {
		block  rawjson.Value
		scales scales
	}
	next int
}

// read consumes the value of a `schema` member. It reports false when that is no Connect schema.
func (c *schemaCache) read(fields *rawjson.Fields) (scales, bool) {
	for i := range c.known {
		if fields.SkipKnown(c.known[i].block) {
			return c.known[i].scales, true
		}
	}
	block := fields.ReadValue()
	var schema connectSchema
	if block.Kind() != rawjson.Object || json.Unmarshal(block, &schema) != nil {
		return nil, false
	}
	found := schema.decimals()
	if len(block) <= 1<<20 {
		c.known[c.next].block, c.known[c.next].scales = bytes.Clone(block), found
		c.next = (c.next + 1) % len(c.known)
	}
	return found, true
}

type connectSchema struct {
	Field      string          `json:"field"`
	Name       string          `json:"name"`
	Fields     []connectSchema `json:"fields"`
	Parameters struct {
		Scale json.Number `json:"scale"`
	} `json:"parameters"`
}

// decimals finds the decimal columns of an envelope's images, or of a flattened row.
func (s *connectSchema) decimals() scales {
	found := scales{}
	for _, field := range s.Fields {
		switch {
		case field.Name == "org.apache.kafka.connect.data.Decimal":
			if scale, err := strconv.Atoi(field.Parameters.Scale.String()); err == nil {
				found[strings.ToLower(field.Field)] = scale
			}
		case field.Name == "io.debezium.data.VariableScaleDecimal":
			found[strings.ToLower(field.Field)] = 0 // each value carries its own
		case (field.Field == "before" || field.Field == "after") && len(field.Fields) > 0:
			return field.decimals()
		}
	}
	return found
}
