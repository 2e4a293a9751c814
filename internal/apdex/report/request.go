// Package report turns the options of the report command into a table, and prints it.
package report

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/apdex-stream/apdex-stream/internal/apdex"
	"github.com/apdex-stream/apdex-stream/internal/when"
)

// Options are the command's flags as they were typed.
type Options struct {
	From, To string
	apdex.Filter
	By []string
	// Targets is current or historical. An SLA is by default historical: an edit of T must not change a past month.
	Targets string
	Limit   int

	BaselineFrom, BaselineTo string
	BaselineVersions         []string
	// Baseline is empty or previous. Release is a version or latest.
	Baseline, Release string

	SuggestTarget, TryTarget string

	SLA, Interval, Hours, Days string
}

// Request is a report whose options make sense together.
type Request struct {
	query            apdex.Query
	period, baseline span
	baselineVersions []string
	comparing        bool
	// release is as it was typed, and releases has its deployment in each domain.
	release   string
	releases  map[string]apdex.Release
	suggest   float64
	trial     time.Duration
	agreement *apdex.Agreement
	limit     int
	now       time.Time
}

var keys = map[string]apdex.Key{
	"domain": apdex.ByDomain, "operation": apdex.ByOperation, "user": apdex.ByUser, "client": apdex.ByClient,
	"version": apdex.ByVersion, "session": apdex.BySession,
	"week": apdex.ByWeek, "month": apdex.ByMonth, "5m": apdex.ByFiveMinutes, "hour": apdex.ByHour, "day": apdex.ByDay,
}

// Parse checks the options. Relative times count back from now.
func Parse(o Options, now time.Time) (*Request, error) {
	r := &Request{limit: o.Limit, now: now, baselineVersions: o.BaselineVersions, release: o.Release}
	r.query = apdex.Query{Filter: o.Filter, Percentiles: true, Historical: o.Targets == "historical" || o.Targets == "" && o.SLA != ""}
	if !slices.Contains([]string{"", "current", "historical"}, o.Targets) {
		return nil, fmt.Errorf("--targets %q: use current or historical", o.Targets)
	}
	if o.Limit < 0 {
		return nil, errors.New("--limit cannot be negative")
	}
	var err error
	if r.query.By, err = parseKeys(o.By); err != nil {
		return nil, err
	}
	if r.period, err = parseSpan("--", o.From, o.To, now); err != nil {
		return nil, err
	}
	if r.baseline, err = parseSpan("--baseline-", o.BaselineFrom, o.BaselineTo, now); err != nil {
		return nil, err
	}
	if r.query.Schedule, err = ParseSchedule(o.Hours, o.Days); err != nil {
		return nil, err
	}
	if r.agreement, err = parseAgreement(o, r.query.Schedule); err != nil {
		return nil, err
	}
	if err := r.parseTargets(o); err != nil {
		return nil, err
	}
	if (r.agreement != nil || o.Baseline != "") && o.To == "" {
		r.period.to = when.At(now)
	}
	switch {
	case o.Baseline != "":
		r.baseline = r.period.previous()
	case o.BaselineFrom+o.BaselineTo == "":
		r.baseline = r.period
	case r.agreement != nil && o.BaselineTo == "":
		r.baseline.to = r.period.from
	}
	r.comparing = o.BaselineFrom+o.BaselineTo+o.Baseline+o.Release != "" || len(o.BaselineVersions) > 0
	return r, r.checkMode(o)
}

func (r *Request) parseTargets(o Options) (err error) {
	if o.SuggestTarget != "" {
		if r.suggest, err = parseScore("--suggest-target", o.SuggestTarget); err != nil {
			return err
		}
	}
	if o.TryTarget != "" {
		if r.trial, err = ParseTarget(o.TryTarget); err != nil {
			return fmt.Errorf("--try-target %q: %w", o.TryTarget, err)
		}
	}
	return nil
}

func (r *Request) checkMode(o Options) error {
	switch {
	case o.Baseline != "" && o.Baseline != "previous":
		return fmt.Errorf("--baseline %q: use previous, or give a period with --baseline-from and --baseline-to", o.Baseline)
	case o.Baseline != "" && (o.From == "" || o.BaselineFrom+o.BaselineTo != ""):
		return errors.New("--baseline previous needs --from, and takes the place of --baseline-from and --baseline-to")
	case o.Release != "" && (o.Baseline+o.BaselineFrom+o.BaselineTo+o.SLA != "" || len(o.BaselineVersions)+len(o.Versions) > 0 || r.has(apdex.ByVersion)):
		return errors.New("--release chooses both sides and their versions: remove --sla, and the other baseline or version")
	case o.SuggestTarget+o.TryTarget != "" && (r.comparing || r.agreement != nil):
		return errors.New("--suggest-target and --try-target apply to one period's scores: remove --sla and the baseline")
	case r.suggest > 0 && !slices.Equal(r.query.By, []apdex.Key{apdex.ByDomain, apdex.ByOperation}):
		return errors.New("--suggest-target gives each operation one T: remove --by")
	case r.agreement != nil && o.BaselineTo != "" && o.BaselineFrom == "":
		return errors.New("--sla needs --baseline-from, to count the baseline's intervals that have no data")
	case r.comparing && r.step() != "":
		return errors.New("a comparison cannot be grouped by time, since its sides share none: remove the step from --by")
	case len(o.BaselineVersions) > 0 && r.has(apdex.ByVersion):
		return errors.New("two versions are compared side by side: remove version from --by")
	case len(o.BaselineVersions) > 0 && len(o.Versions) == 0:
		return errors.New("--baseline-version needs --config-version, the release to compare with it")
	case r.agreement != nil && r.step() != "":
		return errors.New("--sla takes its step of time from --interval: remove the step from --by")
	case r.agreement != nil && o.From == "":
		return errors.New("--sla needs --from, to count the intervals that have no data")
	}
	return nil
}

// parseKeys always puts the domain first: two domains share neither targets nor days.
func parseKeys(names []string) ([]apdex.Key, error) {
	if len(names) == 0 {
		names = []string{"operation"}
	}
	by, steps := []apdex.Key{apdex.ByDomain}, 0
	for name := range strings.SplitSeq(strings.Join(names, ","), ",") {
		key, known := keys[strings.TrimSpace(name)]
		if !known {
			return nil, fmt.Errorf("--by %q: use domain, operation, user, session, client, version, 5m, hour, day, week or month", name)
		}
		if !slices.Contains(by, key) {
			by = append(by, key)
			if key.Step() > 0 {
				steps++
			}
		}
	}
	if steps > 1 {
		return nil, errors.New("--by takes only one of 5m, hour, day, week and month")
	}
	return by, nil
}

func (r *Request) has(key apdex.Key) bool { return slices.Contains(r.query.By, key) }

// step returns the step of time that the report is grouped by, if any.
func (r *Request) step() apdex.Key {
	for _, key := range r.query.By {
		if key.Step() > 0 {
			return key
		}
	}
	return ""
}
