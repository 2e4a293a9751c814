package cdc_test

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/apdex-stream/apdex-stream/internal/source/cdc"
	"github.com/apdex-stream/apdex-stream/internal/source/feed"
	"github.com/apdex-stream/apdex-stream/internal/source/mssql"
	"github.com/apdex-stream/apdex-stream/tests/standin"
)

// rawEvent keeps each value's JSON text, so that no digit is lost on the way to an assertion.
type rawEvent struct{ Before, After map[string]json.RawMessage }

func decode(t *testing.T, raw []byte) (e rawEvent) {
	require.NoError(t, json.Unmarshal(raw, &e), string(raw))
	return e
}

func scanAll(t *testing.T, src *standin.Source, options cdc.ScanOptions) (rows []map[string]json.RawMessage) {
	scan, err := cdc.OpenScan(t.Context(), src.SQL, options)
	require.NoError(t, err)
	for {
		events, err := scan.Next(t.Context(), src.SQL)
		if errors.Is(err, io.EOF) {
			return rows
		}
		require.NoError(t, err)
		for _, raw := range events {
			rows = append(rows, decode(t, raw).After)
		}
	}
}

func TestEveryColumnTypeIsWrittenExactlyInSnapshotsAndChanges(t *testing.T) {
	r := newRig(t)
	values := []struct{ sqlType, literal, json string }{
		{"tinyint", "255", "255"},
		{"smallint", "-32768", "-32768"},
		{"int", "NULL", "null"},
		{"bigint", "9223372036854775807", "9223372036854775807"},
		{"bit", "1", "true"},
		{"real", "0.1", "0.1"},
		{"float", "1.7976931348623157E308", "1.7976931348623157e+308"},
		{"numeric(38,10)", "-1234567890123456789012345678.0123456789", `"-1234567890123456789012345678.0123456789"`},
		{"decimal(15,3)", "0.001", `"0.001"`},
		{"money", "922337203685477.5807", `"922337203685477.5807"`},
		{"smallmoney", "-0.5", `"-0.5000"`},
		{"char(4)", "'ab'", `"ab  "`},
		{"varchar(10)", "N'Заказ'", `"Заказ"`},
		{"nchar(2)", "N'я'", `"я "`},
		{"nvarchar(20)", `N'"\😀' + NCHAR(10)`, `"\"\\😀\u000a"`},
		{"nvarchar(max)", "N''", `""`},
		{"text", "'text'", `"text"`},
		{"ntext", "N'текст'", `"текст"`},
		{"xml", "N'<a>1</a>'", `"<a>1</a>"`},
		{"binary(3)", "0x01", `"AQAA"`},
		{"varbinary(max)", "0xFBFF", `"+/8="`},
		{"image", "0x00", `"AA=="`},
		{"uniqueidentifier", "'6f9619ff-8b86-d011-b42d-00c04fc964ff'", `"6F9619FF-8B86-D011-B42D-00C04FC964FF"`},
		{"date", "'0001-01-01'", `"0001-01-01Z"`},
		{"time(7)", "'23:59:59.9999999'", `"23:59:59.9999999Z"`},
		{"smalldatetime", "'2079-06-06T23:59:00'", `"2079-06-06T23:59:00Z"`},
		{"datetime", "'1753-01-01T00:00:00.997'", `"1753-01-01T00:00:00.997Z"`},
		{"datetime2(0)", "'4026-03-29T02:30:00'", `"4026-03-29T02:30:00Z"`},
		{"datetime2(7)", "'9999-12-31T23:59:59.9999999'", `"9999-12-31T23:59:59.9999999Z"`},
		{"datetimeoffset(3)", "'2026-01-02T03:04:05.678-03:30'", `"2026-01-02T03:04:05.678-03:30"`},
	}
	var columns, literals []string
	want := map[string]string{`"key"]`: "1"}
	for _, v := range values {
		columns, literals, want[v.sqlType] = append(columns, mssql.Quote(v.sqlType)+" "+v.sqlType+" NULL"), append(literals, v.literal), v.json
	}
	r.src.Exec(`CREATE TABLE dbo.[all types] (["key"]]] int NOT NULL PRIMARY KEY, ` + strings.Join(columns, ", ") + ")")
	r.src.EnableCDC("dbo.[all types]")
	r.src.Exec("INSERT INTO dbo.[all types] VALUES (1, " + strings.Join(literals, ", ") + ")")
	r.src.WaitCaptured()

	r.config.Tables, r.config.Snapshot = []mssql.Name{tableName(t, "all types")}, false
	changed := decode(t, r.startManual().next().Events[0]).After
	for _, row := range append(scanAll(t, r.src, cdc.ScanOptions{Table: r.config.Tables[0]}), changed) {
		got := map[string]string{}
		for name, value := range row {
			got[name] = string(value)
		}
		assert.Equal(t, want, got)
	}
}

