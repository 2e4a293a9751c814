package columnar

import (
	"encoding/json"
	"testing"
	"time"

	"github.com/ClickHouse/clickhouse-go/v2/lib/column"
	"github.com/google/uuid"
	"github.com/stretchr/testify/require"

	"github.com/apdex-stream/apdex-stream/internal/rawjson"
)

// BenchmarkRow shows what the encoders gain over the driver's columns, from JSON to a measurement's key and user.
func BenchmarkRow(b *testing.B) {
	types := []string{"UUID", "DateTime64(3, 'UTC')", "Int64", "Int64", "LowCardinality(String)"}
	values := []string{`"f919a99d-5340-11ef-a6ac-b42e9964e984"`, `"2024-08-24T20:23:26.052Z"`, `412`, `54`, `"Администратор"`}
	const rows = 10_000
	b.Run("encoders", func(b *testing.B) {
		for b.Loop() {
			for i, declared := range types {
				kind, err := ParseType(declared)
				for c, v, n := kind.New(rows), rawjson.Value(values[i]), 0; n < rows && err == nil; n++ {
					err = c.Append(v)
				}
				require.NoError(b, err)
			}
		}
	})
	b.Run("driver", func(b *testing.B) {
		for b.Loop() {
			for i, into := range []any{new(uuid.UUID), new(time.Time), new(int64), new(int64), new(string)} {
				c, err := column.Type(types[i]).Column("c", &column.ServerContext{Timezone: time.UTC})
				for v, n := []byte(values[i]), 0; n < rows && err == nil; n++ {
					if err = json.Unmarshal(v, into); err == nil {
						err = c.AppendRow(into)
					}
				}
				require.NoError(b, err)
			}
		}
	})
}
