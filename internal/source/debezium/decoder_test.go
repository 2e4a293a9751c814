package debezium

import (
	"bytes"
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/apdex-stream/apdex-stream/internal/change"
	"github.com/apdex-stream/apdex-stream/internal/rawjson"
	"github.com/apdex-stream/apdex-stream/tests/mutate"
)

// All messages here are synthetic.
const (
	where  = `"connector":"sqlserver","ts_ms":1700000000123,"db":"shop","schema":"dbo","table":"goods","change_lsn":"0000002a:00000f30:0002","commit_lsn":"0000002a:00000f30:0004"`
	row    = `{"id":7,"name":"Чай","price":"1.123"}`
	insert = `{"before":null,"after":` + row + `,"source":{` + where + `,"event_serial_no":1},"op":"c","ts_ms":1700000009999}`

	columns  = `[{"type":"int32","field":"id"},{"type":"string","field":"name"},{"type":"bytes","name":"org.apache.kafka.connect.data.Decimal","parameters":{"scale":"3"},"field":"price"}]`
	schema   = `{"type":"struct","fields":[{"type":"struct","fields":` + columns + `,"field":"before"},{"type":"struct","fields":` + columns + `,"field":"after"}]}`
	flatTail = `"__op":"c","__deleted":"false","__table":"goods","__ts_ms":5,"__source_ts_ms":1700000000123,"__commit_lsn":"0000002a:00000f30:0004","__change_lsn":"0000002a:00000f30:0002","__event_serial_no":1}`
)

var (
	commit = change.LSN{0, 0, 0, 0x2a, 0, 0, 0x0f, 0x30, 0, 4}
	seq    = change.LSN{0, 0, 0, 0x2a, 0, 0, 0x0f, 0x30, 0, 2}
)

func edit(text string, pairs ...string) string { return strings.NewReplacer(pairs...).Replace(text) }

func decode(t *testing.T, message string) Event {
	t.Helper()
	event, err := NewDecoder(Options{}).Decode([]byte(message))
	require.NoError(t, err)
	return event
}

func TestEveryFormOfAnInsertGivesTheSameEvent(t *testing.T) {
	var indented bytes.Buffer
	require.NoError(t, json.Indent(&indented, []byte(insert), "", "\t"))
	precise := edit(insert, `"1.123"`, `"BGM="`)

	decoder := NewDecoder(Options{})
	for name, message := range map[string]string{
		"bare":                insert,
		"wrapped":             `{"schema":` + schema + `,"payload":` + precise + `}`,
		"wrapped, cached":     `{"schema":` + schema + `,"payload":` + precise + `} `,
		"payload first":       `{"payload":` + precise + `,"schema":` + schema + `}`,
		"null schema":         `{"schema":null,"payload":` + insert + `}`,
		"variable scale":      `{"schema":` + edit(schema, "org.apache.kafka.connect.data.Decimal", "io.debezium.data.VariableScaleDecimal") + `,"payload":` + edit(insert, `"1.123"`, `{"scale":3,"value":"BGM="}`) + `}`,
		"byte order mark":     "\ufeff" + insert + "\r",
		"registry's frame":    "\x00\x00\x00\x01\x2c" + insert,
		"source first":        `{"source":{` + where + `,"event_serial_no":1},"op":"c","after":` + row + `}`,
		"indented":            "\n" + indented.String(),
		"old source":          edit(insert, `"event_serial_no":1`, `"event_serial_no":"1","snapshot":false`),
		"new source":          edit(insert, `"event_serial_no":1`, `"event_serial_no":1,"ts_us":1700000000123000,"sequence":null,"snapshot":"false"`, `"op"`, `"transaction":{"id":"x"},"op"`),
		"upper-case LSN":      edit(insert, "2a:00000f30", "2A:00000F30"),
		"flattened":           row[:len(row)-1] + "," + flatTail,
		"flattened, wrapped":  `{"schema":{"type":"struct","fields":` + columns + `},"payload":{"id":7,"name":"Чай","price":"BGM=",` + flatTail + `}`,
		"flattened, prefixed": row[:len(row)-1] + "," + edit(flatTail, "__commit", "__source_commit", "__table", "__source_table"),
	} {
		event, err := decoder.Decode([]byte(message))
		require.NoError(t, err, name)
		require.JSONEq(t, row, string(event.After), name)
		located, err := decoder.Locate([]byte(message))
		require.NoError(t, err, name)
		event.After = nil
		require.Equal(t, event, located, name)
		event.Place, event.Sent = Place{}, time.Time{}
		require.Equal(t, Event{
			Op: 'c', Table: "goods", Time: time.UnixMilli(1700000000123), Progress: commit, Reached: commit,
			Position: change.Position{Commit: commit, Seq: seq, Serial: 1},
		}, event, name)
	}
}

