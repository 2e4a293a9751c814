package debezium

import (
	"bytes"
	"encoding/json"
	"fmt"

	"github.com/apdex-stream/apdex-stream/internal/change"
	"github.com/apdex-stream/apdex-stream/internal/rawjson"
)

// shape is what is known of a value beyond its JSON. A unit or a scale also holds for an array's items.
type shape struct {
	decimal bool
	scale   int
	unit    change.Unit

	// each is that of an array's items or a map's values, and members those of a row or a struct.
	each    *shape
	members map[string]*shape
	// anyCase says that the members' names are in lower case, and match in any.
	anyCase bool
	// holdsDecimals is set when one is somewhere inside.
	holdsDecimals bool
}

func (s shape) finish() *shape {
	s.holdsDecimals = s.each.rewrites()
	for _, member := range s.members {
		s.holdsDecimals = s.holdsDecimals || member.rewrites()
	}
	return &s
}

func (s *shape) rewrites() bool { return s != nil && (s.decimal || s.holdsDecimals) }

// apply rewrites a row's base64 decimals as decimal strings, which need no schema to be read. Other
// values stay as they are, since a step or a column may want the number itself, and become facts.
func (s *shape) apply(row []byte, facts *change.Facts) ([]byte, error) {
	if row == nil {
		return row, nil
	}
	w := walk{facts: facts}
	w.writes = s.rewrites()
	if w.writes {
		w.out = make([]byte, 0, len(row)+8*len(s.members))
	}
	if err := w.object(s, "", row); err != nil || w.writes {
		return w.out, err
	}
	return row, nil
}

type walk struct {
	writes bool
	out    []byte
	facts  *change.Facts
}

func (w *walk) write(text ...byte) {
	if w.writes {
		w.out = append(w.out, text...)
	}
}

// value takes a value of a column, or a part of one.
func (w *walk) value(s *shape, column string, v rawjson.Value) error {
	switch kind := v.Kind(); {
	case s == nil, kind == rawjson.Null, kind == rawjson.Bool, change.Unavailable(v):
	case kind == rawjson.Array:
		return w.array(s, column, v)
	case s.decimal && kind != rawjson.Number:
		text, err := AppendDecimal(append(w.out, '"'), v, s.scale)
		if err != nil {
			return fmt.Errorf("column %s: %w", column, err)
		}
		w.out = append(text, '"')
		return nil
	case kind == rawjson.Object:
		return w.object(s, column, v)
	case s.unit != "":
		*w.facts = append(*w.facts, change.Fact{Column: column, Value: v, Unit: s.unit})
	}
	w.write(v...)
	return nil
}

func (w *walk) array(s *shape, column string, v rawjson.Value) error {
	var items []json.RawMessage
	if err := json.Unmarshal(v, &items); err != nil {
		return err
	}
	if s.each != nil {
		s = s.each
	}
	w.write('[')
	for i, item := range items {
		if i > 0 {
			w.write(',')
		}
		if err := w.value(s, column, rawjson.Value(item)); err != nil {
			return err
		}
	}
	w.write(']')
	return nil
}

// object takes the row itself when column is empty.
func (w *walk) object(s *shape, column string, v rawjson.Value) error {
	var (
		fields rawjson.Fields
		lower  [64]byte
	)
	w.write('{')
	fields.Reset(v)
	for first := true; fields.Next(); first = false {
		if !first {
			w.write(',')
		}
		if w.writes {
			w.out = append(rawjson.AppendString(w.out, fields.Key()), ':')
		}
		name, within := fields.Key(), column
		if s.anyCase {
			name = appendLower(lower[:0], name)
		}
		member := s.members[string(name)]
		if member == nil {
			member = s.each
		} else if column == "" {
			within = string(fields.Key())
		}
		if err := w.value(member, within, fields.Value()); err != nil {
			return err
		}
	}
	w.write('}')
	return nil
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

// Lacking returns the columns for which an event's new image has only the placeholder.
func Lacking(message []byte) (columns []string) {
	if !change.MayLack(message) {
		return nil
	}
	event, err := NewDecoder(Options{UpdatesWithoutBefore: true}).Decode(message)
	if err != nil || event.After == nil {
		return nil
	}
	var fields rawjson.Fields
	for fields.Reset(event.After); fields.Next(); {
		if change.Unavailable(fields.Value()) {
			columns = append(columns, string(fields.Key()))
		}
	}
	return columns
}

// fillUnavailable replaces placeholders in one image of an update with the other image's values.
// The source leaves a value out only when the update did not change it.
func fillUnavailable(image, other []byte) []byte {
	if !change.MayLack(image) {
		return image
	}
	known := map[string]rawjson.Value{}
	var fields rawjson.Fields
	for fields.Reset(other); fields.Next(); {
		if fields.Value().Kind() != rawjson.Null {
			known[string(fields.Key())] = fields.Value()
		}
	}
	out := append(make([]byte, 0, len(image)+len(other)), '{')
	for fields.Reset(image); fields.Next(); {
		value := fields.Value()
		if same, ok := known[string(fields.Key())]; ok && change.Unavailable(value) {
			value = same
		}
		out = appendMember(out, fields.Key(), value)
	}
	return append(out, '}')
}
