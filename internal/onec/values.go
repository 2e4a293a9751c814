package onec

import (
	"bytes"
	"encoding/base64"
	"errors"
	"fmt"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/shopspring/decimal"

	"github.com/apdex-stream/apdex-stream/internal/change"
	"github.com/apdex-stream/apdex-stream/internal/rawjson"
	"github.com/apdex-stream/apdex-stream/internal/source/debezium"
)

// appendValue appends a value that is not NULL, as its column's kind says.
func (m *Mapper) appendValue(dst []byte, c *Column, value rawjson.Value, base64 bool) ([]byte, error) {
	switch c.Kind {
	case Reference:
		ref, err := parseRef(value.Text(&m.buf))
		return appendUUID(dst, ref.UUID()), err
	case Boolean:
		flag, err := parseBool(value.Text(&m.buf))
		return strconv.AppendBool(dst, flag), err
	case Integer:
		n, err := parseNumber(value, base64, 0, 0)
		if err == nil && n < 0 && c.Unsigned && !m.cancel {
			err = errNegative
		}
		return strconv.AppendInt(dst, n, 10), err
	case Seconds:
		ms, err := parseNumber(value, base64, c.Scale, 3)
		if err == nil && !m.cancel {
			err = plausibleLength(ms)
		}
		return strconv.AppendInt(dst, ms, 10), err
	case Decimal:
		return m.appendDecimal(dst, value, base64, c.Scale)
	case Start:
		ms, err := parseNumber(value, base64, 0, 0)
		if err != nil {
			return nil, err
		}
		t, err := parseStart(ms)
		m.startedAt = t
		return appendTime(dst, t), err
	case Date:
		t, err := parseDate(value, m.mapping.YearOffset)
		if c.Name == RecordedAt {
			m.recordedAt = t
		}
		return appendTime(dst, t), err
	default:
		// An extra column may really be binary.
		unit, _ := m.facts.Of(c.Source, value)
		return m.appendText(dst, c.Kind, value, m.mapping.Base64Text || unit == change.Bytes && !strings.HasSuffix(c.Field, "extra"))
	}
}

var errNegative = errors.New("is below zero, which 1C never stores here: check that the column is the right one")

func plausibleLength(ms int64) error {
	const tenYearsMS = 10 * 366 * 24 * 3600 * 1000
	switch {
	case ms < 0:
		return errNegative
	case ms > tenYearsMS:
		return errors.New("is over ten years, so it is not a length of time in seconds: check that the column is the right one")
	}
	return nil
}

func (m *Mapper) appendDecimal(dst []byte, value rawjson.Value, base64 bool, scale int) ([]byte, error) {
	text := value.Text(&m.buf)
	if base64 && value.Kind() != rawjson.Number {
		var err error
		if text, err = debezium.AppendDecimal(nil, value, scale); err != nil {
			return nil, rawjson.ErrNotNumber
		}
	}
	d, err := decimal.NewFromString(string(text))
	if err != nil || max(d.Exponent(), -d.Exponent()) > 100 {
		return nil, rawjson.ErrNotNumber
	}
	return rawjson.AppendString(dst, d.String()), nil
}

func (m *Mapper) appendText(dst []byte, kind Kind, value rawjson.Value, encoded bool) ([]byte, error) {
	if value.Kind() != rawjson.String {
		return nil, errors.New("is not text")
	}
	masked := kind == User && m.mapping.MaskSecret != ""
	if kind != Comment && !masked && !encoded {
		return append(dst, value...), nil
	}
	cache := &m.users
	if kind == Comment {
		cache = &m.comments
	}
	if known, ok := cache.known[string(value)]; ok && kind != Text {
		return append(dst, known...), nil
	}

	text, err := m.text(kind, value, encoded)
	if err != nil {
		return nil, err
	}
	if masked && len(text) > 0 {
		text = pseudonym(m.mapping.MaskSecret, text)
	}
	out := rawjson.AppendString(dst, text)
	if kind == Comment {
		out = ParseComment(text).appendMembers(out)
	}
	if kind != Text {
		cache.put(value, out[len(dst):])
	}
	return out, nil
}

// text returns a string's content. 1C's PostgreSQL keeps text in its own type, mvarchar, which
// Debezium can only pass on as bytes.
func (m *Mapper) text(kind Kind, value rawjson.Value, encoded bool) ([]byte, error) {
	text := value.Text(&m.buf)
	if !encoded && (kind != Comment || !bytes.HasPrefix(text, []byte("ey")) && !bytes.HasPrefix(text, []byte("ew"))) {
		return text, nil
	}
	decoded, err := base64.StdEncoding.AppendDecode(nil, text)
	valid := err == nil && utf8.Valid(decoded)
	switch {
	case encoded && valid:
		return decoded, nil
	case encoded:
		return nil, errors.New("is not base64 of UTF-8 text: remove base64_text, or set the connector's binary.handling.mode to bytes")
	case valid && ParseComment(decoded) != Versions{}:
		return nil, errors.New("is a comment in base64, as Debezium sends PostgreSQL's mvarchar: set base64_text to true")
	}
	return text, nil
}

// memo remembers the output for values that repeat from row to row. It starts over when it is full.
type memo struct {
	known map[string][]byte
	bytes int
}

func (c *memo) put(value, output []byte) {
	const mostBytes = 1 << 20
	if c.known == nil || c.bytes > mostBytes {
		c.known, c.bytes = map[string][]byte{}, 0
	}
	c.known[string(value)] = bytes.Clone(output)
	c.bytes += len(value) + len(output)
}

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
