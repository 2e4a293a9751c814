package report

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/xuri/excelize/v2"
)

// font is that of the cells that have no style.
const font = "Calibri"

// sheet writes one worksheet, and keeps the first error.
type sheet struct {
	file *excelize.File
	name string
	language
	err error
}

func (s *sheet) check(err error) { s.err = cmp.Or(s.err, err) }

func (s *sheet) address(column, row int) string {
	address, err := excelize.CoordinatesToCellName(column, row)
	s.check(err)
	return address
}

// span returns the absolute address of a part of a column.
func (s *sheet) span(column, first, last int) string {
	letters, err := excelize.ColumnNumberToName(column)
	s.check(err)
	return fmt.Sprintf("'%s'!$%s$%d:$%[2]s$%[4]d", s.name, letters, first, last)
}

func (s *sheet) style(from, to string, style excelize.Style) {
	id, err := s.file.NewStyle(&style)
	s.check(err)
	s.check(s.file.SetCellStyle(s.name, from, to, id))
}

func (s *sheet) width(column int, width float64) {
	letters, err := excelize.ColumnNumberToName(column)
	s.check(err)
	s.check(s.file.SetColWidth(s.name, letters, letters, width))
}

// put stores text as a string, which Excel never runs or converts.
func (s *sheet) put(column, row int, name string, c cell) {
	address := s.address(column, row)
	switch {
	case c.kind == numeric:
		number, err := strconv.ParseFloat(c.text, 64)
		s.check(cmp.Or(err, s.file.SetCellFloat(s.name, address, number, -1, 64)))
	case c.kind == dated:
		// Excel has no zones, so a time is stored as the domain's clocks showed it.
		wall, err := time.Parse(wallClock[:len(c.short)], c.short)
		s.check(cmp.Or(err, s.file.SetCellValue(s.name, address, wall)))
	case c.kind == boolean || slices.Contains([]string{"level", "outcome", "cause_by"}, name):
		s.check(s.file.SetCellStr(s.name, address, s.term(c.text)))
	case c.kind != noData:
		s.check(s.file.SetCellStr(s.name, address, c.text))
	}
}

// table writes the columns that have a look, with the headings in a given row. It returns their names.
func (s *sheet) table(t *Table, left, top int) (names []string) {
	for i, h := range t.headings {
		heading, look, shown := s.lookOf(h.name)
		if !shown {
			continue
		}
		column := left + len(names)
		names = append(names, h.name)
		s.put(column, top, "", text(heading))
		s.width(column, look.width)
		for r, row := range t.rows {
			s.put(column, top+1+r, h.name, row[i])
		}
		style := excelize.Style{CustomNumFmt: &look.format}
		if look.format == asText {
			style.Alignment = &excelize.Alignment{Horizontal: "left", Indent: 1}
		}
		if len(t.rows) > 0 {
			first, last := s.address(column, top+1), s.address(column, top+len(t.rows))
			s.style(first, last, style)
			s.colour(first, last, h.name)
		}
	}
	s.style(s.address(left, top), s.address(left+len(names)-1, top), excelize.Style{
		Font: &excelize.Font{Family: font, Bold: true}, Fill: excelize.Fill{Type: "pattern", Pattern: 1, Color: []string{"E8ECF2"}},
		Alignment: &excelize.Alignment{WrapText: true, Vertical: "center", Horizontal: "center"},
	})
	s.check(s.file.SetRowHeight(s.name, top, 46))
	return names
}

// colour marks the scores that 1C calls poor or worse, and the changes that are no rounding.
func (s *sheet) colour(first, last, name string) {
	const red, amber, green = "F8CBCB", "FDEBC0", "D3EDD3"
	var rules [][2]string
	switch {
	case strings.HasSuffix(name, "_change"):
		rules = [][2]string{{"<=-0.01", red}, {">=0.01", green}}
	case strings.HasSuffix(name, "apdex"):
		rules = [][2]string{{"<=0.7", red}, {"<=0.85", amber}}
	}
	var formats []excelize.ConditionalFormatOptions
	for _, rule := range rules {
		id, err := s.file.NewConditionalStyle(&excelize.Style{Fill: excelize.Fill{Type: "pattern", Pattern: 1, Color: []string{rule[1]}}})
		s.check(err)
		formats = append(formats, excelize.ConditionalFormatOptions{
			Type: "formula", Criteria: fmt.Sprintf("AND(ISNUMBER(%s),%[1]s%s)", first, rule[0]), Format: &id, StopIfTrue: true,
		})
	}
	if len(formats) > 0 {
		s.check(s.file.SetConditionalFormat(s.name, first+":"+last, formats))
	}
}

// list fills the sheet with a table that can be sorted and filtered.
func (s *sheet) list(t *Table) {
	names := s.table(t, 1, 1)
	s.check(s.file.AutoFilter(s.name, "A1:"+s.address(len(names), len(t.rows)+1), nil))
	s.check(s.file.SetPanes(s.name, &excelize.Panes{Freeze: true, YSplit: 1, TopLeftCell: "A2", ActivePane: "bottomLeft"}))
}

// fitPage prints the sheet one page wide.
func (s *sheet) fitPage() {
	const a4 = 9
	s.check(s.file.SetSheetProps(s.name, &excelize.SheetPropsOptions{FitToPage: new(true)}))
	s.check(s.file.SetPageLayout(s.name, &excelize.PageLayoutOptions{Size: new(a4), Orientation: new("landscape"), FitToWidth: new(1), FitToHeight: new(0)}))
}
