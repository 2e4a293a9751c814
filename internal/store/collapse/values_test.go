package collapse

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/apdex-stream/apdex-stream/tests/chtest"
)

// Each case is a type, values that it takes with what ClickHouse then prints, and values that it refuses.
var valueCases = []struct {
	declared string
	takes    [][2]string
	refuses  []string
}{
	{"Int8", [][2]string{{`-128`, `-128`}, {`"127"`, `127`}, {`1.0`, `1`}, {`true`, `1`}}, []string{`128`, `-129`, `1.5`, `null`, `"B1g="`, `[1]`, `""`}},
	{"UInt32", [][2]string{{`4294967295`, `4294967295`}, {`1e3`, `1000`}}, []string{`4294967296`, `-1`}},
	{"Int64", [][2]string{{`-9223372036854775808`, `-9223372036854775808`}}, []string{`9223372036854775808`}},
	{"UInt64", [][2]string{{`18446744073709551615`, `18446744073709551615`}}, []string{`18446744073709551616`, `-1`, `1e30000`}},
	{"Int128", [][2]string{{`-2`, `-2`}, {`-170141183460469231731687303715884105728`, `-170141183460469231731687303715884105728`}}, []string{`170141183460469231731687303715884105728`}},
	{"UInt256", [][2]string{{`1e70`, "1" + strings.Repeat("0", 70)}}, []string{`1e78`}},
	{"Decimal(5, 2)", [][2]string{{`"-999.99"`, `-999.99`}, {`0.100`, `0.1`}}, []string{`1000`, `0.001`}},
	{"Decimal(18, 4)", [][2]string{{`"99999999999999.9999"`, `99999999999999.9999`}}, []string{`100000000000000`}},
	{"Decimal(38, 10)", [][2]string{{`"-1234567890123456789012345678.0123456789"`, `-1234567890123456789012345678.0123456789`}}, []string{`1e28`, `"1234567890123456789012345678.01234567891"`}},
	{"Decimal(76, 1)", [][2]string{{`-0.5`, `-0.5`}}, []string{`1e75`}},
	{"Float32", [][2]string{{`0.1`, `0.1`}, {`0.10000000149011612`, `0.1`}, {`"NaN"`, `nan`}}, []string{`16777217`, `1e39`, `1e-60`}},
	{"Float64", [][2]string{{`-0.30000000000000004`, `-0.30000000000000004`}, {`"-Infinity"`, `-inf`}, {`0.0`, `0`}}, []string{`9007199254740993`, `"x"`}},
	{"Bool", [][2]string{{`true`, `true`}, {`0`, `false`}}, []string{`2`, `"yes"`}},
	{"String", [][2]string{{`"\u0417\"\n"`, "З\"\n"}, {`1.50`, `1.50`}, {`{"a": [1]}`, `{"a": [1]}`}}, []string{`null`, `"__debezium_unavailable_value"`, `"X19kZWJleml1bV91bmF2YWlsYWJsZV92YWx1ZQ=="`}},
	{"LowCardinality(String)", [][2]string{{`"a"`, `a`}, {`"\u0061"`, `a`}, {`""`, ``}}, []string{`null`}},
	{"LowCardinality(Nullable(String))", [][2]string{{`"a"`, `a`}, {`null`, `NULL`}}, nil},
	{"FixedString(2)", [][2]string{{`"я"`, `я`}}, []string{`"яя"`}},
	{"UUID", [][2]string{{`"F919A99D-5340-11EF-A6AC-B42E9964E984"`, `f919a99d-5340-11ef-a6ac-b42e9964e984`}}, []string{`"f919"`}},
	{"IPv4", [][2]string{{`"192.0.2.1"`, `192.0.2.1`}}, []string{`"::1"`}},
	{"IPv6", [][2]string{{`"2001:db8::1"`, `2001:db8::1`}}, []string{`"host"`}},
	{`Enum8('it\'s, ok' = -3, '7' = 5, 'b' = 7)`, [][2]string{{`"it's, ok"`, `it's, ok`}, {`-3`, `it's, ok`}, {`"7"`, `7`}}, []string{`"c"`, `0`}},
	{"Date", [][2]string{{`19959`, `2024-08-24`}, {`"2149-06-06"`, `2149-06-06`}, {`"2024-08-24Z"`, `2024-08-24`}}, []string{`1724457600000`, `"2149-06-07"`, `-1`, `"2024-08-24T00:00:01Z"`, `"2024-02-30"`}},
	{"Date32", [][2]string{{`-165`, `1969-07-20`}}, []string{`"1899-12-31"`, `2932896`}},
	{"DateTime('Europe/Moscow')", [][2]string{{`"2024-08-24T20:23:26Z"`, `2024-08-24 23:23:26`}, {`"2024-08-24T20:23:26+03:00"`, `2024-08-24 20:23:26`}}, []string{`1724531006`, `"2024-08-24T20:23:26.5Z"`, `"1969-12-31T23:59:59Z"`, `"2107-01-01"`, `19959`}},
	{"DateTime64(3, 'UTC')", [][2]string{
		{`1724531006052`, `2024-08-24 20:23:26.052`}, {`6307200000`, `1970-03-15 00:00:00.000`},
		{`-315619199999`, `1960-01-01 00:00:00.001`}, {`0`, `1970-01-01 00:00:00.000`}, {`"2024-08-24 20:23:26.05"`, `2024-08-24 20:23:26.050`},
	}, []string{`1724531006052000`, `1724531006`, `253402300799000`, `-62135596800000`, `"4024-08-24T20:23:26Z"`, `"soon"`}},
	{"DateTime64(9, 'UTC')", [][2]string{{`"2024-08-24T20:23:26.1234567890Z"`, `2024-08-24 20:23:26.123456789`}}, []string{`"2024-08-24T20:23:26.1234567891Z"`, `"2263-01-01"`}},
	{"Nullable(Int16)", [][2]string{{`null`, `NULL`}, {`-7`, `-7`}}, []string{`40000`}},
	{"Array(Array(Nullable(UInt8)))", [][2]string{{`[[1, null], []]`, `[[1,NULL],[]]`}, {`[]`, `[]`}}, []string{`[[1], [2, 256]]`, `null`, `[1]`}},
	{"Map(LowCardinality(String), Date)", [][2]string{{`{"a": 1, "b": "2024-08-24"}`, `{'a':'1970-01-02','b':'2024-08-24'}`}}, []string{`{"a": 1, "b": -1}`, `[]`}},
	{"Tuple(a Int8, `b c` String)", [][2]string{{`[1, "x"]`, `(1,'x')`}, {`{"b c": "y", "a": 2}`, `(2,'y')`}}, []string{`[1]`, `{"a": 1}`, `{"a": 1, "z": 2}`, `[1, null]`}},
	{"SimpleAggregateFunction(max, UInt8)", [][2]string{{`3`, `3`}}, []string{`256`}},
}

