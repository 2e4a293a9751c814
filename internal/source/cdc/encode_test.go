package cdc

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/apdex-stream/apdex-stream/internal/change"
	"github.com/apdex-stream/apdex-stream/internal/source/feed"
	"github.com/apdex-stream/apdex-stream/internal/source/mssql"
)

func TestAVariantIsWrittenByItsBaseType(t *testing.T) {
	column := mssql.Column{Name: "v", Type: "sql_variant"}
	for base, want := range map[string]string{"numeric": `"1.5"`, "varbinary": `"MS41"`} {
		got, err := feed.Format{Decimals: feed.DecimalPrecise}.Imager([]mssql.Column{column})(nil, []any{mssql.VariantValue{Type: base, Value: []byte("1.5")}})
		require.NoError(t, err)
		assert.Equal(t, `{"v":`+want+"}", string(got))
	}
}

// measurement returns a function that encodes a row of the size and types of 1C's register.
func measurement() func() error {
	now := time.Date(4026, 1, 2, 3, 4, 5, 0, time.UTC)
	values := []any{
		make([]byte, 16), []byte("63860127806052"), []byte("1234"), now, []byte("1.250"), []byte("1"),
		`{"Платф":"8.3.25.1374","Конф":"УправлениеТорговлей","КонфВер":"11.5.17.100","Разд":[0]}`, now, []byte("63860127807302"), "Иванов", now, []byte{0},
	}
	var columns []mssql.Column
	for _, kind := range []string{"binary", "numeric", "numeric", "datetime2", "numeric", "numeric", "nvarchar", "datetime2", "numeric", "nvarchar", "datetime2", "binary"} {
		columns = append(columns, mssql.Column{Name: "_Fld29772", Type: kind})
	}
	e := newEncoder(feed.Format{}, "orders", mssql.Name{Schema: "dbo", Table: "_InfoRg29771"}, 0, columns)
	return func() error {
		e.buf, e.ends = e.buf[:0], e.ends[:0]
		return e.change(nil, values, mssql.Cursor{Commit: change.LSN{3: 42}, Command: 1, Operation: mssql.Insert}, now)
	}
}

func TestEncodingARowAllocatesNothing(t *testing.T) {
	encode := measurement()
	require.NoError(t, encode())
	assert.Zero(t, testing.AllocsPerRun(100, func() { _ = encode() }))
}

func BenchmarkEncodeMeasurement(b *testing.B) {
	encode := measurement()
	for b.Loop() {
		if err := encode(); err != nil {
			b.Fatal(err)
		}
	}
}
