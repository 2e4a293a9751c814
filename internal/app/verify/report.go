package verify

import (
	"fmt"
	"io"
	"slices"
	"strconv"
	"strings"
	"time"
	"unicode"
	"unicode/utf8"

	"github.com/apdex-stream/apdex-stream/internal/onec"
	"github.com/apdex-stream/apdex-stream/internal/redact"
)

// Outcome is the answer of a check. Its value is the command's exit status.
type Outcome int

// The outcomes.
const (
	Equal Outcome = iota
	Different
	Unknown
)

var outcomeNames = []string{"equal", "different", "unknown"}

// unproven is what a result says in place of "equal" when the source was not read.
const unproven = "log only"

func (o Outcome) String() string { return outcomeNames[o] }

// OutcomeNamed is the reverse of String.
func OutcomeNamed(name string) Outcome {
	if name == unproven {
		return Equal
	}
	if i := slices.Index(outcomeNames, name); i >= 0 {
		return Outcome(i)
	}
	return Unknown
}

// Kind is a way in which a key's stored rows are wrong.
type Kind string

// The kinds of difference.
const (
	Missing Kind = "missing"
	Extra   Kind = "extra"
	Changed Kind = "changed"
	Doubled Kind = "doubled"
	// Merged is a key that several source rows have. No repair can mend it.
	Merged Kind = "merged"
)

// Kinds lists them in the order in which they are shown.
var Kinds = []Kind{Missing, Extra, Changed, Doubled, Merged}

// Counts are numbers of keys.
type Counts map[Kind]uint64

// Total is the number of keys that differ in any way.
func (c Counts) Total() (total uint64) {
	for _, n := range c {
		total += n
	}
	return total
}

func (c Counts) String() string {
	var parts []string
	for _, kind := range Kinds {
		if c[kind] > 0 {
			parts = append(parts, fmt.Sprintf("%d %s", c[kind], kind))
		}
	}
	return strings.Join(parts, ", ")
}

// Difference is one key that differs.
type Difference struct {
	Kind Kind
	// Key is name=value for each column of the key.
	Key    string
	Detail string
}

// TableReport is the result for one ClickHouse table.
type TableReport struct {
	Table string
	// Expected and Stored are the rows on each side when they were first compared.
	Expected, Stored int64
	// Kept are the stored rows that the source has cleaned up.
	Kept int64
	// Uncompared are the columns that were left out, since the table computes them.
	Uncompared []string
	// Found is what differed, and Left what still does after a repair.
	Found, Left Counts
	Examples    []Difference
	// Rejected counts the source's rows that the pipeline fails on, and Reasons are the first few causes.
	Rejected uint64
	Reasons  []string
	// Held says why extra rows were not removed.
	Held string
}

// AgainstTheSource is the one comparison that can prove a table right.
const AgainstTheSource = "source"

// Report is the result of a check.
type Report struct {
	// Against is what ClickHouse was compared with: source, log or topic.
	Against string
	// Whole says that there was no period. Began is by ClickHouse's clock.
	Whole  bool
	Began  time.Time
	Tables []TableReport
	// Doubt, when set, says why the differences may only be changes that are still on their way.
	Doubt string
}

// Found adds up what differed before any repair.
func (r Report) Found() Counts {
	found := Counts{}
	for _, t := range r.Tables {
		for kind, n := range t.Found {
			found[kind] += n
		}
	}
	return found
}

// Left is the number of rows that are wrong or rejected now.
func (r Report) Left() (left uint64) {
	for _, t := range r.Tables {
		left += t.Left.Total() + t.Rejected
	}
	return left
}

// Outcome describes ClickHouse as the check left it.
func (r Report) Outcome() Outcome {
	switch {
	case r.Left() == 0:
		return Equal
	case r.Doubt != "":
		return Unknown
	}
	return Different
}

// Summary is the report in one line.
func (r Report) Summary() string {
	found := r.Found()
	switch outcome := r.Outcome(); {
	case outcome == Unknown:
		return fmt.Sprintf("could not tell: ClickHouse and the %s differ in %s, but %s", r.Against, rows(r.Left()), r.Doubt)
	case outcome == Different:
		return fmt.Sprintf("different from the %s in %s", r.Against, rows(r.Left()))
	case found.Total() > 0:
		return fmt.Sprintf("mended %s; now %s", found, r.agreement())
	}
	return r.agreement()
}

