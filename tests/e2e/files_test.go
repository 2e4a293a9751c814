package e2e

import (
	"bytes"
	"compress/gzip"
	"fmt"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	"golang.org/x/text/encoding/unicode"

	"github.com/apdex-stream/apdex-stream/tests/chtest"
	"github.com/apdex-stream/apdex-stream/tests/harness"
)

// noteEvents returns inserts of the ids from from up to to, one a line. The ids need all 64 bits.
func noteEvents(from, to int, note string) string {
	var events strings.Builder
	for id := from; id < to; id++ {
		fmt.Fprintf(&events, `{"after":{"id":%d,"note":"%s"},"source":{"db":"erp","table":"notes","lsn":%d},"op":"c"}`+"\n", 1<<60+id, note, id+1)
	}
	return events.String()
}

func TestAnInputIsReadWholeOrTheRunFails(t *testing.T) {
	long(t)
	t.Parallel()
	const file, documents = "file: {paths: [events], delete_on_finish: true}", "file: {paths: [events], delete_on_finish: true, scanner: {json_documents: {}}}"
	around := func(middle string) string { return noteEvents(0, 10, "") + middle + noteEvents(11, 100, "") }
	long := around(noteEvents(10, 11, strings.Repeat("я", 400_000)))
	huge := around(noteEvents(10, 11, strings.Repeat("x", 65<<20)))
	// U+040A holds the byte of a line break.
	utf16, err := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(noteEvents(0, 100, "Њ"))
	require.NoError(t, err)
	var zipped bytes.Buffer
	zip := gzip.NewWriter(&zipped)
	_, _ = zip.Write([]byte(noteEvents(0, 100, "")))
	require.NoError(t, zip.Close())

	for name, c := range map[string]struct {
		input, content string
		rows, letters  int
		failure        string
	}{
		"a long line":              {input: file, content: long, rows: 100},
		"a long line on stdin":     {input: "stdin: {}", content: long, rows: 100},
		"another delimiter":        {input: "stdin: {scanner: {lines: {custom_delimiter: '|;'}}}", content: strings.ReplaceAll(long, "\n", "|;"), rows: 100},
		"a line over the limit":    {input: file, content: huge, rows: 99, letters: 1},
		"UTF-16 lines":             {input: file, content: utf16, rows: 100},
		"UTF-16 documents":         {input: documents, content: utf16, rows: 100},
		"a stray line":             {input: documents, content: around("Processed 10 messages\n"), rows: 10, failure: "events cannot be read past its first 10 messages"},
		"a last document cut off":  {input: documents, content: noteEvents(0, 10, "") + `{"after":`, rows: 10, failure: "unexpected EOF"},
		"a document too large":     {input: documents, content: huge, rows: 10, failure: "64 MiB"},
		"a file too large for one": {input: "stdin: {scanner: {to_the_end: {}}}", content: huge, failure: "64 MiB"},
		"an array that never ends": {input: "stdin: {scanner: {json_array: {}}}", content: "[" + noteEvents(0, 1, ""), rows: 1, failure: "standard input cannot be read"},
		"a long line, old codec":   {input: "stdin: {codec: lines, max_buffer: 1000}", content: long, rows: 10, failure: "too long"},
		"a cut archive":            {input: "stdin: {scanner: {decompress: {algorithm: gzip}}}", content: zipped.String()[:20], failure: "unexpected EOF"},
		"a pattern with no file":   {input: "file: {paths: [events, '*.jsonl']}", content: long, failure: `no file matches "*.jsonl"`},
		"a file that is missing":   {input: "file: {paths: [evnets]}", failure: "evnets"},
		"an Avro file":             {input: "stdin: {}", content: "Obj\x01\x04\x14avro.codec", failure: "JsonConverter"},
		"two databases": {
			input: "stdin: {}", content: noteEvents(0, 1, "") + strings.Replace(noteEvents(0, 1, "copy"), "erp", "erp_copy", 1), rows: 1, failure: "would overwrite",
		},
	} {
		t.Run(name, func(t *testing.T) {
			dsn := chtest.DSN(t)
			db := chtest.Connect(t, dsn)
			require.NoError(t, db.Exec(t.Context(), "CREATE TABLE notes (id Int64, note String, sign Int8) ENGINE = CollapsingMergeTree(sign) ORDER BY id"))
			env := harness.Env{Dir: t.TempDir(), Vars: map[string]string{"CLICKHOUSE_DSN": dsn}, Stdin: c.content}
			harness.WriteFile(t, env.Dir, "events", c.content)
			harness.WriteFile(t, env.Dir, "notes.yaml",
				"input: {"+c.input+"}\npipeline: {processors: [debezium_to_sign: {}]}\noutput: {clickhouse_collapse: {table: notes}}")

			result := env.Run(t, "-c", "notes.yaml")
			require.Equal(t, c.failure == "", result.Code == 0)
			require.Equal(t, c.failure == "", strings.Contains(result.Stderr, "all of it is delivered"))
			require.Contains(t, result.Stderr, c.failure)
			var rows, letters, letterBytes uint64
			require.NoError(t, db.QueryRow(t.Context(), "SELECT count() FROM notes FINAL").Scan(&rows))
			require.EqualValues(t, c.rows, rows)
			if c.failure == "" {
				require.NoError(t, db.QueryRow(t.Context(), "SELECT count(), sum(length(raw)) FROM dead_letters").Scan(&letters, &letterBytes))
				require.EqualValues(t, c.letters, letters)
				require.Less(t, letterBytes, uint64(10_000))
			}
			if strings.Contains(c.input, "delete_on_finish") && c.rows == 100 {
				require.NoFileExists(t, filepath.Join(env.Dir, "events"))
			} else {
				require.FileExists(t, filepath.Join(env.Dir, "events"))
			}
		})
	}
}
