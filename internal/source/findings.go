package source

import (
	"fmt"
	"io"
	"strings"
	"time"

	"github.com/apdex-stream/apdex-stream/internal/redact"
)

// Level is how much a finding matters.
type Level string

// A Problem stops the pipeline or makes its figures wrong. A Warning will in time, or might.
const (
	OK      Level = "ok"
	Skipped Level = "skipped"
	Warning Level = "warning"
	Problem Level = "problem"
)

// Finding is the result of one check.
type Finding struct {
	// Subject is a pipeline file, or ClickHouse.
	Subject string `json:"subject"`
	// Check is a name that stays the same between releases.
	Check string `json:"check"`
	Level Level  `json:"level"`
	What  string `json:"what"`
	Fix   string `json:"fix,omitempty"`
}

// Report collects findings. Its zero value is ready to use.
type Report struct {
	Findings []Finding
	subject  string
}

// About sets the subject of the findings that follow.
func (r *Report) About(subject string) { r.subject = subject }

// Add records a finding, with any password hidden.
func (r *Report) Add(level Level, check, what, fix string) {
	r.Findings = append(r.Findings, Finding{r.subject, check, level, redact.Text(what), redact.Text(fix)})
}

// Pass records a check that found nothing wrong.
func (r *Report) Pass(check, format string, args ...any) {
	r.Add(OK, check, fmt.Sprintf(format, args...), "")
}

// Count returns the number of findings at a level.
func (r *Report) Count(level Level) (n int) {
	for _, f := range r.Findings {
		if f.Level == level {
			n++
		}
	}
	return n
}

// Print writes the findings for a person to read.
func (r *Report) Print(w io.Writer) error {
	const indent = "\n           "
	var out strings.Builder
	subject := ""
	for _, f := range r.Findings {
		if f.Subject != subject {
			if subject != "" {
				out.WriteString("\n")
			}
			subject = f.Subject
			out.WriteString(subject + "\n")
		}
		text, level := f.Check+": "+f.What, string(f.Level)
		if f.Fix != "" {
			text += "\nFix: " + f.Fix
		}
		if f.Level == Problem || f.Level == Warning {
			level = strings.ToUpper(level)
		}
		fmt.Fprintf(&out, "  %-8s %s\n", level, strings.ReplaceAll(text, "\n", indent))
	}
	fmt.Fprintf(&out, "\nProblems: %d. Warnings: %d. Not checked: %d.\n", r.Count(Problem), r.Count(Warning), r.Count(Skipped))
	_, err := io.WriteString(w, out.String())
	return err
}

const day = 24 * time.Hour

// LeastRetention is how long a source should keep its changes: it outlasts a weekend.
const LeastRetention = 3 * day

// Span rounds a duration to the unit that a person would use.
func Span(d time.Duration) string {
	switch {
	case d >= 2*day:
		return fmt.Sprintf("%d days", d.Round(day)/day)
	case d >= 2*time.Hour:
		return fmt.Sprintf("%d hours", d.Round(time.Hour)/time.Hour)
	case d >= 2*time.Minute:
		return fmt.Sprintf("%d minutes", d.Round(time.Minute)/time.Minute)
	}
	return fmt.Sprintf("%d s", max(d, 0).Round(time.Second)/time.Second)
}
