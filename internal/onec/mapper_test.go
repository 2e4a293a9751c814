package onec

import (
	"encoding/base64"
	"encoding/json"
	"fmt"
	"maps"
	"math/big"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/apdex-stream/apdex-stream/tests/mutate"
)

// The values of one real INSERT into the register, logged by platform 8.3.24 on PostgreSQL, and
// what they stand for.
const realComment = `{"Разд":[0],"КонфВер":"1.0.0.1","Конф":"Учебная конфигурация","Платф":"8.3.24.1624"}`

type object = map[string]any

var (
	realRef = []byte{0xA6, 0xAC, 0xB4, 0x2E, 0x99, 0x64, 0xE9, 0x84, 0x11, 0xEF, 0x53, 0x40, 0xF9, 0x19, 0xA9, 0x9D}
	realRow = object{
		"_Fld4822RRef": realRef, "_Fld4823": 63860127806052, "_Fld4824": 1, "_Fld4825": "2024-08-24 20:00:00", "_Fld4826": "0.054",
		"_Fld4827": 1, "_Fld4828": realComment, "_Fld4829": "2024-08-24 20:23:26", "_Fld4830": 63860127806106,
		"_Fld4831": "Администратор", "_Fld4832": "2024-08-24 20:23:26", "_Fld4833": false,
	}
	realMeasurement = object{
		"domain": "orders", "operation_id": "f919a99d-5340-11ef-a6ac-b42e9964e984", "started_at": "2024-08-24T20:23:26.052Z",
		"session": 1.0, "recorded_at": "2024-08-24T20:23:26Z", "duration_ms": 54.0, "weight": 1.0, "user": "Администратор", "failed": false,
		"comment": realComment, "platform_version": "8.3.24.1624", "config_name": "Учебная конфигурация", "config_version": "1.0.0.1", "client": "",
	}
	recorded = time.Date(2024, 8, 24, 20, 23, 26, 0, time.UTC)
)

func with(base, changes object) object {
	merged := maps.Clone(base)
	maps.Copy(merged, changes)
	return merged
}

func named(t Table, source string, columns map[string]string) Table {
	t.Source = source
	for i, c := range t.Columns {
		if c.Source == "" {
			t.Columns[i].Source = columns[c.Field]
		}
	}
	return t
}

func mapping() *Mapping {
	return &Mapping{Domain: "orders", Tables: []Table{
		named(Measurements(), "_InfoRg4821", map[string]string{
			"operation": "_Fld4822RRef", "started_at": "_Fld4823", "session": "_Fld4824", "duration": "_Fld4826", "weight": "_Fld4827",
			"comment": "_Fld4828", "recorded_at": "_Fld4829", "user": "_Fld4831", "failed": "_Fld4833",
		}),
		named(Operations(), "_Reference105", map[string]string{"name": "_Fld2001", "target": "_Fld2004"}),
		named(ProfileLines("_Reference7"), "_Reference7_VT8", map[string]string{"line": "_LineNo9", "operation": "_Fld10RRef", "target": "_Fld11"}),
	}}
}

func apply(t *testing.T, m *Mapping, row Row, values object) (mapped object, err error) {
	t.Helper()
	row.JSON, err = json.Marshal(values)
	require.NoError(t, err)
	out, _, err := NewMapper(m).Append(nil, row)
	if len(out) > 0 {
		require.NoError(t, json.Unmarshal(out, &mapped))
	}
	return mapped, err
}

func measure(t *testing.T, m *Mapping, changes object) object {
	t.Helper()
	mapped, err := apply(t, m, Row{Table: "_InfoRg4821"}, with(realRow, changes))
	require.NoError(t, err, changes)
	return mapped
}

func TestTheRealRowIsTheSameInEveryConnectorMode(t *testing.T) {
	start := big.NewInt(63860127806052).Bytes()
	for _, form := range []object{
		{},
		{"_Fld4823": start, "_Fld4824": "AQ==", "_Fld4826": "Ng==", "_Fld4827": "AQ=="},
		{"_Fld4823": object{"scale": 0, "value": start}, "_Fld4826": object{"scale": 3, "value": "Ng=="}},
		{"_Fld4823": "63860127806052", "_Fld4824": "1", "_Fld4827": "1"},
		{"_Fld4823": json.Number("6.3860127806052E13"), "_Fld4824": json.Number("1.0"), "_Fld4826": json.Number("5.4E-2")},
		{"_Fld4822RRef": "a6acb42e9964e98411ef5340f919a99d", "_Fld4833": "00"},
		{"_Fld4822RRef": "0xA6ACB42E9964E98411EF5340F919A99D", "_Fld4833": "0x00"},
		{"_Fld4822RRef": base64.URLEncoding.EncodeToString(realRef), "_Fld4833": "AA=="},
		{"_Fld4822RRef": base64.RawURLEncoding.EncodeToString(realRef), "_Fld4833": "AA"},
	} {
		require.Equal(t, realMeasurement, measure(t, mapping(), form), form)
	}
}

