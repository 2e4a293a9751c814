package export

import (
	"encoding/xml"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"testing/iotest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/charmap"
	"golang.org/x/text/encoding/unicode"
)

// lines prints what a document holds.
type lines struct {
	all    []string
	parent element
}

func (l *lines) operation(e *element) error {
	l.parent = *e
	return nil
}

func (l *lines) measurement(m *measurement) error {
	o := l.parent
	l.all = append(l.all, fmt.Sprintf("%s %s|%s T=%d p=%d long=%t: %s %dms x%d at %s by %s in %d failed=%t %s", o.id, o.Name, o.Title, o.TargetMS, o.Priority,
		o.PerUnit, time.UnixMilli(m.start-unixEpoch).UTC().Format("2006-01-02 15:04:05.000"), m.durationMS, m.weight, m.recorded.Format(time.TimeOnly),
		m.user, m.session, m.failed, m.comment))
	return nil
}

func read(r io.Reader) ([]string, error) {
	var l lines
	err := newParser().parse(r, &l)
	return l.all, err
}

func fixture(t testing.TB, version string) string {
	text, err := os.ReadFile(filepath.Join("testdata", version+".xml"))
	require.NoError(t, err)
	return string(text)
}

const (
	id      = "f919a99d-5340-11ef-a6ac-b42e9964e984 "
	comment = `{"КонфВер":"1.0.0.1"}`
	newest  = id + "ОткрытиеОтчета|Открытие отчета T=1500 p=3 long=true: 2024-08-24 20:23:26.052 54ms x7 at 20:23:26 by Д'Арк & Ко in 12 failed=true " + comment
)

func TestEveryVersionOfTheFormatIsRead(t *testing.T) {
	const short = id + "ОткрытиеОтчета|ОткрытиеОтчета T=1500 p=3 long=false: 2024-08-24 20:23:26."
	for version, want := range map[string]string{
		"1.0.0.0": short + "000 54ms x1 at 20:23:26 by Д'Арк & Ко in 12 failed=false ",
		"1.0.0.1": short + "000 54ms x1 at 20:23:26 by Д'Арк & Ко in 12 failed=false " + comment,
		"1.0.0.2": short + "052 54ms x7 at 20:23:26 by Д'Арк & Ко in 12 failed=true " + comment,
		"1.0.0.3": newest,
		"1.0.0.4": newest,
	} {
		got, err := read(iotest.OneByteReader(strings.NewReader(fixture(t, version))))
		require.NoError(t, err, version)
		assert.Equal(t, []string{want}, got, version)
	}
}

func TestAFileGivesTheSameRowsHoweverItIsSpelt(t *testing.T) {
	clean := strings.TrimPrefix(fixture(t, "1.0.0.4"), "\ufeff")
	edit := func(pairs ...string) string { return strings.NewReplacer(pairs...).Replace(clean) }
	saved := func(e encoding.Encoding, text string) string {
		encoded, err := e.NewEncoder().String(text)
		require.NoError(t, err)
		return encoded
	}
	for name, text := range map[string]string{
		"letter case":        edit("tUtc", "tUTC", "KeyOperation", "keyOperation", "userName", "USERNAME", `"true"`, `"True"`),
		"another prefix":     edit("prf", "d1p1"),
		"no prefix":          edit("xmlns:prf", "xmlns", "prf:", ""),
		"prefixed attribute": edit(" value=", " prf:value="),
		"exponents":          edit("63860127806052", "6.3860127806052E+13", `"0.054"`, `"5.4e-2"`, `"12"`, `"1.2E1"`),
		"a float's noise":    edit(`"0.054"`, `"0.0540000014"`),
		"padding":            edit(`"12"`, `" +012.0 "`, " weight=", "\r\n\tweight = "),
		"a zone":             edit("T20:23:26", "T23:23:26+03:00"),
		"end tags":           edit(`"/>`, `"></prf:measurement >`),
		"one line":           edit("\n", ""),
		"nil and unknown":    edit("</prf:KeyOperation>", `<prf:measurement xsi:nil="true"/><!-- a > b --><note><b>x</b></note></prf:KeyOperation>`),
		"UTF-16":             saved(unicode.UTF16(unicode.LittleEndian, unicode.UseBOM), clean),
		"Windows-1251":       saved(charmap.Windows1251, edit("UTF-8", "windows-1251")),
		"resaved as UTF-8":   "\ufeff" + edit("UTF-8", "windows-1251"),
	} {
		got, err := read(strings.NewReader(text))
		assert.NoError(t, err, name)
		assert.Equal(t, []string{newest}, got, name)
	}
}

