package columnar

import (
	"encoding/json"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/apdex-stream/apdex-stream/internal/rawjson"
)

// A refused value must leave no trace, or every later row of its column would be shifted.
func FuzzARefusedValueLeavesItsColumnAsItWas(f *testing.F) {
	types := []string{
		"Int8", "UInt64", "Int256", "Float32", "Decimal(18, 3)", "Bool", "UUID", "IPv6", "FixedString(3)", "Enum8('a' = 1)", "String",
		"LowCardinality(String)", "Date32", "DateTime64(3, 'UTC')", "Array(Nullable(Int32))", "Map(String, Array(String))", "Tuple(a Int8, b String)",
	}
	for _, seed := range []string{`-1.5e3`, `"2026-01-15T10:29:58.5Z"`, `[1,null,"x"]`, `{"a":["b",1]}`, `{"a":1,"b":"\u0416"}`, `"::1"`, `true`, `null`} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		var fields rawjson.Fields
		fields.Reset([]byte(`{"v":` + text + `}`))
		if !json.Valid([]byte(text)) || !fields.Next() {
			return
		}
		for _, declared := range types {
			kind, err := ParseType(declared)
			require.NoError(t, err)
			tried, clean := kind.New(0), kind.New(0)
			tried.AppendZero()
			clean.AppendZero()
			if tried.Append(fields.Value()) != nil {
				tried.Truncate(1)
				require.Equal(t, clean.encode(nil, []Column{clean}), tried.encode(nil, []Column{tried}), declared)
			}
		}
	})
}