func TestEveryTimeModeGivesTheSameDateAtBothYearOffsets(t *testing.T) {
	for _, offset := range []int{0, 2000} {
		m := mapping()
		m.YearOffset = offset
		for stored, want := range map[time.Time]string{
			recorded.AddDate(offset, 0, 0):                             "2024-08-24T20:23:26Z",
			time.Date(2024+offset, 2, 29, 0, 0, 0, 0, time.UTC):        "2024-02-29T00:00:00Z",
			time.Date(max(1753, offset+1), 1, 1, 0, 0, 0, 0, time.UTC): "1970-01-01T00:00:00Z",
		} {
			for _, form := range []any{
				stored.UnixMilli(), stored.UnixMicro(), stored.Unix() * 1e9, // the last overflows in the year 4024
				json.Number(fmt.Sprint(stored.Unix(), "000000000")),
				stored.Format(time.RFC3339), stored.Format("2006-01-02T15:04:05.0000000"),
				object{"year": stored.Year(), "month": stored.Month(), "day": stored.Day(), "hour": stored.Hour(), "minute": stored.Minute(), "second": stored.Second(), "picoseconds": 0},
			} {
				require.Equal(t, want, measure(t, m, object{"_Fld4829": form, "_Fld4823": 0})["recorded_at"], form)
			}
		}
	}
}

func TestTheStartTimeDecidesAnAmbiguousDecimal(t *testing.T) {
	require.Equal(t, 1234000.0, measure(t, mapping(), object{"_Fld4823": "63860127806052", "_Fld4826": "1234"})["duration_ms"])
	// As base64, "1234" is the bytes d7 6d f8.
	cancel, err := apply(t, mapping(), Row{Table: "_InfoRg4821", Cancel: true}, with(realRow, object{"_Fld4823": big.NewInt(63860127806052).Bytes(), "_Fld4826": "1234"}))
	require.NoError(t, err)
	require.Equal(t, float64(0xd76df8-1<<24), cancel["duration_ms"])
}

func TestWhatCannotBeAMeasurementIsRefusedAndCanStillBeCancelled(t *testing.T) {
	for want, changes := range map[string]object{
		`(duration): "-5" is below zero`:                 {"_Fld4826": "-5"},
		`(duration): 63860127806106 is over ten years`:   {"_Fld4826": 63860127806106},
		`(weight): -1 is below zero`:                     {"_Fld4827": -1},
		`(session): -1 is below zero`:                    {"_Fld4824": -1},
		`(started_at) gives a start on 2055-08-25, and `: {"_Fld4823": recorded.AddDate(2000, 0, 0).UnixMilli()},
	} {
		_, err := apply(t, mapping(), Row{Table: "_InfoRg4821"}, with(realRow, changes))
		require.ErrorContains(t, err, want)
		_, err = apply(t, mapping(), Row{Table: "_InfoRg4821", Cancel: true}, with(realRow, changes))
		require.NoError(t, err)
	}
	require.Zero(t, measure(t, mapping(), object{"_Fld4826": "0.000"})["duration_ms"], "a row per unit can round to nothing")
}

func TestAPublishedReferenceAndAnEmptyRow(t *testing.T) {
	require.Equal(t, "040727cc-9ec0-4fbc-ae4d-415a6e83af72", measure(t, mapping(), object{"_Fld4822RRef": "0xAE4D415A6E83AF724FBC9EC0040727CC"})["operation_id"])
	empty := measure(t, mapping(), object{"_Fld4822RRef": make([]byte, 16), "_Fld4823": 0, "_Fld4829": "0001-01-01T00:00:00Z"})
	require.Equal(t, with(realMeasurement, object{
		"operation_id": "00000000-0000-0000-0000-000000000000", "started_at": "1970-01-01T00:00:00Z", "recorded_at": "1970-01-01T00:00:00Z",
	}), empty)
}