func TestDebeziumsOtherModes(t *testing.T) {
	t.Parallel()
	src := standin.New(t)
	src.Exec(`CREATE TABLE dbo.t (a numeric(9,3) NOT NULL PRIMARY KEY, b numeric(9,3), c numeric(9,3), m money, d date, t time(4), ms datetime, ns datetime2(7));
		INSERT INTO dbo.t VALUES (-1.123, 0.128, 0, 0.188, '1969-12-31', '00:00:01.5', '1970-01-02T00:00:00', '4026-01-01T00:00:00.0000001')`)
	// 4026-01-01 is 750,939 days after 1970-01-01, which is 64,881,129,600 s.
	for format, want := range map[feed.Format]string{
		{Decimals: feed.DecimalPrecise, Times: feed.TimeAdaptive}:   `"+50=" "AIA=" "AA==" "B1g=" -1 1500000 86400000 64881129600000000100`,
		{Decimals: feed.DecimalDouble, Times: feed.TimeConnect}:     `-1.123 0.128 0.000 0.1880 -1 1500 86400000 64881129600000`,
		{Decimals: feed.DecimalString, Times: feed.TimeNanoseconds}: `"-1.123" "0.128" "0.000" "0.1880" -1 1500000000 86400000000000 64881129600000000100`,
	} {
		r := scanAll(t, src, cdc.ScanOptions{Table: tableName(t, "t"), Format: format})[0]
		assert.Equal(t, want, fmt.Sprintf("%s %s %s %s %s %s %s %s", r["a"], r["b"], r["c"], r["m"], r["d"], r["t"], r["ms"], r["ns"]))
	}
}

func TestAnUnchangedMaxColumnIsFilledIntoTheBeforeImage(t *testing.T) {
	r := newRig(t)
	// The ninth and tenth columns have their bits in the mask's other byte.
	r.src.Exec(`CREATE TABLE dbo.wide (id int NOT NULL PRIMARY KEY, c2 int, c3 int, c4 int, c5 int, c6 int, c7 int, c8 int, kept nvarchar(max), filled nvarchar(max))`)
	r.src.EnableCDC("dbo.wide")
	r.src.Exec(`INSERT INTO dbo.wide (id, kept) VALUES (1, N'long'); UPDATE dbo.wide SET c2 = 2, filled = N'new'`)
	r.src.WaitCaptured()
	r.config.Tables, r.config.Snapshot = []mssql.Name{tableName(t, "wide")}, false
	before := decode(t, r.startManual().next().Events[1]).Before
	assert.Equal(t, `"long" null`, fmt.Sprintf("%s %s", before["kept"], before["filled"]))
}

