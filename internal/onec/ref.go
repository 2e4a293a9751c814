// Package onec reads the values of 1C's tables, as change events carry them, and maps the rows of
// its measurement register and catalogs to the rows of the ClickHouse tables.
package onec

import (
	"bytes"
	"encoding/base64"
	"encoding/hex"
	"errors"

	"github.com/google/uuid"
)

// Ref is a 1C reference in the byte order of the database.
type Ref [16]byte

// UUID returns the identifier that 1C shows for r.
func (r Ref) UUID() (id uuid.UUID) {
	copy(id[0:], r[12:16])
	copy(id[4:], r[10:12])
	copy(id[6:], r[8:10])
	copy(id[8:], r[0:8])
	return id
}

var errNotRef = errors.New("is not a 1C reference, which is 16 bytes as base64 or hex")

// parseRef tells Debezium's binary modes apart by length, and its two alphabets by their symbols.
func parseRef(text []byte) (Ref, error) {
	var (
		raw [18]byte
		n   int
		err error
	)
	switch {
	case len(text) == 32, len(text) == 34 && text[0] == '0' && text[1] == 'x':
		n, err = hex.Decode(raw[:], text[len(text)-32:])
	case len(text) == 22, len(text) == 24 && string(text[22:]) == "==":
		if n, err = base64.RawStdEncoding.Decode(raw[:], text[:22]); err != nil {
			n, err = base64.RawURLEncoding.Decode(raw[:], text[:22])
		}
	}
	if err != nil || n != len(Ref{}) {
		return Ref{}, errNotRef
	}
	return Ref(raw[:16]), nil
}

// appendUUID appends the identifier as a JSON string.
func appendUUID(dst []byte, id uuid.UUID) []byte {
	dst = hex.AppendEncode(append(dst, '"'), id[:4])
	for _, group := range [...][]byte{id[4:6], id[6:8], id[8:10], id[10:]} {
		dst = hex.AppendEncode(append(dst, '-'), group)
	}
	return append(dst, '"')
}

// parseBool reads binary(1) in any binary mode, or PostgreSQL's boolean.
func parseBool(text []byte) (bool, error) {
	switch string(bytes.TrimSuffix(text, []byte("=="))) {
	case "AA", "00", "0x00", "false", "0":
		return false, nil
	case "AQ", "01", "0x01", "true", "1":
		return true, nil
	}
	return false, errors.New("is not a 1C boolean, which is the byte 0 or 1")
}