func TestAFileThatCannotBeReadIsRefusedWithItsLine(t *testing.T) {
	clean := fixture(t, "1.0.0.4")
	edit := func(old, replacement string) string { return strings.Replace(clean, old, replacement, 1) }
	for text, problem := range map[string]string{
		edit(`"0.054"`, `"0,054"`):                    `line 4: value="0,054" is not a number of seconds`,
		edit(`"0.054"`, `"NaN"`):                      "line 4: value=",
		edit("tSaveUTC", "saved"):                     "line 4: a measurement lacks the attribute tSaveUTC",
		edit("2024-08-24T", "24.08.2024 "):            "line 4: tSaveUTC=",
		edit("f919a99d", "f919"):                      "line 3: uid=",
		edit("&amp;", "&"):                            `line 4: "userName" has an &`,
		edit("Ко", "\xca\xee"):                        "is not UTF-8",
		edit("<prf:measurement", ""):                  "there is text between the elements",
		edit("</prf:KeyOperation>", ""):               "line 6: the end tag",
		edit("Ко", strings.Repeat("я", 9000)):         "over the limit of 16 KB",
		edit("Ко", strings.Repeat("я", 1<<20)):        "over the limit of 1 MB",
		edit(`"/>`, `">`+strings.Repeat("<a>", 1000)): "nested deeper than the limit of 32",
		clean + clean[3:]:                             "a second document",
		edit("apdexExport", "orders"):                 "it is not an export",
		`<!DOCTYPE a [<!ENTITY b "c">]><a>&b;</a>`:    "it is not an export",
		"a;b\n1;2\n":                                  "it is not XML",
	} {
		_, err := read(strings.NewReader(text))
		assert.ErrorContains(t, err, problem)
	}
}

func TestAFileCutAtAnyByteCountsAsUnfinished(t *testing.T) {
	whole := strings.TrimSpace(fixture(t, "1.0.0.4"))
	for n := range len(whole) {
		_, err := read(strings.NewReader(whole[:n]))
		require.ErrorIs(t, err, errUnfinished, "%q", whole[:n])
	}
	_, err := read(strings.NewReader(strings.Repeat("\x00", len(whole))))
	require.ErrorIs(t, err, errUnfinished, "room that a copy has yet to fill")
}

func TestStartsThatHaveLostTheirDigitsAreRefusedAndRoundOnesAreNot(t *testing.T) {
	file := func(starts ...string) string {
		var text strings.Builder
		for i, start := range starts {
			fmt.Fprintf(&text, `<measurement value="1" tUtc="%s" tSaveUTC="2024-08-25T00:00:00" sessionNumber="1" userName="%d"/>`, start, i)
		}
		return `<Performance><KeyOperation uid="` + id + `" targetValue="1">` + text.String() + "</KeyOperation></Performance>"
	}
	for _, starts := range [][]string{
		{"6.386013E+13"}, {fmt.Sprintf("%.0f", float32(63860127806052))}, {"6.38601278E13", "6.38601279E13"}, {"63860110000000", "63860120000000", "63860130000000"},
	} {
		_, err := read(strings.NewReader(file(starts...)))
		assert.ErrorIs(t, err, errRounded, starts)
	}
	for _, starts := range [][]string{{"63860127806052", "6.386013E13", "6.386013E13"}, {"2024-08-24T20:23:26", "2024-08-24T20:23:26"}} {
		_, err := read(strings.NewReader(file(starts...)))
		assert.ErrorIs(t, err, errIndistinct, starts)
	}
	for _, starts := range [][]string{{"63860130000000"}, {"6.386013E13", "6.3860127806052E13"}, {"63860126400000", "63860130000000", "63860133600000"}, {"0"}} {
		got, err := read(strings.NewReader(file(starts...)))
		assert.NoError(t, err, starts)
		assert.Len(t, got, len(starts))
	}
}

func FuzzNoMeasurementOfAnAcceptedFileIsMissed(f *testing.F) {
	f.Add(fixture(f, "1.0.0.1"))
	f.Add(fixture(f, "1.0.0.4"))
	f.Fuzz(func(t *testing.T, text string) {
		got, err := read(strings.NewReader(text))
		want := 0
		for decoder := xml.NewDecoder(strings.NewReader(text)); err == nil; {
			var token xml.Token
			token, err = decoder.Token()
			if start, ok := token.(xml.StartElement); ok && strings.EqualFold(start.Name.Local, "measurement") && !strings.Contains(text, "nil") {
				want++
			}
			if err == io.EOF { //nolint:errorlint // The decoder returns it bare at a clean end.
				require.GreaterOrEqual(t, len(got), want)
			}
		}
	})
}
