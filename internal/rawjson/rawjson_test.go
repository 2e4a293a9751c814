package rawjson

import (
	"bytes"
	"encoding/json"
	"errors"
	"math/big"
	"regexp"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/stretchr/testify/require"

	"github.com/apdex-stream/apdex-stream/tests/mutate"
)

func FuzzFieldsAgreeWithTheStandardLibrary(f *testing.F) {
	for _, seed := range mutate.Corpus(
		`{}`, ` { "a" : 1 , "b":[1,{"c":null}],"d":-0.5e+3 } `, `{"Имя\u0416":"\ud83d\ude00 \ud83d \"q\" \\ \/ \n"}`,
		`{"a":1,}`, `{,"a":1}`, `{"a":01}`, `{"a":1.}`, `{"a":tru}`, `{"a":"x`, `{"a":"\x"}`, `{"a":[1,]}`, `{"a":1}{}`,
		"{\"a\":\"0123456789\t\"}", `{"a":"\u12"}`, `[1]`, ``, "{}\x00", `{"a":{"b":1,}}`, `{"a":"x\`,
	) {
		f.Add([]byte(seed))
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		got := map[string]json.RawMessage{}
		var fields Fields
		for fields.Reset(data); fields.Next(); {
			got[string(fields.Key())] = json.RawMessage(fields.Value())
		}
		if errors.Is(fields.Err(), ErrTooDeep) || !utf8.Valid(data) {
			return
		}
		var want map[string]json.RawMessage
		if json.Unmarshal(data, &want) != nil || want == nil {
			require.Error(t, fields.Err())
			return
		}
		require.NoError(t, fields.Err())
		require.Equal(t, want, got)

		for _, raw := range got {
			if Value(raw).Kind() != String {
				continue
			}
			var text, again string
			require.NoError(t, json.Unmarshal(raw, &text))
			require.Equal(t, text, string(Value(raw).Text(new([]byte))))
			require.NoError(t, json.Unmarshal(AppendString(nil, text), &again))
			require.Equal(t, text, again)
		}
	})
}

func FuzzMembersAgreeWithTheStandardLibraryWhateverCameBefore(f *testing.F) {
	const first = `{"a":"{\"Конф\":\"1\",\"b\":\"\"}","n":12, "\u0416" :[1,{"c":null}],"z":0,"s":"0123456789"}`
	for _, seed := range mutate.Corpus(first, first+" ", first+"{}", `{}`, strings.Replace(first, "12", "-1.5e3", 1), strings.Replace(first, ":0,", ": 0,", 1),
		strings.Replace(first, ":0,", ":01,", 1), strings.Replace(first, `"n"`, `"m"`, 1), strings.Replace(first, `1\"`, `1\\"`, 1), strings.Replace(first, "Конф", "\t", 1)) {
		f.Add([]byte(first), []byte(seed))
		f.Add([]byte(seed), []byte(first))
	}
	f.Fuzz(func(t *testing.T, before, data []byte) {
		var (
			m      Members
			names  []string
			layout int
		)
		for _, object := range [][]byte{before, data, data} {
			err := m.Read(object)
			if errors.Is(err, ErrTooDeep) || !utf8.Valid(object) {
				return
			}
			var want map[string]json.RawMessage
			if json.Unmarshal(object, &want) != nil || want == nil {
				require.Error(t, err)
				continue
			}
			require.NoError(t, err)
			require.True(t, m.Holds(object))
			if m.Layout != layout {
				names, layout = nil, m.Layout
				for _, name := range m.Names {
					names = append(names, string(name))
				}
			}
			got := map[string]json.RawMessage{}
			for i, value := range m.Values {
				got[names[i]] = json.RawMessage(value)
			}
			require.Equal(t, want, got)
		}
	})
}

func TestEveryShortRunOfEscapesEndsAStringWhereItShould(t *testing.T) {
	const alphabet, length = "\\\"a\n", 7
	for n := range 1 << (2 * length) {
		var run []byte
		for i := range length {
			run = append(run, alphabet[n>>(2*i)&3])
		}
		for _, lead := range []string{`"`, `"\"abc`} {
			text := []byte(lead + string(run) + `"        `)
			var want json.RawMessage
			if end := stringEnd(text, 0); end != 0 {
				require.NoError(t, json.NewDecoder(bytes.NewReader(text)).Decode(&want), "%q", text)
				require.Equal(t, string(want), string(text[:end]))
			}
		}
	}
}

func FuzzScaledAgreesWithExactFractions(f *testing.F) {
	for _, seed := range mutate.Corpus(
		"0.054", "5.4E-2", "6.3860127806052E13", "-1.123", "0.0545", "0", "-0.000", "1.0000000000000000000000", "1e400",
		"9223372036854775807", "9223372036854775808", "-9223372036854775808", "18446744073709551616", "", "-", "1,5", "AA==", "1e",
	) {
		f.Add(seed, uint8(0))
		f.Add(seed, uint8(3))
	}
	decimal := regexp.MustCompile(`^-?(\d+\.?\d*|\.\d+)([eE][-+]?(\d+))?$`)
	f.Fuzz(func(t *testing.T, text string, scale uint8) {
		got, err := Scaled([]byte(text), int(scale))
		parts := decimal.FindStringSubmatch(text)
		if parts == nil {
			require.ErrorIs(t, err, ErrNotNumber)
			return
		}
		if len(parts[3]) > 3 {
			return
		}
		want, _ := new(big.Rat).SetString(text)
		want.Mul(want, new(big.Rat).SetInt(new(big.Int).Exp(big.NewInt(10), big.NewInt(int64(scale)), nil)))
		switch {
		case !want.IsInt():
			require.ErrorIs(t, err, ErrInexact)
		case !want.Num().IsInt64():
			require.ErrorIs(t, err, ErrRange)
		default:
			require.NoError(t, err)
			require.Equal(t, want.Num().Int64(), got)
		}
	})
}

func TestNestingPastTheLimitIsRefused(t *testing.T) {
	walk := func(depth int) error {
		var f Fields
		f.Reset([]byte(`{"a":` + strings.Repeat("[", depth-1) + strings.Repeat("]", depth-1) + `}`))
		f.Next()
		return f.Err()
	}
	require.NoError(t, walk(MaxDepth))
	require.ErrorIs(t, walk(MaxDepth+1), ErrTooDeep)
	require.ErrorIs(t, walk(1_000_000), ErrTooDeep)
}

func TestWalkingAllocatesNothing(t *testing.T) {
	data := []byte(`{"a":"b\n","c":{"d":[1,2]},"e":1.5}`)
	var f Fields
	var last Value
	require.Zero(t, testing.AllocsPerRun(10, func() {
		for f.Reset(data); f.Next(); {
			last = f.Value()
		}
	}))
	require.True(t, bytes.Equal(last, []byte("1.5")))
}
