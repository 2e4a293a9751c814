// Package change holds the small values that identify and order a change.
package change

import (
	"bytes"
	"encoding/hex"
	"fmt"
)

// LSN is a SQL Server log sequence number. Its byte order is its log order.
type LSN [10]byte

// ParseLSN reads Debezium's 8:8:4 hex form, or the 20 digits that SQL Server shows.
func ParseLSN[T string | []byte](text T) (LSN, error) {
	var digits [20]byte
	switch {
	case len(text) == 22 && text[8] == ':' && text[17] == ':':
		copy(digits[:8], text[:8])
		copy(digits[8:16], text[9:17])
		copy(digits[16:], text[18:])
	case len(text) == 22 && text[0] == '0' && text[1] == 'x':
		copy(digits[:], text[2:])
	case len(text) == 20:
		copy(digits[:], text)
	}
	var lsn LSN
	if _, err := hex.Decode(lsn[:], digits[:]); err != nil {
		return LSN{}, fmt.Errorf("%q is not an LSN such as 0000002a:00000f30:0004", string(text))
	}
	return lsn, nil
}

// Compare returns -1, 0 or 1 as l is before, at or after other.
func (l LSN) Compare(other LSN) int { return bytes.Compare(l[:], other[:]) }

// IsZero reports whether l is the value that SQL Server returns for "unknown".
func (l LSN) IsZero() bool { return l == LSN{} }

// Next returns the LSN just after l, as sys.fn_cdc_increment_lsn does.
func (l LSN) Next() LSN {
	for i := len(l) - 1; i >= 0; i-- {
		if l[i]++; l[i] != 0 {
			break
		}
	}
	return l
}

// AppendText appends Debezium's 8:8:4 form. It never fails.
func (l LSN) AppendText(dst []byte) ([]byte, error) {
	dst = append(hex.AppendEncode(dst, l[:4]), ':')
	dst = append(hex.AppendEncode(dst, l[4:8]), ':')
	return hex.AppendEncode(dst, l[8:]), nil
}

// MarshalText returns Debezium's 8:8:4 form.
func (l LSN) MarshalText() ([]byte, error) { return l.AppendText(make([]byte, 0, 22)) }

// UnmarshalText accepts what ParseLSN does.
func (l *LSN) UnmarshalText(text []byte) (err error) {
	*l, err = ParseLSN(text)
	return err
}

func (l LSN) String() string {
	text, _ := l.MarshalText()
	return string(text)
}
