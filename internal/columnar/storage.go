package columnar

import (
	"encoding/binary"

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

func (c *fixed) AppendZero()              { c.data = append(c.data, c.zero...) }
func (c *fixed) Truncate(rows int)        { c.data = c.data[:rows*len(c.zero)] }
func (c *fixed) encode(dst []byte) []byte { return append(dst, c.data...) }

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
	c.data = append(binary.AppendUvarint(c.data, uint64(len(s))), s...)
	c.ends = append(c.ends, len(c.data))
}

func (c *text) Truncate(rows int) {
	c.ends = c.ends[:rows]
	c.data = c.data[:lastOf(c.ends)]
}

func (c *text) AppendZero()              { AppendString(c, "") }
func (c *text) encode(dst []byte) []byte { return append(dst, c.data...) }

func lastOf(ends []int) int {
	if len(ends) == 0 {
		return 0
	}
	return ends[len(ends)-1]
}

// dictionary is a LowCardinality(String) column. It looks values up as they are written, so a
// repeated one is never unescaped again; two spellings of one text are two entries, which is allowed.
type dictionary struct {
	index   map[string]uint32
	entries text
	rows    []byte
}

func (c *dictionary) Append(v rawjson.Value) error {
	at, ok := c.index[string(v)]
	if !ok {
		if err := c.entries.Append(v); err != nil {
			return err
		}
		at = uint32(len(c.index))
		c.index[string(v)] = at
	}
	c.rows = binary.LittleEndian.AppendUint32(c.rows, at)
	return nil
}

var emptyString = rawjson.Value(`""`)

func (c *dictionary) AppendZero()       { _ = c.Append(emptyString) }
func (c *dictionary) Truncate(rows int) { c.rows = c.rows[:rows*4] }

func (c *dictionary) encode(dst []byte) []byte {
	const formatVersion, ownDictionary, uint32Indexes = 1, 1<<9 | 1<<10, 2
	for _, n := range []int{formatVersion, ownDictionary | uint32Indexes, len(c.index)} {
		dst = binary.LittleEndian.AppendUint64(dst, uint64(n))
	}
	dst = binary.LittleEndian.AppendUint64(c.entries.encode(dst), uint64(len(c.rows)/4))
	return append(dst, c.rows...)
}
