package columnar

import (
	"hash/maphash"
	"strings"
)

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
		for row := range digests {
			mix(row, maphash.Bytes(seed, c.entries.value(int(c.rows[row]))))
		}
	}
}
