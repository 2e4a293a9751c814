package onec

import (
	"errors"
	"fmt"

	"github.com/apdex-stream/apdex-stream/internal/rawjson"
	"github.com/apdex-stream/apdex-stream/internal/source/debezium"
)

// isBase64 reports whether a decimal is in Debezium's `precise` form. Base64 that also reads as a
// number starts with a digit, and so stands for a negative value: the answer is certain for a
// column that is never negative, such as the start time.
func isBase64(value rawjson.Value) bool {
	switch value.Kind() {
	case rawjson.Object:
		return true
	case rawjson.String:
		_, err := rawjson.Scaled(value[1:len(value)-1], 0)
		return errors.Is(err, rawjson.ErrNotNumber)
	default:
		return false
	}
}

// parseNumber returns a decimal of a column with the given scale as a count of 10^-unit.
func parseNumber(value rawjson.Value, base64 bool, scale, unit int) (int64, error) {
	var buf [48]byte
	text := []byte(value)
	switch {
	case base64 && value.Kind() != rawjson.Number:
		var err error
		if text, err = debezium.AppendDecimal(buf[:0], value, scale); err != nil {
			return 0, errors.New("is not a decimal number, as text or base64")
		}
	case value.Kind() == rawjson.String:
		text = value[1 : len(value)-1]
	}
	n, err := rawjson.Scaled(text, unit)
	if errors.Is(err, rawjson.ErrInexact) {
		return 0, fmt.Errorf("has more than %d decimal places", unit)
	}
	return n, err
}
