package classic

import (
	"encoding/hex"
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/google/uuid"

	"github.com/apdex-stream/apdex-stream/internal/onec"
	"github.com/apdex-stream/apdex-stream/internal/rawjson"
)

// form is how a classic table holds a value. Text and numbers are taken as 1C or Debezium wrote them.
// A time has been decoded already, and is turned back.
type form int

const (
	text form = iota
	number
	instant
)

func formOf(typeName string) form {
	switch {
	case strings.Contains(typeName, "Enum"):
		return text
	case strings.Contains(typeName, "Date"):
		return instant
	case strings.Contains(typeName, "Int"), strings.Contains(typeName, "Float"), strings.Contains(typeName, "Decimal"):
		return number
	}
	return text
}

// field leads a classic table's column, or an expression, to a column of the register.
type field struct {
	onec.Column
	name       string
	expression string
	form       form
}

// blank is the value of an optional field that the classic table never had.
func blank(c onec.Column) string {
	switch {
	case c.Nullable:
		return "CAST(NULL, 'Nullable(String)')"
	case c.Kind == onec.Integer || c.Kind == onec.Boolean:
		return c.Fallback
	}
	return "''"
}

// raw returns the expression, with a time as a count of milliseconds.
func (f field) raw() string {
	if f.form != instant || f.Kind != onec.Start && f.Kind != onec.Date {
		return "(" + f.expression + ")"
	}
	ms := "toUnixTimestamp64Milli(toDateTime64(" + f.expression + ", 3, 'UTC'))"
	if f.Kind == onec.Start {
		return fmt.Sprintf("if(%[1]s = 0, 0, %[1]s + %[2]d)", ms, onec.StartValue(time.Unix(0, 0)))
	}
	return ms
}

// appendValue appends a value in a form that onec_apdex reads, which also judges it.
func (f field) appendValue(dst []byte, value *string, yearOffset int) []byte {
	if value == nil {
		return append(dst, "null"...)
	}
	v := *value
	switch f.Kind {
	case onec.Reference:
		if id, err := uuid.Parse(v); err == nil && len(v) == len(id.String()) {
			ref := onec.RefOf(id)
			v = string(ref[:])
		}
		if len(v) == len(onec.Ref{}) {
			v = hex.EncodeToString([]byte(v))
		}
	case onec.Boolean:
		if v == "\x00" || v == "\x01" {
			v = hex.EncodeToString([]byte(v))
		}
	case onec.Date:
		ms, err := strconv.ParseInt(v, 10, 64)
		switch {
		case err == nil && f.form == instant && ms == 0:
			v = time.Date(1+yearOffset, 1, 1, 0, 0, 0, 0, time.UTC).Format(time.RFC3339)
		case err == nil && f.form == instant:
			v = time.UnixMilli(ms).UTC().AddDate(yearOffset, 0, 0).Format(time.RFC3339Nano)
		case err == nil:
			return strconv.AppendInt(dst, ms, 10)
		}
	}
	return rawjson.AppendString(dst, v)
}