func TestMessagesWithoutRowsAreNoError(t *testing.T) {
	for _, message := range []string{
		"", " \r", "\ufeff", "null", `{"schema":null,"payload":null}`,
		`{"ts_ms":1700000000000}`, `{"schema":{"type":"struct"},"payload":{"ts_ms":1}}`,
		`{"status":"BEGIN","id":"0000002a:00000f30:0004","ts_ms":1,"event_count":null,"data_collections":null}`,
		`{"source":{` + where + `},"databaseName":"shop","schemaName":"dbo","ddl":null,"tableChanges":[{"type":"CREATE"}]}`,
		`{"op":"m","source":{"lsn":5},"message":{"prefix":"x"}}`,
	} {
		require.Zero(t, decode(t, message).Op, message)
	}
}

func TestWhatCannotBeReadNamesItsFix(t *testing.T) {
	update := edit(insert, `"op":"c"`, `"op":"u"`)
	for message, want := range map[string]string{
		"\x00\x00\x00\x00\x07\x02\x10avro":                                              "JsonConverter",
		edit(insert, `"0000002a:00000f30:0004"`, `{"string":"0000002a:00000f30:0004"}`): "JsonConverter",
		`{"specversion":"1.0","data":{}}`:                                               "JsonConverter",
		edit(insert, `"op":"c"`, `"op":"d"`):                                            "REPLICA IDENTITY FULL",
		update:                                                                          "updates_without_before",
		edit(insert, `"op":"c"`, `"op":"t"`):                                            "truncated",
		edit(insert, `"op":"c"`, `"op":"x"`):                                            "should be r, c, u or d",
		edit(insert, row, "null"):                                                       "no after image",
		edit(insert, `"0000002a:00000f30:0004"`, "null"):                                "no position",
		edit(insert, `"0000002a:00000f30:0004"`, `null,"snapshot":"incremental"`):       "blocking snapshot",
		edit(insert, `"0000002a:00000f30:0002"`, "null"):                                "no change_lsn",
		edit(insert, "0000002a:00000f30:0004", "42"):                                    "source.commit_lsn",
		edit(insert, `"event_serial_no":1`, `"event_serial_no":-1`):                     "source.event_serial_no",
		edit(insert, "Чай", "\xd7\xe0\xe9"):                                             "save the file as UTF-8",
		row:                                                                             "add.fields",
		`{"id":7,"ts_ms":1}`:                                                            "add.fields",
		`{"id":7,"payload":null}`:                                                       "add.fields",
		`{"id":7,"__deleted":"true"}`:                                                   "no __op",
		`{"id":7,"__op":"c"}`:                                                           "no position",
		`{"id":7,` + edit(flatTail, `"__op":"c"`, `"__op":"u"`):                         "ExtractNewRecordState",
		`{"schema":` + schema + `,"payload":` + edit(insert, "1.123", "?") + `}`:        "column price",
		insert[:90]:                              "JSON ends after 90 bytes",
		insert + insert:                          "one event a line",
		`{"after":` + strings.Repeat("[", 1<<20): "128 levels",
		`{"after":"` + strings.Repeat("x", MaxMessageBytes) + `"}`:                       "64 MiB",
		edit(insert, `"after":`+row, `"after":"{}"`):                                     "no after image",
		edit(insert, `"connector":"sqlserver"`, `"connector":"sqlserver","epoch":70000`): "source.epoch",
	} {
		_, err := NewDecoder(Options{}).Decode([]byte(message))
		require.ErrorContains(t, err, want, rawjson.Value(message).Excerpt())
	}
}

