package columnar

import (
	"encoding/binary"
	"math"

	"github.com/apdex-stream/apdex-stream/internal/rawjson"
)

// dictionary is a LowCardinality(String) column. It looks values up as they are written, so a
// repeated one is never unescaped again.
type dictionary struct {
	index   map[string]uint32
	written []string // by entry
	entries text
	rows    []uint32
}

func (c *dictionary) Append(v rawjson.Value) error {
	// Most of these columns repeat the row before, which spares the hash.
	if n := len(c.rows); n > 0 && c.written[c.rows[n-1]] == string(v) {
		c.rows = append(c.rows, c.rows[n-1])
		return nil
	}
	at, ok := c.index[string(v)]
	if !ok {
		if err := c.entries.Append(v); err != nil {
			return err
		}
		at = uint32(len(c.index))
		c.written = append(c.written, string(v))
		c.index[c.written[at]] = at
	}
	c.rows = append(c.rows, at)
	return nil
}

var emptyString = rawjson.Value(`""`)

func (c *dictionary) AppendZero()       { _ = c.Append(emptyString) }
func (c *dictionary) Truncate(rows int) { c.rows = c.rows[:rows] }
func (c *dictionary) Bytes() int        { return 2*c.entries.Bytes() + 64*len(c.index) + 4*cap(c.rows) }

func (*dictionary) encode(dst []byte, parts []Column) []byte {
	var (
		joined text
		known  = map[string]uint32{}
		rows   int
	)
	renumbered := each(parts, func(c *dictionary) []uint32 {
		numbers := make([]uint32, len(c.entries.ends))
		for i := range numbers {
			value := c.entries.value(i)
			at, ok := known[string(value)]
			if !ok {
				at = uint32(len(known))
				known[string(value)] = at
				AppendString(&joined, value)
			}
			numbers[i] = at
		}
		rows += len(c.rows)
		return numbers
	})

	const formatVersion, ownDictionary, uint8Indexes, uint32Indexes = 1, 1<<9 | 1<<10, 0, 2
	indexes := uint8Indexes
	if len(known) > math.MaxUint8 {
		indexes = uint32Indexes
	}
	for _, n := range []int{formatVersion, ownDictionary | indexes, len(known)} {
		dst = binary.LittleEndian.AppendUint64(dst, uint64(n))
	}
	dst = binary.LittleEndian.AppendUint64(append(dst, joined.data...), uint64(rows))
	for i, part := range parts {
		for _, at := range part.(*dictionary).rows {
			if indexes == uint8Indexes {
				dst = append(dst, byte(renumbered[i][at]))
			} else {
				dst = binary.LittleEndian.AppendUint32(dst, renumbered[i][at])
			}
		}
	}
	return dst
}