func (r Report) agreement() string {
	switch {
	case r.Against != AgainstTheSource:
		return "consistent with the " + r.Against + ", and not compared with the source"
	case r.Whole:
		return "equal to the source"
	}
	return "equal to the source in the period"
}

func rows(n uint64) string {
	if n == 1 {
		return "1 row"
	}
	return fmt.Sprintf("%d rows", n)
}

// Print writes each table's result.
func (r Report) Print(w io.Writer) error {
	var out strings.Builder
	for _, t := range r.Tables {
		fmt.Fprintf(&out, "%s: %d rows in the %s, %d stored", t.Table, t.Expected, r.Against, t.Stored)
		if t.Kept > 0 {
			fmt.Fprintf(&out, ", of which %d are kept history", t.Kept)
		}
		// Every key of an hour whose counts differ has been looked at, and is either found or has a newer change.
		if rest := t.Stored - t.Kept - t.Expected; t.Found.Total() > 0 {
			fmt.Fprintf(&out, "; %s", t.Found)
		} else if rest != 0 && r.Against == AgainstTheSource {
			fmt.Fprintf(&out, "; the difference of %d is in rows that changed during the check", max(rest, -rest))
		}
		out.WriteString("\n")
		for _, d := range t.Examples {
			fmt.Fprintf(&out, "  %-8s %s%s\n", d.Kind, d.Key, d.Detail)
		}
		if more := t.Found.Total() - uint64(len(t.Examples)); more > 0 {
			fmt.Fprintf(&out, "  and %d more\n", more)
		}
		if t.Found[Merged] > 0 {
			out.WriteString("  the table's sorting key does not tell the source's rows apart: ORDER BY the source's key, and let no step change it\n")
		}
		if t.Uncompared != nil {
			fmt.Fprintf(&out, "  not compared, since the table's DEFAULT computes them: %s\n", redact.Printable(strings.Join(t.Uncompared, ", ")))
		}
		if t.Rejected > 0 {
			fmt.Fprintf(&out, "  the pipeline rejects %s, which cannot be stored:\n", rows(t.Rejected))
		}
		for _, reason := range t.Reasons {
			fmt.Fprintf(&out, "    %s\n", redact.Printable(reason))
		}
		if t.Held != "" {
			fmt.Fprintf(&out, "  the extra rows were not removed, since %s; add --force if they are to go\n", t.Held)
		}
	}
	_, err := io.WriteString(w, out.String())
	return err
}

// describe names a key, and says how its stored row differs from the wanted one.
func (t *table) describe(kind Kind, net int64, wanted, stored []string) Difference {
	var key, changes []string
	for i, c := range t.Columns {
		// What is stored may be from before the masking.
		hidden := t.run.Masks || slices.Contains(t.Masked, c.Name) && (!onec.Pseudonym.MatchString(stored[i]) || !onec.Pseudonym.MatchString(wanted[i]))
		switch {
		case c.Name == "domain", slices.Contains(t.Uncompared, c):
		case slices.Contains(t.Key, c) && hidden && kind == Extra:
			key = append(key, c.Name+"=(masked)")
		case slices.Contains(t.Key, c):
			key = append(key, c.Name+"="+value(wanted[i]))
		case kind != Changed || wanted[i] == stored[i]:
		case hidden:
			changes = append(changes, c.Name+" differs")
		default:
			changes = append(changes, fmt.Sprintf("%s is %s, not %s", c.Name, value(stored[i]), value(wanted[i])))
		}
	}
	d := Difference{Kind: kind, Key: strings.Join(key, " ")}
	switch {
	case kind == Merged:
		d.Detail = ": several source rows have this key"
	case kind == Doubled:
		d.Detail = fmt.Sprintf(": stored %d times", net)
	case net < 0, kind == Changed && len(changes) == 0:
		d.Detail = ": has a cancel that matches no row"
	case kind == Changed:
		d.Detail = ": " + strings.Join(changes, "; ")
	}
	return d
}

func value(text string) string {
	if text == "" || strings.ContainsAny(text, ` ";`) || !utf8.ValidString(text) || strings.ContainsFunc(text, func(r rune) bool { return !unicode.IsPrint(r) }) {
		return strconv.Quote(text)
	}
	return text
}
