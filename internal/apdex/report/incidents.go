package report

import (
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/apdex-stream/apdex-stream/internal/apdex/incident"
	"github.com/apdex-stream/apdex-stream/internal/apdex/incident/detect"
	"github.com/apdex-stream/apdex-stream/internal/redact"
)

// Incidents makes a table of incidents.
func Incidents(incidents []incident.Incident) *Table {
	type row = incident.Incident
	cause := func(part func(detect.Cause) string) func(row) cell {
		return func(i row) cell {
			if i.Cause == nil {
				return text("")
			}
			return text(part(*i.Cause))
		}
	}
	return tabulate(incidents, 0, []column[row]{
		define("id", "ID", func(i row) cell { return text(i.ID) }),
		define("domain", "DOMAIN", func(i row) cell { return text(i.Domain) }),
		define("started_at", "STARTED", func(i row) cell { return moment(i.StartedAt) }),
		define("detected_at", "", func(i row) cell { return moment(i.DetectedAt) }),
		define("ended_at", "ENDED", func(i row) cell {
			if i.EndedAt == nil {
				return cell{short: "goes on"}
			}
			return moment(*i.EndedAt).noted(i.Outcome == detect.NewUsual, "= it lasted, and became the new usual")
		}),
		define("outcome", "", func(i row) cell { return text(string(i.Outcome)) }),
		define("slowdown", "TIMES SLOWER", func(i row) cell { return decimal(i.Slowdown, 1) }),
		define("count", "COUNT", func(i row) cell { return integer(i.Count) }),
		define("apdex_usual", "USUAL APDEX", func(i row) cell { return decimal(i.ApdexUsual, 3) }),
		define("apdex", "APDEX", func(i row) cell { return decimal(i.Apdex, 3) }),
		define("p95_seconds_usual", "", func(i row) cell { return decimal(i.P95SecondsUsual, 3) }),
		define("p95_seconds", "", func(i row) cell { return decimal(i.P95Seconds, 3) }),
		define("cause_by", "CAUSE", cause(func(c detect.Cause) string { return string(c.By) })),
		define("cause", "WHICH", cause(func(c detect.Cause) string { return c.Value })),
		define("operations", "OPERATIONS", func(i row) cell {
			const most = 50 // a cell of Excel holds 32,767 characters
			c := text(strings.Join(i.Operations[:min(len(i.Operations), most)], ", "))
			if len(i.Operations) > 2 {
				c.short = fmt.Sprintf("%s and %d more", i.Operations[0], len(i.Operations)-1)
			}
			return c
		}),
	})
}

// WriteExplanation prints what `explain` has found, for a person.
func WriteExplanation(w io.Writer, e incident.Explanation) error {
	var out strings.Builder
	section := func(t *Table) {
		if len(t.rows) > 0 {
			out.WriteString("\n")
			_ = writeText(&out, t) // a Builder takes everything
		}
	}
	fmt.Fprintf(&out, "%s, %s to %s: %d measurements", e.Domain, e.From.Format(wallClock), e.To.Format("15:04 MST"), e.Count)
	if e.Version != "" {
		out.WriteString(", under release " + redact.Printable(e.Version))
	}
	if e.ReleasedAt != nil {
		out.WriteString(" of " + e.ReleasedAt.Format(wallClock))
	}
	out.WriteString(".\n")
	switch {
	case e.Caveat != "":
		out.WriteString(e.Caveat + ".\n")
	case len(e.Operations) == 0:
		out.WriteString("No operation was clearly slower than usual.\n")
	}
	const mostOperations, mostOthers = 20, 5
	section(tabulate(e.Operations, mostOperations, append(
		within(shareColumns("UNUSUAL OPERATION"), func(o incident.Operation) *detect.Share { return &o.Share }),
		define("since", "SINCE", func(o incident.Operation) cell { return moment(o.Since) }))))
	if more := len(e.Operations) - mostOperations; more > 0 {
		fmt.Fprintf(&out, "and %d more, which --format json lists\n", more)
	}
	for i, shares := range [][]detect.Share{e.Users, e.Sessions, e.Clients, e.Versions} {
		if slices.ContainsFunc(shares, func(s detect.Share) bool { return s.Value != "" }) {
			section(tabulate(shares, mostOthers, shareColumns([]string{"USER", "SESSION", "CLIENT", "VERSION"}[i])))
		}
	}
	section(Incidents(e.Incidents))
	_, err := io.WriteString(w, out.String())
	return err
}

func shareColumns(label string) []column[detect.Share] {
	return []column[detect.Share]{
		define("value", label, func(s detect.Share) cell { return text(s.Value) }),
		define("count", "COUNT", func(s detect.Share) cell { return integer(int64(s.Count)) }),
		define("p50_seconds_usual", "USUAL P50", func(s detect.Share) cell { return decimal(s.UsualSeconds, 3) }),
		define("p50_seconds", "P50", func(s detect.Share) cell { return decimal(s.Seconds, 3) }),
		define("slowdown", "TIMES SLOWER", func(s detect.Share) cell { return decimal(s.Slowdown, 1) }),
	}
}
