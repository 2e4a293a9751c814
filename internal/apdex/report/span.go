package report

import (
	"fmt"
	"time"

	"github.com/apdex-stream/apdex-stream/internal/apdex"
	"github.com/apdex-stream/apdex-stream/internal/when"
)

// span is a period as it was typed.
type span struct {
	flagPrefix string
	from, to   when.Moment
	// hasStart is false for a period that reaches back as far as the store does.
	hasStart bool
}

func parseSpan(flagPrefix, from, to string, now time.Time) (s span, err error) {
	s = span{flagPrefix, when.At(apdex.AllTime().From), when.At(apdex.AllTime().To), from != ""}
	if from != "" {
		if s.from, err = when.Parse(from, now); err != nil {
			return s, fmt.Errorf("%sfrom %q: %w", flagPrefix, from, err)
		}
	}
	if to != "" {
		if s.to, err = when.Parse(to, now); err != nil {
			return s, fmt.Errorf("%sto %q: %w", flagPrefix, to, err)
		}
	}
	return s, nil
}

func (s span) in(zone *time.Location) (apdex.Period, error) {
	p := apdex.Period{From: s.from(zone), To: s.to(zone)}
	if !p.From.Before(p.To) {
		return p, fmt.Errorf("%[1]sfrom must be before %[1]sto, which is exclusive: for one day, give the next day as %[1]sto, and for a month the next month", s.flagPrefix)
	}
	return p, nil
}