func TestCommentsGiveTheVersionsThatAreWhole(t *testing.T) {
	for comment, want := range map[string]Versions{
		`{"Platform0":"8.3.25","Conf":"ERP","ConfVer":"2.5","InfCl":"Thin client","AddlInf":{"ConfVer":"no"}}`: {"8.3.25", "ERP", "2.5", "Thin client"},
		"{\r\n\"КонфВер\": \"2.5\",\r\n\"ИнфКл\": \"Тонкий\",\r\n\"Платф\": \"8.3.2":                           {ConfigVersion: "2.5", Client: "Тонкий"},
		`{"КонфВер":25}`: {}, `просто текст`: {}, `eyes`: {}, ``: {},
	} {
		require.Equal(t, with(realMeasurement, object{
			"comment": comment, "platform_version": want.Platform, "config_name": want.Config, "config_version": want.ConfigVersion, "client": want.Client,
		}), measure(t, mapping(), object{"_Fld4828": comment}))
	}
}

func TestAValueThatCannotBeStoredExactlyIsRefused(t *testing.T) {
	for want, changes := range map[string]object{
		`_InfoRg4821._Fld4826 (duration): "0.0545" has more than 3 decimal places`: {"_Fld4826": "0.0545"},
		"is not a decimal number":    {"_Fld4826": "0,054"},
		"is out of range":            {"_Fld4824": "99999999999999999999"},
		"is not a start time":        {"_Fld4823": 1724531006052},
		"is not a 1C reference":      {"_Fld4822RRef": "AQ=="},
		"is not a 1C boolean":        {"_Fld4833": "Ag=="},
		"is not text":                {"_Fld4831": 5},
		"is not a date":              {"_Fld4829": "24.08.2024"},
		"counts seconds":             {"_Fld4829": recorded.Unix()},
		"set year_offset to 2000":    {"_Fld4829": "4024-08-24T20:23:26Z"},
		"outside the 1970 to 2106":   {"_Fld4829": "2224-08-24T20:23:26Z"},
		"has a fraction of a second": {"_Fld4829": "2024-08-24T20:23:26.5Z"},
		"is a filler":                {"_Fld4829": 0},
		"not a value that 1C stores": {"_Fld4827": nil},
		"reselect":                   {"_Fld4828": "__debezium_unavailable_value"},
		"set base64_text to true":    {"_Fld4828": []byte(realComment)},
	} {
		_, err := apply(t, mapping(), Row{Table: "_InfoRg4821"}, with(realRow, changes))
		require.ErrorContains(t, err, want)
	}

	shifted := mapping()
	shifted.YearOffset = 2000
	_, err := apply(t, shifted, Row{Table: "_InfoRg4821"}, realRow)
	require.ErrorContains(t, err, "set year_offset to 0")

	_, err = apply(t, mapping(), Row{Table: "_Reference105"}, object{"_IDRRef": realRef, "_Description": "", "_Fld1": 1})
	require.EqualError(t, err, "_Reference105 has no column _Fld2001: correct name in onec_apdex; its columns are _Description, _Fld1, _IDRRef")
}

func TestACancelNeedsOnlyItsKey(t *testing.T) {
	cancel := Row{Table: "_InfoRg4821", Cancel: true}
	mapped, err := apply(t, mapping(), cancel, with(realRow, object{"_Fld4828": "__debezium_unavailable_value", "_Fld4833": nil}))
	require.NoError(t, err)
	require.Equal(t, with(realMeasurement, object{"comment": "", "platform_version": "", "config_name": "", "config_version": ""}), mapped)

	_, err = apply(t, mapping(), cancel, with(realRow, object{"_Fld4826": nil}))
	require.ErrorContains(t, err, "REPLICA IDENTITY FULL")
}

func TestTablesAreFoundInAnyCaseAsTheirTwinOrByTheirColumns(t *testing.T) {
	lower := object{}
	for name, value := range realRow {
		lower[strings.ToLower(name)] = value
	}
	for _, table := range []string{"_inforg4821", "_InfoRg4821X1", ""} {
		mapped, err := apply(t, mapping(), Row{Table: table}, lower)
		require.NoError(t, err)
		require.Equal(t, realMeasurement, mapped)
	}
	_, err := apply(t, mapping(), Row{Table: "_InfoRg4812"}, realRow)
	require.ErrorContains(t, err, "correct measurements.table")
	_, err = apply(t, mapping(), Row{Table: "_Document1"}, object{"_IDRRef": realRef})
	require.ErrorIs(t, err, ErrOtherTable)
}

