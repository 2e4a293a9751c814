package columnar

import (
	"cmp"
	"encoding/binary"
	"encoding/json"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/apdex-stream/apdex-stream/internal/rawjson"
)

var namedElement = regexp.MustCompile("(?s)^(\\w+|`(?:[^`\\\\]|\\\\.)*`) (.+)$")

func compositeType(name string, args []string, counting *Counting) (Type, error) {
	var (
		types       []Type
		names, wire []string
		times       *Counting
	)
	for _, arg := range args {
		label := ""
		if m := namedElement.FindStringSubmatch(arg); m != nil {
			names, label, arg = append(names, Unquote(m[1])), m[1]+" ", m[2]
		}
		t, err := parseType(arg, counting)
		if err != nil {
			return Type{}, err
		}
		times = cmp.Or(times, t.Counting)
		types, wire = append(types, t), append(wire, label+t.Wire)
	}
	return Type{Wire: name + "(" + strings.Join(wire, ", ") + ")", Counting: times, New: func(rows int) Column {
		inner := tuple{names: names}
		for _, t := range types {
			inner.elements = append(inner.elements, t.New(rows))
		}
		switch name {
		case "Nullable":
			return &nullable{values: inner.elements[0]}
		case "Tuple":
			return &inner
		}
		return &list{items: inner, isMap: name == "Map"}
	}}, nil
}

type nullable struct {
	nulls  []byte
	values Column
}

func (c *nullable) Append(v rawjson.Value) error {
	if v.Kind() == rawjson.Null {
		c.AppendZero()
		return nil
	}
	c.nulls = append(c.nulls, 0)
	return c.values.Append(v)
}

func (c *nullable) AppendZero() {
	c.nulls = append(c.nulls, 1)
	c.values.AppendZero()
}

func (c *nullable) Truncate(rows int) {
	c.nulls = c.nulls[:rows]
	c.values.Truncate(rows)
}

func (c *nullable) Bytes() int { return cap(c.nulls) + c.values.Bytes() }

func (c *nullable) encode(dst []byte, parts []Column) []byte {
	dst = concat(dst, each(parts, func(c *nullable) []byte { return c.nulls }))
	return c.values.encode(dst, each(parts, func(c *nullable) Column { return c.values }))
}

// list is an Array, or a Map, which is stored as an array of pairs.
type list struct {
	items tuple
	isMap bool
	ends  []int
}

func (c *list) Append(v rawjson.Value) error {
	split := elementsOf
	if c.isMap {
		split = pairsOf
	}
	values, err := split(v)
	if err != nil {
		return err
	}
	if err := c.items.appendAll(values); err != nil {
		return err
	}
	c.ends = append(c.ends, lastOf(c.ends)+len(values)/len(c.items.elements))
	return nil
}

func (c *list) AppendZero() { c.ends = append(c.ends, lastOf(c.ends)) }

func (c *list) Truncate(rows int) {
	c.ends = c.ends[:rows]
	c.items.Truncate(lastOf(c.ends))
}

func (c *list) Bytes() int { return 8*cap(c.ends) + c.items.Bytes() }

func (c *list) encode(dst []byte, parts []Column) []byte {
	before := 0
	for _, ends := range each(parts, func(c *list) []int { return c.ends }) {
		for _, end := range ends {
			dst = binary.LittleEndian.AppendUint64(dst, uint64(before+end))
		}
		before += lastOf(ends)
	}
	return c.items.encode(dst, each(parts, func(c *list) Column { return &c.items }))
}

type tuple struct {
	names    []string
	elements []Column
}

func (c *tuple) Append(v rawjson.Value) error {
	split := elementsOf
	if v.Kind() == rawjson.Object {
		split = c.membersOf
	}
	values, err := split(v)
	if err != nil {
		return err
	}
	if len(values) != len(c.elements) {
		return fmt.Errorf("does not have %d elements", len(c.elements))
	}
	return c.appendAll(values)
}

func (c *tuple) membersOf(v rawjson.Value) ([]rawjson.Value, error) {
	values := make([]rawjson.Value, len(c.elements))
	var f rawjson.Fields
	for f.Reset(v); f.Next(); {
		i := slices.Index(c.names, string(f.Key()))
		if i < 0 {
			return nil, fmt.Errorf("has the unknown member %q", f.Key())
		}
		values[i] = f.Value()
	}
	return slices.DeleteFunc(values, func(v rawjson.Value) bool { return v == nil }), f.Err()
}

// appendAll deals the values out to the elements in turn.
func (c *tuple) appendAll(values []rawjson.Value) error {
	for i, v := range values {
		if err := c.elements[i%len(c.elements)].Append(v); err != nil {
			return fmt.Errorf("holds %s, which %w", v.Excerpt(), err)
		}
	}
	return nil
}

func (c *tuple) AppendZero() {
	for _, e := range c.elements {
		e.AppendZero()
	}
}

func (c *tuple) Truncate(rows int) {
	for _, e := range c.elements {
		e.Truncate(rows)
	}
}

func (c *tuple) Bytes() (n int) {
	for _, e := range c.elements {
		n += e.Bytes()
	}
	return n
}

func (c *tuple) encode(dst []byte, parts []Column) []byte {
	for i, e := range c.elements {
		dst = e.encode(dst, each(parts, func(c *tuple) Column { return c.elements[i] }))
	}
	return dst
}

func elementsOf(v rawjson.Value) ([]rawjson.Value, error) {
	var raw []json.RawMessage
	if v.Kind() != rawjson.Array || json.Unmarshal(v, &raw) != nil {
		return nil, errors.New("is not an array")
	}
	values := make([]rawjson.Value, len(raw))
	for i, element := range raw {
		values[i] = rawjson.Value(element)
	}
	return values, nil
}

func pairsOf(v rawjson.Value) ([]rawjson.Value, error) {
	if v.Kind() != rawjson.Object {
		return nil, errors.New("is not an object")
	}
	var (
		values []rawjson.Value
		f      rawjson.Fields
	)
	for f.Reset(v); f.Next(); {
		values = append(values, rawjson.AppendString(nil, f.Key()), f.Value())
	}
	return values, f.Err()
}
