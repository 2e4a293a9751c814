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

// stringEnd returns the end of the string that starts at i. It may return 0 if that has an escape or is not valid.
func stringEnd(b []byte, i int) int {
	i = plainUntil(b, i+1)
	if i < len(b) && b[i] == '"' {
		return i + 1
	}
	// 1C's comment is JSON in a string, with an escaped quote in every few bytes.
	for carry := uint64(0); i+8 <= len(b); i += 8 {
		w := binary.LittleEndian.Uint64(b[i : i+8])
		quotes, backslashes := zeros(w^'"'*ones), zeros(w^'\\'*ones)
		escaped := backslashes<<8 | carry
		if stops := quotes ^ escaped | zeros(w&(0xe0*ones)); stops != 0 {
			if first := stops & -stops; first&quotes != 0 {
				return i + bits.TrailingZeros64(first)>>3 + 1
			}
			return 0
		}
		carry = backslashes >> 56
	}
	return 0
}

// zeros flags exactly the bytes that are zero.
func zeros(w uint64) uint64 { return ^(w&^highs + (highs - ones) | w) & highs }

// integerEnd returns the end of the digits that start at i, or 0 unless they end a member.
func integerEnd(b []byte, i int) int {
	i = digitsUntil(b, i)
	if i < len(b) && (b[i] == ',' || b[i] == '}') {
		return i
	}
	return 0
}