func TestOneMapperFollowsAChangeInTheColumns(t *testing.T) {
	mapper := NewMapper(mapping())
	for _, row := range []string{
		`{"_IDRRef":"pqy0Lplk6YQR71NA+RmpnQ==","_Fld2001":"a","_Description":"b","_Fld2004":"2.50"}`,
		`{"_IDRRef":"pqy0Lplk6YQR71NA+RmpnQ==","_Fld9":1,"_Description":"b","_Fld2001":"a","_Fld2004":"APo="}`,
		`{"_Fld2004":2.5,"_Description":"b","_Fld2001":"a","_IDRRef":"pqy0Lplk6YQR71NA-RmpnQ=="}`,
	} {
		out, table, err := mapper.Append(nil, Row{Table: "_Reference105", JSON: []byte(row)})
		require.NoError(t, err)
		require.Equal(t, 1, table)
		require.JSONEq(t, `{"domain":"orders","operation_id":"f919a99d-5340-11ef-a6ac-b42e9964e984","name":"a","title":"b","target_ms":2500,"priority":0,"per_unit":false}`, string(out))
	}
}

func TestAProfileTargetHasOneDecimalPlace(t *testing.T) {
	mapped, err := apply(t, mapping(), Row{Table: "_Reference7_VT8"}, object{"_Reference7_IDRRef": realRef, "_LineNo9": "Aw==", "_Fld10RRef": realRef, "_Fld11": []byte{25}})
	require.NoError(t, err)
	require.Equal(t, []any{3.0, 2500.0}, []any{mapped["line"], mapped["target_ms"]})
}

func TestKeepHistoryHoldsBackOnlyOldDeletes(t *testing.T) {
	m := mapping()
	m.KeepOlderThan = 30 * 24 * time.Hour
	edge := recorded.Add(m.KeepOlderThan)
	for _, c := range []struct {
		row     Row
		applied bool
	}{
		{Row{Cancel: true, Delete: true, Time: edge}, true},
		{Row{Cancel: true, Delete: true, Time: edge.Add(time.Millisecond)}, false},
		{Row{Cancel: true, Time: edge.AddDate(1, 0, 0)}, true},
		{Row{Time: edge.AddDate(1, 0, 0)}, true},
	} {
		mapped, err := apply(t, m, c.row, realRow)
		require.NoError(t, err)
		require.Equal(t, c.applied, mapped != nil, c.row)
	}
	_, err := apply(t, m, Row{Cancel: true, Delete: true}, realRow)
	require.ErrorContains(t, err, "source.ts_ms")
}

func TestAMaskedUserIsItsKeyedHash(t *testing.T) {
	m := mapping()
	m.MaskSecret = "Jefe" // test case 2 of RFC 4231
	require.Equal(t, "user-5bdcc146bf60", measure(t, m, object{"_Fld4831": "what do ya want for nothing?"})["user"])
}

func TestPostgreSQLTextAsBytesIsDecodedOnRequest(t *testing.T) {
	m := mapping()
	m.Base64Text = true
	require.Equal(t, realMeasurement, measure(t, m, object{"_Fld4828": []byte(realComment), "_Fld4831": []byte("Администратор")}))
}

func TestMappingAMeasurementAllocatesNothing(t *testing.T) {
	data, err := json.Marshal(with(realRow, object{"_Fld4823": big.NewInt(63860127806052).Bytes(), "_Fld4826": "Ng==", "_Fld4829": recorded.UnixMilli()}))
	require.NoError(t, err)
	mapper, buf := NewMapper(mapping()), make([]byte, 0, 1024)
	require.Zero(t, testing.AllocsPerRun(10, func() { _, _, err = mapper.Append(buf, Row{Table: "_InfoRg4821", JSON: data}) }))
	require.NoError(t, err)
}

func FuzzAnyValueGivesValidJSONOrAnError(f *testing.F) {
	for i, seed := range mutate.Corpus(`"pqy0Lplk6YQR71NA+RmpnQ=="`, `"OhSY0VZk"`, `1e3`, `{"scale":3,"value":"Ng=="}`, `"{\"Конф\":\"a"`, `64838435006000000000`, `"AQ=="`) {
		f.Add(uint8(i), []byte(seed))
	}
	f.Fuzz(func(t *testing.T, column uint8, value []byte) {
		if !json.Valid(value) {
			return
		}
		m := mapping()
		columns := m.Tables[0].Columns
		mapped, err := apply(t, m, Row{Table: "_InfoRg4821"}, with(realRow, object{columns[int(column)%len(columns)].Source: json.RawMessage(value)}))
		require.Equal(t, err == nil, len(mapped) == len(realMeasurement))
	})
}
