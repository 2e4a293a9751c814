//go:build debezium && unix

package debezium

import (
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"maps"
	"math/big"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/apdex-stream/apdex-stream/tests/chtest"
	"github.com/apdex-stream/apdex-stream/tests/harness"
	"github.com/apdex-stream/apdex-stream/tests/standin"
)

type column struct {
	Name      string `json:"name"`
	Type      string `json:"type"`
	Precision int    `json:"precision"`
	Scale     int    `json:"scale"`
	Text      string `json:"text"`
}

var columns = []column{
	{"id", "int", 10, 0, "-2147483647"},
	{"flag", "bit", 1, 0, "1"},
	{"tiny", "tinyint", 3, 0, "255"},
	{"small", "smallint", 5, 0, "-32768"},
	{"big", "bigint", 19, 0, "9223372036854775807"},
	{"single", "real", 24, 0, "0.1"},
	{"wide", "float", 53, 0, "-1234.5678"},
	{"started", "numeric", 14, 0, "63860127806052"},
	{"seconds", "numeric", 15, 3, "0.128"},
	{"negative", "decimal", 15, 3, "-0.128"},
	{"zero", "decimal", 15, 2, "0.00"},
	{"price", "money", 19, 4, "-922337.5000"},
	{"fee", "smallmoney", 10, 4, "0.1880"},
	{"padded", "char", 4, 0, "ab  "},
	{"note", "nvarchar", 50, 0, "Счёт \"№1\"\t<😀>\\"},
	{"guid", "uniqueidentifier", 36, 0, "F919A99D-5340-11EF-A6AC-B42E9964E984"},
	{"ref", "binary", 16, 0, "A6ACB42E9964E98411EF5340F919A99D"},
	{"blob", "varbinary", 8, 0, "FBFF00"},
	{"day", "date", 10, 0, "1969-07-20"},
	{"clock3", "time", 12, 3, "21:02:04.120"},
	{"clock6", "time", 15, 6, "21:02:04.123456"},
	{"clock7", "time", 16, 7, "21:02:04.1234567"},
	{"legacy", "datetime", 23, 3, "2024-12-16T21:02:05.123"},
	{"coarse", "smalldatetime", 16, 0, "2024-12-16T21:02:00"},
	{"moment0", "datetime2", 19, 0, "2024-08-24T20:23:26"},
	{"moment6", "datetime2", 26, 6, "1969-12-31T23:59:59.999999"},
	{"moment7", "datetime2", 27, 7, "2024-12-16T21:02:07.1234567"},
	{"zoned", "datetimeoffset", 34, 7, "2024-12-16T21:02:07.12+03:00"},
}

func (c column) declaration() string {
	switch c.Type {
	case "numeric", "decimal":
		return fmt.Sprintf("[%s] %s(%d, %d)", c.Name, c.Type, c.Precision, c.Scale)
	case "char", "nvarchar", "binary", "varbinary":
		return fmt.Sprintf("[%s] %s(%d)", c.Name, c.Type, c.Precision)
	case "time", "datetime2", "datetimeoffset":
		return fmt.Sprintf("[%s] %s(%d)", c.Name, c.Type, c.Scale)
	}
	return fmt.Sprintf("[%s] %s", c.Name, c.Type)
}

func (c column) literal() string {
	if strings.HasSuffix(c.Type, "binary") {
		return "0x" + c.Text
	}
	return "N'" + c.Text + "'"
}

// request is what Envelopes.java needs to write one event: the modes, and the place in the log.
type request struct {
	Decimals  string `json:"decimals"`
	Times     string `json:"times"`
	Table     string `json:"table"`
	Op        any    `json:"op"`
	Commit    string `json:"commit"`
	Change    string `json:"change"`
	Committed any    `json:"committed"`
	Emitted   any    `json:"emitted"`
}

const printingPipeline = `
input:
  mssql_cdc: {dsn: '${DSN}', tables: [dbo.kinds], checkpoint_key: '%[2]s', stream_snapshot: true,
    server_name: payments, decimal_handling_mode: %[1]s, time_precision_mode: %[2]s}
output:
  stdout: {}
`