func TestAnUnavailableValueIsTakenFromTheOtherImage(t *testing.T) {
	event := decode(t, `{"before":{"id":1,"a":"__debezium_unavailable_value","b":"AQI=","c":null},`+
		`"after":{"id":2,"a":"long","b":"X19kZWJleml1bV91bmF2YWlsYWJsZV92YWx1ZQ==","c":"__debezium_unavailable_value"},"op":"u","source":{`+where+`}}`)
	require.JSONEq(t, `{"id":1,"a":"long","b":"AQI=","c":null}`, string(event.Before))
	require.JSONEq(t, `{"id":2,"a":"long","b":"AQI=","c":"__debezium_unavailable_value"}`, string(event.After))
}

func TestPreciseDecimalsDecodeExactly(t *testing.T) {
	for _, c := range []struct {
		base64 string
		scale  int
		want   string
	}{
		{"B1g=", 4, "0.1880"}, {"DCY=", 4, "0.3110"}, {"BGM=", 3, "1.123"}, {"+50=", 3, "-1.123"}, {"AA==", 3, "0.000"},
		{"AIA=", 3, "0.128"}, {"Ng==", 3, "0.054"}, {"/w==", 0, "-1"}, {"AQ==", -2, "100"},
		{"AQAAAAAAAAAA", 2, "184467440737095516.16"}, {"/wAAAAAAAAAA", 0, "-18446744073709551616"},
	} {
		decoder := NewDecoder(Options{DecimalScales: map[string]int{"PRICE": c.scale}})
		event, err := decoder.Decode([]byte(edit(insert, "1.123", c.base64)))
		require.NoError(t, err)
		require.Equal(t, edit(row, "1.123", c.want), string(event.After))
	}
}

func TestEventsSortInTheOrderInWhichTheyMustWin(t *testing.T) {
	version := func(epoch uint16, op, source string) change.Version {
		event, err := NewDecoder(Options{Epoch: epoch}).Decode(fmt.Appendf(nil, `{"after":{},"op":%q,"source":{%s}}`, op, source))
		require.NoError(t, err)
		return event.Position.Version(1)
	}
	require.IsIncreasing(t, []change.Version{
		version(0, "r", `"commit_lsn":"00"`),
		version(0, "c", where+`,"event_serial_no":1`),
		version(0, "c", where+`,"event_serial_no":2`),
		version(9, "c", edit(where, ":0002", ":0001")+`,"command_id":2,"epoch":0`),
		version(0, "r", where),
		version(0, "r", where+`,"run":5`),
		version(1, "r", `"commit_lsn":"00"`),
	})
	// On PostgreSQL, a transaction that was open during the snapshot still outranks it.
	require.IsIncreasing(t, []change.Version{
		version(0, "r", `"lsn":900`), version(0, "r", `"lsn":1000`), version(0, "c", `"lsn":255`), version(0, "c", `"lsn":256`),
	})
}

func TestARestoreShowsAndARedeliveryDoesNot(t *testing.T) {
	for _, source := range []string{
		`"commit_lsn":"0000002a:00000f30:%04d","change_lsn":"0000002a:00000f30:0001"`,
		`"lsn":1,"sequence":"[\"%d\",\"1\"]"`,
	} {
		var water HighWater
		check := func(lsn, happened, sent int, inOrder bool) *Rewind {
			event := decode(t, fmt.Sprintf(`{"after":{},"op":"c","ts_ms":%d,"source":{"ts_ms":%d,`+source+`}}`, sent*1000, happened*1000, lsn))
			rewind := water.Check(&event, inOrder)
			if rewind == nil {
				water.Observe(&event)
			}
			return rewind
		}
		require.Nil(t, check(10, 100, 101, true))
		require.Nil(t, check(20, 200, 201, true))
		require.Nil(t, check(10, 100, 205, true), "sent again")
		require.Nil(t, check(30, 150, 230, true), "a long transaction, stamped with its start")
		require.Nil(t, check(25, 220, 240, true), "one that committed meanwhile, sent again to another partition")
		require.Nil(t, check(15, 231, 231, false), "the clocks may differ by that much")
		require.NotNil(t, check(15, 231, 231, true))
		require.NotNil(t, check(15, 300, 300, false))
	}
}

