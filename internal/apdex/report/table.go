package report

import (
	"math"
	"slices"
	"strconv"
	"time"
)

// Table is a finished report.
type Table struct {
	// Warnings say why the figures may not be the whole truth. JSON and CSV have them on each row.
	Warnings []string
	// Empty is what the terminal shows in place of no rows, if not "no data".
	Empty string

	headings []heading
	rows     [][]cell
	// A long table is printed in pages: continued marks all but the first, and more all but the last.
	continued, more bool
}

// heading has a column's name in JSON and CSV, and its label in the terminal.
type heading struct{ name, label string }

type kind int

const (
	noData kind = iota
	// textual is text that came from 1C or from YAML, and may hold anything.
	textual
	dated
	numeric
	boolean
	// nested is an array or a map, as JSON.
	nested
)

type cell struct {
	kind kind
	// text is the value for programs, and short, when it differs, for people.
	text, short string
	// note is a footnote whose first character marks the cell in the terminal.
	note string
}

const (
	smallSampleNote  = "* fewer than 100 measurements"
	fewIntervalsNote = "* fewer than 5 intervals"
	automaticNote    = "! still the 1 s that a new operation gets: set a target in 1C or under `targets`"
)

func text(s string) cell   { return cell{kind: textual, text: s} }
func flag(b bool) cell     { return cell{kind: boolean, text: strconv.FormatBool(b)} }
func integer(n int64) cell { return cell{kind: numeric, text: strconv.FormatInt(n, 10)} }

const wallClock = "2006-01-02 15:04"

func date(day string) cell { return cell{kind: dated, text: day, short: day} }

func moment(t time.Time) cell {
	return cell{kind: dated, text: t.Format(time.RFC3339), short: t.Format(wallClock)}
}

// cell returns a row's cell in the column of that name, which the table must have.
func (t *Table) cell(row []cell, name string) cell {
	return row[slices.IndexFunc(t.headings, func(h heading) bool { return h.name == name })]
}

func decimal(f float64, places int) cell {
	return cell{kind: numeric, text: strconv.FormatFloat(f, 'f', places, 64)}
}

func optional(f *float64, places int) cell {
	if f == nil {
		return cell{}
	}
	return decimal(*f, places)
}

func share(f *float64) cell {
	if f == nil {
		return cell{}
	}
	c := decimal(math.Round(*f*1e6)/1e6, -1)
	c.short = strconv.FormatFloat(*f*100, 'f', 2, 64) + "%"
	return c
}

func (c cell) noted(when bool, note string) cell {
	if when {
		c.note = note
	}
	return c
}
