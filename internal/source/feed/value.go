package feed

import (
	"bytes"
	"encoding/base64"
	"fmt"
	"math/big"
	"strconv"
	"time"

	"github.com/apdex-stream/apdex-stream/internal/rawjson"
	"github.com/apdex-stream/apdex-stream/internal/source/mssql"
)

// DecimalMode is Debezium's decimal.handling.mode.
type DecimalMode string

// The decimal modes. The zero value means DecimalString.
const (
	DecimalString  DecimalMode = "string"
	DecimalPrecise DecimalMode = "precise"
	DecimalDouble  DecimalMode = "double"
)

// TimeMode is Debezium's time.precision.mode.
type TimeMode string

// The time modes. The zero value means TimeISO.
const (
	TimeISO          TimeMode = "isostring"
	TimeAdaptive     TimeMode = "adaptive"
	TimeConnect      TimeMode = "connect"
	TimeMicroseconds TimeMode = "microseconds"
	TimeNanoseconds  TimeMode = "nanoseconds"
)

// Format says how events are written.
type Format struct {
	// Server is source.name: Debezium's topic prefix.
	Server   string
	Decimals DecimalMode
	Times    TimeMode
}

// Imager returns the function that appends a row of these columns as an event has it. A nil row is null.
func (f Format) Imager(columns []mssql.Column) func(dst []byte, values []any) ([]byte, error) {
	kinds, labels := make([]mssql.Kind, len(columns)), make([][]byte, len(columns))
	for i, c := range columns {
		kinds[i], labels[i] = c.Kind(), append(rawjson.AppendString([]byte(","[:min(i, 1)]), c.Name), ':')
	}
	return func(dst []byte, values []any) (_ []byte, err error) {
		if values == nil {
			return append(dst, "null"...), nil
		}
		dst = append(dst, '{')
		for i := range columns {
			if dst, err = f.appendValue(append(dst, labels[i]...), &columns[i], kinds[i], values[i]); err != nil {
				return nil, fmt.Errorf("column %s: %w", columns[i].Name, err)
			}
		}
		return append(dst, '}'), nil
	}
}

// appendValue appends a driver value as JSON. kind is c.Kind(), worked out once per table.
func (f Format) appendValue(dst []byte, c *mssql.Column, kind mssql.Kind, value any) ([]byte, error) {
	switch v := value.(type) {
	case nil:
		return append(dst, "null"...), nil
	case string:
		return rawjson.AppendString(dst, v), nil
	case int64:
		return strconv.AppendInt(dst, v, 10), nil
	case bool:
		return strconv.AppendBool(dst, v), nil
	case float32:
		return strconv.AppendFloat(dst, float64(v), 'g', -1, 32), nil
	case float64:
		if c.Type == "real" { // the driver widened it, which adds digits that were never stored
			return strconv.AppendFloat(dst, v, 'g', -1, 32), nil
		}
		return strconv.AppendFloat(dst, v, 'g', -1, 64), nil
	case time.Time:
		return f.appendTime(dst, c, v), nil
	case mssql.VariantValue:
		// A variant's scale differs from row to row, so only the text forms can be read back.
		base := mssql.Column{Name: c.Name, Type: v.Type}
		return Format{}.appendValue(dst, &base, base.Kind(), v.Value)
	case []byte:
		switch kind {
		case mssql.Decimal:
			return f.appendDecimal(dst, v)
		case mssql.GUID:
			text, err := mssql.GUIDText(v)
			return rawjson.AppendString(dst, text), err
		default:
			return appendBase64(dst, v), nil
		}
	}
	return nil, fmt.Errorf("the driver gave a %T for the type %s", value, c.Type)
}

func appendBase64(dst, raw []byte) []byte {
	return append(base64.StdEncoding.AppendEncode(append(dst, '"'), raw), '"')
}

// appendDecimal takes text with exactly as many places as the column's scale.
func (f Format) appendDecimal(dst, text []byte) ([]byte, error) {
	switch f.Decimals {
	case DecimalDouble:
		return append(dst, text...), nil
	case DecimalPrecise:
		unscaled, ok := new(big.Int).SetString(string(bytes.Replace(text, []byte("."), nil, 1)), 10)
		if !ok {
			return nil, fmt.Errorf("%q is not a decimal", text)
		}
		return appendBase64(dst, twosComplement(unscaled)), nil
	default:
		return append(append(append(dst, '"'), text...), '"'), nil
	}
}

// twosComplement returns the shortest big-endian form of n that keeps its sign. It overwrites n.
func twosComplement(n *big.Int) []byte {
	negative := n.Sign() < 0
	if negative {
		n.Not(n)
	}
	raw := n.FillBytes(make([]byte, n.BitLen()/8+1))
	if negative {
		for i := range raw {
			raw[i] = ^raw[i]
		}
	}
	return raw
}

// appendTime treats a wall clock as UTC, as Debezium does.
func (f Format) appendTime(dst []byte, c *mssql.Column, t time.Time) []byte {
	const day = 24 * 60 * 60
	iso := f.Times == "" || f.Times == TimeISO
	switch {
	case iso && (c.Type == "date" || c.Type == "time"):
		return append(t.AppendFormat(append(dst, '"'), c.TimeLayout()), 'Z', '"')
	case iso, c.Type == "datetimeoffset":
		return append(t.AppendFormat(append(dst, '"'), time.RFC3339Nano), '"')
	case c.Type == "date":
		return strconv.AppendInt(dst, t.Unix()/day, 10)
	}
	unit := time.Millisecond
	switch adaptive := f.Times == TimeAdaptive; {
	case f.Times == TimeNanoseconds, adaptive && c.Scale > 6:
		unit = time.Nanosecond
	case f.Times == TimeMicroseconds, adaptive && c.Scale > 3:
		unit = time.Microsecond
	}
	seconds := t.Unix()
	if c.Type == "time" {
		hour, minute, second := t.Clock()
		seconds = int64(hour*3600 + minute*60 + second)
	}
	if unit == time.Nanosecond { // beyond the year 2262 this outgrows 64 bits, but not JSON
		n := big.NewInt(seconds)
		return n.Mul(n, big.NewInt(1e9)).Add(n, big.NewInt(int64(t.Nanosecond()))).Append(dst, 10)
	}
	return strconv.AppendInt(dst, seconds*int64(time.Second/unit)+int64(t.Nanosecond())/int64(unit), 10)
}