func TestValuesAreStoredExactlyOrRefusedByName(t *testing.T) {
	var columns []string
	for i, c := range valueCases {
		columns = append(columns, fmt.Sprintf("c%d %s", i, c.declared))
	}
	definition := "(id Int64, " + strings.Join(columns, ", ") + ", sign Int8) ENGINE = CollapsingMergeTree(sign) ORDER BY id"
	// row has each column's n-th good value, or the given one in one column.
	row := func(sign, commit, n, odd int, value string) Row {
		json := fmt.Sprintf(`{"id":%d`, n)
		for i, c := range valueCases {
			v := c.takes[n%len(c.takes)][0]
			if i == odd {
				v = value
			}
			json += fmt.Sprintf(`,"c%d":%s`, i, v)
		}
		return signed(sign, commit, json+"}")
	}
	const rows = 6
	onBothProtocols(t, "", definition, func(f fixture) {
		halves, deletes := []*Batch{f.NewBatch(), f.NewBatch()}, f.NewBatch()
		for n := range rows {
			inserts := halves[n%2]
			require.NoError(f, inserts.Add(row(1, 1, n, -1, "")))
			require.NoError(f, deletes.Add(del(2, n)))
			for i, c := range valueCases {
				for _, value := range c.refuses {
					require.ErrorContains(f, inserts.Add(row(1, 1, n, i, value)), fmt.Sprintf("column c%d ", i), value)
					require.NoError(f, deletes.Add(row(-1, 2, n, i, value)), "a -1 row needs only its key")
				}
			}
		}
		require.NoError(f, f.Log(f.Context(), halves...))
		require.NoError(f, f.Settle(f.Context(), "", halves...))

		var printed [][]string
		require.NoError(f, f.db.QueryRow(f.Context(), `SELECT groupArray(row) FROM (SELECT [COLUMNS('^c') APPLY (x -> ifNull(toString(x), 'NULL'))] AS row
			FROM t ORDER BY id)`).Scan(&printed))
		require.Len(f, printed, rows)
		for n, values := range printed {
			for i, c := range valueCases {
				require.Equal(f, c.takes[n%len(c.takes)][1], values[i], c.declared)
			}
		}
		require.NoError(f, f.Write(f.Context(), "", deletes))
		f.holds()
	})
}

func TestARowThatDoesNotMatchTheColumnsIsRefusedWithTheFix(t *testing.T) {
	t.Parallel()
	f := create(t, chtest.DSN(t), "(id Int64 DEFAULT 1, v Nullable(String), w Nullable(Int8) DEFAULT NULL, x Int8 DEFAULT 7, sign Int8) ENGINE = CollapsingMergeTree(sign) ORDER BY id")
	b := f.NewBatch()
	for json, says := range map[string]string{
		`{"id":1,"v":"a","colour":1}`: `no column "colour" to set, only id, v, w, x`,
		`{"id":1,"v":"a","sign":-1}`:  `no column "sign"`,
		`{"id":1}`:                    `no "v", and that column of t has no DEFAULT`,
		`{"v":"a"}`:                   `no "id", which is in the key`,
		`{"id":1,"v":"a","x":null}`:   `is null, and the column is not Nullable`,
		`{"id":1,"v":"a"`:             `not a JSON object`,
		`[1]`:                         `not a JSON object`,

		`{"id":1,"v":"__debezium_unavailable_value"}`: `ReselectColumnsPostProcessor`,
	} {
		require.ErrorContains(t, b.Add(signed(1, 1, json)), says)
	}
	require.ErrorContains(t, b.Add(signed(-1, 1, `{"id":"one"}`)), "column id")
	require.Zero(t, b.Len())
	require.NoError(t, f.Write(t.Context(), "", b))

	f.write(put(1, 1, "a"), signed(1, 1, `{"x":1,"w":2,"v":null,"id":2}`), put(1, 3, "c"), signed(-1, 2, `{"colour":1,"id":3}`))
	f.holds("(1,'a',NULL,7)", "(2,NULL,2,1)")
}
