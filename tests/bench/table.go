package main

import (
	"fmt"
	"math"
	"strings"

	"github.com/dustin/go-humanize"
)

type row struct {
	name   string
	result result
}

type table []row

// print writes the table as Markdown. A figure that a row does not have is left blank.
func (t table) print(title string, headings ...string) {
	fmt.Printf("\n### %s\n\n| | %s |\n|---|%s\n", title, strings.Join(headings, " | "), strings.Repeat("---:|", len(headings)))
	for _, r := range t {
		if len(r.result) == 0 {
			continue
		}
		cells := make([]string, len(headings))
		for i, heading := range headings {
			if value, ok := r.result[heading]; ok {
				cells[i] = figure(value)
			}
		}
		fmt.Printf("| %s | %s |\n", r.name, strings.Join(cells, " | "))
	}
	fmt.Println()
}

// ratio prints one row's figure over another's, when both have it.
func (t table) ratio(heading string, over, under int, target string) {
	a, b := t[over].result[heading], t[under].result[heading]
	if a == 0 || b == 0 {
		return
	}
	if target != "" {
		target = " (target: " + target + ")"
	}
	fmt.Printf("- %s, *%s* over *%s*: **%.2f**%s\n", heading, t[over].name, t[under].name, a/b, target)
}

func figure(value float64) string {
	if value >= 100 || value == math.Trunc(value) {
		return count(int(math.Round(value)))
	}
	return fmt.Sprintf("%.3g", value)
}

func count(n int) string { return humanize.Comma(int64(n)) }