func TestOnlyAMessageThatCarriesOnIsSkimmed(t *testing.T) {
	postgres := `{"after":{},"source":{"ts_ms":1700000000123,"snapshot":"false","sequence":"[\"500\",\"510\"]","lsn":510},"op":"c"}`
	read := edit(insert, `"op":"c"`, `"op":"r"`, `"db"`, `"snapshot":"true","db"`)
	for _, c := range []struct {
		first, old, new string
		follows         bool
	}{
		{insert, "Чай", "a longer row", true},
		{insert, `"op":"c"`, `"op":"d"`, true},
		{insert, "f30:0004", "f31:0001", true},
		{insert, "f30:0004", "f30:0003", false},
		{insert, "1700000000123", "1700000000122", false},
		{insert, "1700000000123", "1700000010123", false},
		{insert, `"op":"c"`, `"op":"r"`, false},
		{insert, `"op":"c"`, `"op":"t"`, false},
		{insert, "shop", "shop_copy", false},
		{insert, insert, "{}", false},
		{postgres, "500", "511", true},
		{postgres, "500", "499", false},
		{postgres, "500", "99", false},
		{read, "Чай", "another", true},
		{read, `"true"`, `"last"`, false},
		{read, "f30:0004", "f31:0001", false},
	} {
		var s Skimmer
		s.Learn([]byte(c.first), new(decode(t, c.first)))
		require.Equal(t, c.follows, s.Follows([]byte(edit(c.first, c.old, c.new))), c.new)
	}
}

func TestARowsOwnSourceColumnIsNotTakenForTheEvents(t *testing.T) {
	event, err := NewDecoder(Options{}).Locate([]byte(edit(insert, row, `{"id":7,"source":{"lsn":9},"op":"d"}`)))
	require.NoError(t, err)
	require.Equal(t, []any{byte('c'), commit}, []any{event.Op, event.Reached})
}

func TestAnEventIsReadAlikeWhateverCameBefore(t *testing.T) {
	snapshot := edit(insert, `"op":"c"`, `"op":"r"`)
	messages := []string{
		insert, snapshot, edit(snapshot, `"id":7`, `"id":8`, "9999}", "9998}"), edit(snapshot, "goods", "books"), edit(snapshot, `"db":"shop",`, ""),
		edit(snapshot, `"commit_lsn"`, `"commit_lsx"`), edit(insert, `"shop"`, `shop`), `{"schema":null,"payload":` + snapshot + `}`, row[:len(row)-1] + "," + flatTail,
	}
	decoder, random, buffer := NewDecoder(Options{}), rand.New(rand.NewPCG(1, 1)), make([]byte, 0, 1000)
	for range 2000 {
		message := messages[random.IntN(len(messages))]
		want, wantErr := NewDecoder(Options{}).Decode([]byte(message))
		got, err := decoder.Decode(append(buffer, message...))
		require.Equal(t, wantErr, err, message)
		require.Equal(t, want, got, message)
	}
}

func TestDecodingABareEventAllocatesNothing(t *testing.T) {
	decoder, message := NewDecoder(Options{}), []byte(insert)
	require.Zero(t, testing.AllocsPerRun(10, func() { _, _ = decoder.Decode(message) }))
}

func FuzzDecodeGivesValidRowsOrAnError(f *testing.F) {
	for _, seed := range mutate.Corpus(
		insert,
		`{"schema":`+schema+`,"payload":`+edit(insert, `"1.123"`, `"BGM="`)+`}`,
		`{"id":7,`+flatTail,
		`{"before":{"a":"__debezium_unavailable_value"},"after":{"a":1},"op":"u","source":{"lsn":1,"sequence":"[null,\"1\"]"}}`,
		"\xff\xfe{\x00}\x00",
	) {
		f.Add([]byte(seed))
	}
	f.Fuzz(func(t *testing.T, message []byte) {
		decoder := NewDecoder(Options{})
		event, err := decoder.Decode(message)
		if located, err := decoder.Locate(message); err == nil && located.Op != 0 {
			var s Skimmer
			s.Learn(message, &located)
			s.Follows(message[1:])
		}
		again, errAgain := decoder.Decode(message)
		require.Equal(t, event, again, "the schema cache changed the result")
		require.Equal(t, err == nil, errAgain == nil)
		require.Equal(t, event.Op != 0, event.Before != nil || event.After != nil)
		for _, image := range [][]byte{event.Before, event.After} {
			require.True(t, image == nil || image[0] == '{' && json.Valid(image))
		}
	})
}

func BenchmarkSkim(b *testing.B) {
	var s Skimmer
	message := []byte(insert)
	event, err := NewDecoder(Options{}).Locate(message)
	require.NoError(b, err)
	for s.Learn(message, &event); b.Loop(); {
		s.Follows(message)
	}
}
