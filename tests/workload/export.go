package workload

import (
	"bufio"
	"cmp"
	"encoding/xml"
	"fmt"
	"io"
	"iter"
	"slices"
	"strings"

	"github.com/google/uuid"
)

// Export returns a file of 1C's XML export, in a version from 1.0.0.0 to 1.0.0.4. It follows the format's
// schema, since no real file was to be had.
func Export(version string, operations []Operation, measurements []Measurement) string {
	sorted := slices.SortedFunc(slices.Values(measurements), func(a, b Measurement) int {
		return cmp.Or(slices.Compare(a.Operation[:], b.Operation[:]), strings.Compare(a.ConfigVersion+a.Client, b.ConfigVersion+b.Client))
	})
	var text strings.Builder
	_ = WriteExport(&text, version, operations, slices.Values(sorted)) // A Builder never fails.
	return text.String()
}

// WriteExport is Export for measurements that come by operation, however many they are.
func WriteExport(to io.Writer, version string, operations []Operation, measurements iter.Seq[Measurement]) error {
	w, catalog := bufio.NewWriter(to), map[uuid.UUID]Operation{}
	for _, o := range operations {
		catalog[o.ID] = o
	}
	namespace := "www.v8.1c.ru/ssl/performace-assessment/apdexExport"
	if version >= "1.0.0.2" {
		namespace += "/" + version
	}
	fmt.Fprintf(w, "\ufeff<?xml version=\"1.0\" encoding=\"UTF-8\"?>\r\n<prf:Performance xmlns:prf=%q prf:version=%q prf:period=\"24.08.2024 20:25:00\">\r\n", namespace, version)
	const closing = "\t</prf:KeyOperation>\r\n"
	var group *Measurement
	for m := range measurements {
		if group == nil || group.Operation != m.Operation || group.ConfigVersion != m.ConfigVersion || group.Client != m.Client ||
			version < "1.0.0.4" && group.Failed != m.Failed {
			if group != nil {
				fmt.Fprint(w, closing)
			}
			group = &m
			writeOperation(w, version, catalog[m.Operation], m)
		}
		writeMeasurement(w, version, m)
	}
	if group != nil {
		fmt.Fprint(w, closing)
	}
	fmt.Fprint(w, "</prf:Performance>")
	return w.Flush()
}

func writeOperation(w io.Writer, version string, o Operation, first Measurement) {
	name := o.Name
	if version >= "1.0.0.3" {
		name = o.Title
	}
	fmt.Fprintf(w, "\t"+`<prf:KeyOperation uid="%s" name="%s" priority="%d" targetValue="%s"`, o.ID, escaped(name), o.Priority, number(o.TargetMS, 3))
	if version < "1.0.0.2" {
		fmt.Fprint(w, ` currentApdexValue="0.9" minimalApdexValue="0"`)
	} else {
		fmt.Fprintf(w, ` comment="%s"`, escaped(first.Comment()))
	}
	if version == "1.0.0.2" || version == "1.0.0.3" {
		fmt.Fprintf(w, ` runningError="%t"`, first.Failed)
	}
	if version >= "1.0.0.3" {
		fmt.Fprintf(w, ` nameFull="%s" long="%t"`, escaped(o.Name), o.PerUnit)
	}
	fmt.Fprint(w, ">\r\n")
}

func writeMeasurement(w io.Writer, version string, m Measurement) {
	const seconds = "2006-01-02T15:04:05"
	start := fmt.Sprint(m.StartedAt.UnixMilli() + millisTo1970)
	if version < "1.0.0.2" {
		start = m.StartedAt.Format(seconds)
	}
	fmt.Fprintf(w, "\t\t"+`<prf:measurement value="%s" tUtc="%s" userName="%s" tSaveUTC="%s" sessionNumber="%d"`,
		number(m.DurationMS, 3), start, escaped(m.User), m.RecordedAt.Format(seconds), m.Session)
	if version == "1.0.0.1" {
		fmt.Fprintf(w, ` comment="%s"`, escaped(m.Comment()))
	}
	if version >= "1.0.0.2" {
		fmt.Fprintf(w, ` weight="%d"`, m.Weight)
	}
	if version >= "1.0.0.4" {
		fmt.Fprintf(w, ` runningError="%t"`, m.Failed)
	}
	fmt.Fprint(w, "/>\r\n")
}

func escaped(text string) string {
	var out strings.Builder
	_ = xml.EscapeText(&out, []byte(text))
	return strings.ReplaceAll(out.String(), "&#34;", "&quot;")
}
