package columnar

import (
	"encoding/binary"
	"hash/maphash"
	"slices"
	"strings"

	"github.com/apdex-stream/apdex-stream/internal/rawjson"
)

// parser appends the bytes of a value, given as a string's content or a literal.
type parser func(dst, text []byte) ([]byte, error)

// fixed holds values that are all as wide as zero.
type fixed struct {
	zero      []byte
	parse     parser
	data, buf []byte
}

func fixedType(declared string, zero []byte, parse parser) Type {
	return Type{Wire: declared, New: func(rows int) Column {
		// A parser may write eight bytes before it cuts them to the width.
		return &fixed{zero: zero, parse: parse, data: make([]byte, 0, rows*len(zero)+8)}
	}}
}

func (c *fixed) Append(v rawjson.Value) error {
	if v.Kind() == rawjson.Null {
		return errNull
	}
	data, err := c.parse(c.data, v.Text(&c.buf))
	if err == nil {
		c.data = data
	}
	return err
}

// AppendInt adds an integer, or a time's ticks, to a column that is known to hold it.
func AppendInt(column Column, n int64) {
	c := column.(*fixed)
	c.data = appendInt(c.data, n, len(c.zero))
}

func (c *fixed) AppendZero()       { c.data = append(c.data, c.zero...) }
func (c *fixed) Truncate(rows int) { c.data = c.data[:rows*len(c.zero)] }
func (c *fixed) Bytes() int        { return cap(c.data) }

func (*fixed) encode(dst []byte, parts []Column) []byte {
	return concat(dst, each(parts, func(c *fixed) []byte { return c.data }))
}

// text is a String column. A value that is not a JSON string is kept as it is written.
type text struct {
	data, buf []byte
	ends      []int
}

func (c *text) Append(v rawjson.Value) error {
	if v.Kind() == rawjson.Null {
		return errNull
	}
	AppendString(c, v.Text(&c.buf))
	return nil
}

// AppendString adds text that is not JSON to a String column.
func AppendString[T ~string | ~[]byte](column Column, s T) {
	c := column.(*text)
	if c.data == nil { // The first value is the best guess at the others.
		c.data = make([]byte, 0, cap(c.ends)*(1+min(len(s), 127)))
	}
	c.data = append(binary.AppendUvarint(c.data, uint64(len(s))), s...)
	c.ends = append(c.ends, len(c.data))
}

func (c *text) value(row int) []byte {
	framed := c.data[lastOf(c.ends[:row]):c.ends[row]]
	_, n := binary.Uvarint(framed)
	return framed[n:]
}

func (c *text) Truncate(rows int) {
	c.ends = c.ends[:rows]
	c.data = c.data[:lastOf(c.ends)]
}

func (c *text) AppendZero() { AppendString(c, "") }
func (c *text) Bytes() int  { return cap(c.data) + 8*cap(c.ends) }

func (*text) encode(dst []byte, parts []Column) []byte {
	return concat(dst, each(parts, func(c *text) []byte { return c.data }))
}

func lastOf(ends []int) int {
	if len(ends) == 0 {
		return 0
	}
	return ends[len(ends)-1]
}

// each returns something of every part, all of which are a C.
func each[C Column, T any](parts []Column, of func(C) T) []T {
	all := make([]T, len(parts))
	for i, part := range parts {
		all[i] = of(part.(C))
	}
	return all
}

func concat(dst []byte, pieces [][]byte) []byte {
	size := 0
	for _, piece := range pieces {
		size += len(piece)
	}
	dst = slices.Grow(dst, size)
	for _, piece := range pieces {
		dst = append(dst, piece...)
	}
	return dst
}

var seed = maphash.MakeSeed()

// Digest mixes each row's value into its digest. Values that the server takes for equal always mix
// alike, so it passes over floats and composite types, which can be equal in different bytes.
func (t Type) Digest(column Column, digests []uint64) {
	mix := func(row int, hash uint64) { digests[row] = digests[row]*0x9E3779B97F4A7C15 + hash }
	switch c := column.(type) {
	case *fixed:
		if strings.HasPrefix(t.Wire, "Float") {
			return
		}
		for row := range digests {
			mix(row, maphash.Bytes(seed, c.data[row*len(c.zero):][:len(c.zero)]))
		}
	case *text:
		for row := range digests {
			mix(row, maphash.Bytes(seed, c.value(row)))
		}
	case *dictionary:
		hashes := make([]uint64, len(c.written))
		for i := range hashes {
			hashes[i] = maphash.Bytes(seed, c.entries.value(i))
		}
		for row := range digests {
			mix(row, hashes[c.rows[row]])
		}
	}
}
