package doctor

import (
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"
	"text/tabwriter"

	"github.com/apdex-stream/apdex-stream/internal/rawjson"
	"github.com/apdex-stream/apdex-stream/internal/redact"
)

// cellWidth fits a UUID.
const cellWidth = 38

// spread picks up to n items from all over a list.
func spread[T any](items []T, n int) []T {
	picked := make([]T, min(n, len(items)))
	for i := range picked {
		picked[i] = items[i*len(items)/len(picked)]
	}
	return picked
}

// PrintJSON writes up to n rows of each table, and as many failures, as JSON lines.
func PrintJSON(w io.Writer, sample Sample, n int) error {
	type line struct {
		Table string          `json:"table"`
		Row   json.RawMessage `json:"row,omitempty"`
		Error string          `json:"error,omitempty"`
	}
	var lines []line
	for _, table := range slices.Sorted(maps.Keys(sample.Rows)) {
		for _, row := range spread(sample.Rows[table], n) {
			if !json.Valid(row) {
				row = rawjson.AppendString(nil, string(row))
			}
			lines = append(lines, line{Table: table, Row: row})
		}
	}
	for _, failure := range spread(sample.Failures, n) {
		lines = append(lines, line{Table: "dead_letters", Error: failure})
	}
	out := json.NewEncoder(w)
	out.SetEscapeHTML(false)
	for _, l := range lines {
		if err := out.Encode(l); err != nil {
			return err
		}
	}
	return nil
}

// PrintTables writes up to n rows of each table side by side: a row has too many columns for a line.
func PrintTables(w io.Writer, sample Sample, n int) error {
	var out bytes.Buffer
	stored := 0
	for _, table := range slices.Sorted(maps.Keys(sample.Rows)) {
		rows := sample.Rows[table]
		stored += len(rows)
		fmt.Fprintf(&out, "%s (%d of %d)\n%s\n", redact.Printable(table), min(n, len(rows)), len(rows), sideBySide(spread(rows, n)))
	}
	if failed := len(sample.Failures); failed > 0 {
		fmt.Fprintf(&out, "dead_letters (%d of %d)\n", min(n, failed), failed)
		for _, failure := range spread(sample.Failures, n) {
			fmt.Fprintf(&out, "  %s\n", redact.Printable(failure))
		}
		out.WriteString("\n")
	}
	fmt.Fprintf(&out, "Events read: %d. Rows to store: %d, to cancel: %d, to dead_letters: %d. Nothing was written.\n",
		sample.Read, stored, sample.Cancels, len(sample.Failures))
	for _, caveat := range sample.Caveats() {
		out.WriteString(redact.Printable(caveat) + "\n")
	}
	aligned := tabwriter.NewWriter(w, 0, 0, 2, ' ', 0)
	if _, err := aligned.Write(out.Bytes()); err != nil {
		return err
	}
	return aligned.Flush()
}

func sideBySide(rows [][]byte) string {
	var (
		names  []string
		cells  = map[string][]string{}
		fields rawjson.Fields
		buf    []byte
	)
	put := func(row int, name string, text []byte) {
		if cells[name] == nil {
			names, cells[name] = append(names, name), make([]string, len(rows))
		}
		cell := []rune(redact.Printable(string(text)))
		if len(cell) > cellWidth {
			cell = append(cell[:cellWidth-1], '…')
		}
		cells[name][row] = string(cell)
	}
	for i, row := range rows {
		for fields.Reset(row); fields.Next(); {
			put(i, redact.Printable(string(fields.Key())), fields.Value().Text(&buf))
		}
		if fields.Err() != nil {
			put(i, "(not a JSON object)", row)
		}
	}
	var text strings.Builder
	for _, name := range names {
		text.WriteString("  " + name + "\t" + strings.Join(cells[name], "\t") + "\n")
	}
	return text.String()
}
