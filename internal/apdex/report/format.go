package report

import (
	"bufio"
	"cmp"
	"encoding/csv"
	"fmt"
	"io"
	"regexp"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/apdex-stream/apdex-stream/internal/rawjson"
	"github.com/apdex-stream/apdex-stream/internal/redact"
)

// Format prints a table.
type Format func(io.Writer, *Table) error

// ParseFormat returns the format named table, json or csv.
func ParseFormat(name string) (Format, error) {
	format, known := map[string]Format{"table": writeText, "json": writeJSON, "csv": writeCSV}[name]
	if !known {
		return nil, fmt.Errorf("--format %q: use table, json or csv", name)
	}
	return format, nil
}

// writeJSON writes an array with one object a line, its fields in the order of the columns.
func writeJSON(w io.Writer, t *Table) error {
	var out []byte
	if !t.continued {
		out = append(out, '[')
	}
	for r, row := range t.rows {
		if r > 0 || t.continued {
			out = append(out, ',')
		}
		out = append(out, "\n  {"...)
		for i, c := range row {
			if i > 0 {
				out = append(out, ", "...)
			}
			out = append(rawjson.AppendString(out, t.headings[i].name), ": "...)
			out = c.appendJSON(out)
		}
		out = append(out, '}')
	}
	switch {
	case len(t.rows) == 0:
		out = append(out, "]\n"...)
	case !t.more:
		out = append(out, "\n]\n"...)
	}
	_, err := w.Write(out)
	return err
}

func (c cell) appendJSON(out []byte) []byte {
	if c.kind == textual || c.kind == dated {
		return rawjson.AppendString(out, c.text)
	}
	return append(out, cmp.Or(c.text, "null")...)
}

// notTextToExcel matches what Excel would run as a formula, or turn into a number or a date, as it
// would the version 2.5.1.
var notTextToExcel = regexp.MustCompile(`^(\s*[=+\-@]|[\t\r]|\d+([.,:/-]\d+){0,2}$)`)

func excelText(text string) string {
	if notTextToExcel.MatchString(text) {
		return "'" + text
	}
	return text
}

// writeCSV writes what Excel with Russian regional settings opens by a double click: UTF-8 with a
// BOM, semicolons, decimal commas and CRLF.
func writeCSV(w io.Writer, t *Table) error {
	records := make([][]string, len(t.rows)+1)
	for _, h := range t.headings {
		records[0] = append(records[0], excelText(h.name))
	}
	for r, row := range t.rows {
		for _, c := range row {
			switch c.kind {
			case numeric:
				c.text = strings.Replace(c.text, ".", ",", 1)
			case dated:
				c.text = c.short
			case textual:
				c.text = excelText(c.text)
			}
			records[r+1] = append(records[r+1], c.text)
		}
	}
	if t.continued {
		records = records[1:]
	} else if _, err := io.WriteString(w, "\uFEFF"); err != nil {
		return err
	}
	out := csv.NewWriter(w)
	out.Comma, out.UseCRLF = ';', true
	return out.WriteAll(records)
}

// writeText writes the labelled columns, text to the left and numbers to the right.
func writeText(w io.Writer, t *Table) error {
	if len(t.rows) == 0 {
		_, err := fmt.Fprintln(w, strings.Join(append([]string{cmp.Or(t.Empty, "no data")}, t.warningLines()...), "\n"))
		return err
	}
	lines := make([]string, len(t.rows)+1)
	var notes []string
	for i, h := range t.headings {
		if h.label == "" {
			continue
		}
		texts, marks, right, width := []string{h.label}, []string{""}, false, utf8.RuneCountInString(h.label)
		for _, row := range t.rows {
			texts, marks = append(texts, row[i].shown()), append(marks, row[i].note[:min(1, len(row[i].note))])
			right, width = right || row[i].kind == numeric, max(width, utf8.RuneCountInString(texts[len(texts)-1]))
			if row[i].note != "" && !slices.Contains(notes, row[i].note) {
				notes = append(notes, row[i].note)
			}
		}
		for r := range lines {
			if right {
				lines[r] += fmt.Sprintf("%*s%-2s", width, texts[r], marks[r])
			} else {
				lines[r] += fmt.Sprintf("%-*s", width+2, texts[r]+marks[r])
			}
		}
	}
	notes = append(notes, t.warningLines()...)
	if len(notes) > 0 {
		lines = slices.Concat(lines, []string{""}, notes)
	}
	out := bufio.NewWriter(w)
	for _, line := range lines {
		_, _ = out.WriteString(strings.TrimRight(line, " ") + "\n") // Flush reports the error.
	}
	return out.Flush()
}

func (t *Table) warningLines() (lines []string) {
	for _, warning := range t.Warnings {
		lines = append(lines, "WARNING: "+text(warning).shown())
	}
	return lines
}

func (c cell) shown() string {
	if c.kind == noData {
		return cmp.Or(c.short, "no data")
	}
	return redact.Printable(cmp.Or(c.short, c.text, "-"))
}
