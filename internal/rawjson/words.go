package rawjson

import (
	"encoding/binary"
	"math/bits"
)

// These test eight bytes at a time. A borrow or a carry can flag a byte wrongly only above one that
// is flagged rightly, so the lowest is always a true match.
const ones, highs = 0x0101010101010101, 0x8080808080808080

// plainUntil returns the place of the next quote, backslash or control character, or the end.
func plainUntil(b []byte, i int) int {
	for ; i+8 <= len(b); i += 8 {
		w := binary.LittleEndian.Uint64(b[i : i+8])
		if found := ((w ^ '"'*ones - ones) | (w ^ '\\'*ones - ones) | (w - ' '*ones)) &^ w & highs; found != 0 {
			return i + bits.TrailingZeros64(found)>>3
		}
	}
	for i < len(b) && b[i] >= ' ' && b[i] != '"' && b[i] != '\\' {
		i++
	}
	return i
}

// digitsUntil returns the place of the next byte that is no digit, or the end.
func digitsUntil(b []byte, i int) int {
	for ; i+8 <= len(b); i += 8 {
		w := binary.LittleEndian.Uint64(b[i : i+8])
		if found := ((w - '0'*ones) | (w + (0x7f-'9')*ones)) & highs; found != 0 {
			return i + bits.TrailingZeros64(found)>>3
		}
	}
	for i < len(b) && b[i]-'0' <= 9 {
		i++
	}
	return i
}

// stringEnd returns the end of the string that starts at i, or 0 unless its only escapes are quotes.
func stringEnd(b []byte, i int) int {
	for i = plainUntil(b, i+1); i+1 < len(b) && b[i] == '\\' && b[i+1] == '"'; {
		i = plainUntil(b, i+2)
	}
	if i < len(b) && b[i] == '"' {
		return i + 1
	}
	return 0
}

// integerEnd returns the end of the digits that start at i, or 0 unless they end a member.
func integerEnd(b []byte, i int) int {
	i = digitsUntil(b, i)
	if i < len(b) && (b[i] == ',' || b[i] == '}') {
		return i
	}
	return 0
}