func TestEnvelopesEqualThoseOfDebeziumsSQLServerConnector(t *testing.T) {
	t.Parallel()
	var declarations, literals []string
	for _, c := range columns {
		declarations, literals = append(declarations, c.declaration()), append(literals, c.literal())
	}
	insert := "INSERT INTO dbo.kinds VALUES (" + strings.Join(literals, ", ") + ")"
	src := standin.New(t)
	src.Exec("CREATE TABLE dbo.kinds (" + strings.Join(declarations, ", ") + ", PRIMARY KEY (id))")
	src.Exec(insert)
	src.EnableCDC("dbo.kinds")

	modes := [][2]string{{"precise", "adaptive"}, {"string", "isostring"}, {"double", "connect"}, {"precise", "microseconds"}, {"string", "nanoseconds"}}
	env := harness.Env{Vars: map[string]string{"CLICKHOUSE_DSN": chtest.DSN(t), "DSN": src.DSN()}}
	var readers []*harness.Process
	for _, mode := range modes {
		p := env.Start(t, "-c", harness.WriteFile(t, t.TempDir(), mode[1]+".yaml", fmt.Sprintf(printingPipeline, mode[0], mode[1])))
		p.WaitLog(`"op":"r"`)
		readers = append(readers, p)
	}
	for _, statement := range []string{"UPDATE dbo.kinds SET flag = 0", "UPDATE dbo.kinds SET flag = 1", "DELETE FROM dbo.kinds", insert} {
		src.Exec(statement)
	}

	var ours []map[string]any
	var requests []request
	for i, p := range readers {
		p.WaitLog(`"op":"c"`)
		events := decodeAll(t, []byte(p.Term().Stdout))
		require.Len(t, events, 5)
		events = slices.Delete(events, 1, 2) // The first update only prepares the second.
		for _, event := range events {
			source := event["source"].(map[string]any)
			digits := func(name string) string { return strings.ReplaceAll(fmt.Sprint(source[name]), ":", "") }
			requests = append(requests, request{
				modes[i][0], modes[i][1], src.Name + ".dbo.kinds", event["op"],
				digits("commit_lsn"), digits("change_lsn"), source["ts_ms"], event["ts_ms"],
			})
		}
		ours = append(ours, events...)
	}

	// Envelopes.java also has the connector validate the shipped configuration. It connects to nothing.
	config := shippedConnector(t, "payments-sqlserver.json").Config
	config["database.hostname"] = "127.0.0.1"
	input, err := json.Marshal(map[string]any{"config": config, "columns": columns, "events": requests})
	require.NoError(t, err)
	writer := java(t, "-Duser.timezone=UTC", "testdata/Envelopes.java")
	writer.Stdin = bytes.NewReader(input)
	theirs := decodeAll(t, run(t, writer))
	require.Len(t, theirs, len(ours))

	for i := range ours {
		// docs/kafka.md lists these differences.
		without(theirs[i], "transaction", "ts_us", "ts_ns")
		without(theirs[i]["source"].(map[string]any), "version", "sequence", "ts_us", "ts_ns")
		without(ours[i]["source"].(map[string]any), "command_id", "epoch", "run")
		assert.Equal(t, exact(theirs[i]), exact(ours[i]), "%+v", requests[i])
	}
}

func decodeAll(t *testing.T, lines []byte) (events []map[string]any) {
	decoder := json.NewDecoder(bytes.NewReader(lines))
	decoder.UseNumber()
	for {
		var event map[string]any
		if err := decoder.Decode(&event); err != nil {
			require.ErrorIs(t, err, io.EOF)
			return events
		}
		events = append(events, event)
	}
}

func without(object map[string]any, names ...string) {
	maps.DeleteFunc(object, func(name string, _ any) bool { return slices.Contains(names, name) })
}

// exact gives each number one spelling, so that 6.3860127806052E13 equals 63860127806052.
func exact(value any) any {
	switch v := value.(type) {
	case json.Number:
		n, _ := new(big.Rat).SetString(v.String())
		return json.Number(n.RatString())
	case map[string]any:
		for name := range v {
			v[name] = exact(v[name])
		}
	}
	return value
}