func TestWideRowsEndABatchEarly(t *testing.T) {
	r := newRig(t)
	r.src.Exec(`CREATE TABLE dbo.files (id int NOT NULL PRIMARY KEY, body varbinary(max))`)
	r.src.EnableCDC("dbo.files")
	for id := range 100 {
		r.src.Exec(`INSERT INTO dbo.files VALUES (@p1, @p2)`, id, make([]byte, 60_000))
	}
	r.src.WaitCaptured()
	r.config.Tables = []mssql.Name{tableName(t, "files")}
	for _, r.config.Snapshot = range []bool{false, true} {
		r.config.CheckpointKey = fmt.Sprint(r.config.Snapshot)
		p := r.startManual()
		first, second := p.next(), p.next()
		assert.Equal(t, []int{53, 47}, []int{len(first.Events), len(second.Events)}, "each is 80 KB as JSON, and a batch ends at 4 MiB")
		assert.Equal(t, "53", string(decode(t, second.Events[0]).After["id"]))
	}
}

func TestCommitTimesAreInUTC(t *testing.T) {
	r := newRig(t, standin.Zone(time.FixedZone("", 5*3600)))
	r.follow()
	r.insert(1, 1)
	r.converge()
	assert.WithinDuration(t, time.Now(), time.UnixMilli(r.all()[0].Source.Time), 10*time.Minute)
}

func TestAScanResumesOnAnyKindOfKeyAtAnyChunkSize(t *testing.T) {
	t.Parallel()
	src := standin.New(t)
	for i, key := range []struct{ sqlType, low, high string }{
		{"int", "-1", "10"},
		{"numeric(20,3)", "9.5", "10000000000000000.001"},
		{"binary(2)", "0x00FF", "0x0100"},
		{"nvarchar(5)", "N'а'", "N'Б'"},
		{"varchar(5)", "N'а'", "N'Б'"},
		{"datetime", "'2026-01-01T00:00:00.003'", "'2026-01-01T00:00:00.007'"},
		{"datetime2(7)", "'4026-01-01T00:00:00'", "'4026-01-01T00:00:00.0000001'"},
		{"date", "'1753-01-01'", "'2026-01-01'"},
		{"float", "0.1", "1E21"},
		{"bit", "0", "1"},
		{"uniqueidentifier", "'FF000000-0000-0000-0000-000000000001'", "'01000000-0000-0000-0000-000000000002'"},
	} {
		// n numbers the rows in the order of the index, in which NULL is lowest.
		src.Exec(fmt.Sprintf(`CREATE TABLE dbo.t%[1]d (a %[2]s NULL, b %[2]s NULL, n int);
			CREATE UNIQUE CLUSTERED INDEX i ON dbo.t%[1]d (a, b DESC);
			INSERT INTO dbo.t%[1]d VALUES (%[4]s, NULL, 9), (%[4]s, %[3]s, 8), (%[4]s, %[4]s, 7), (%[3]s, NULL, 6), (%[3]s, %[3]s, 5),
				(%[3]s, %[4]s, 4), (NULL, NULL, 3), (NULL, %[3]s, 2), (NULL, %[4]s, 1)`, i, key.sqlType, key.low, key.high))
		for _, size := range []int{1, 2, 4, 9} {
			got := ""
			for _, row := range scanAll(t, src, cdc.ScanOptions{Table: tableName(t, fmt.Sprint("t", i)), Rows: size}) {
				got += string(row["n"])
			}
			assert.Equal(t, "123456789", got, "%s in chunks of %d", key.sqlType, size)
		}
	}
}

func TestAScanKeepsToItsRange(t *testing.T) {
	r := newRig(t)
	r.insert(1, 9)
	options := cdc.ScanOptions{Table: r.config.Tables[0], Rows: 2, Range: cdc.Range{Column: "ID", From: int64(3), To: int64(7)}}
	got := ""
	for _, row := range scanAll(t, r.src, options) {
		got += string(row["id"])
	}
	assert.Equal(t, "3645", got)

	options.Range.Column = "missing"
	_, err := cdc.OpenScan(t.Context(), r.src.SQL, options)
	assert.ErrorContains(t, err, "has no column missing; it has part, id, v")
}
