package report

import "time"

// ParsePeriod reads --from and --to for other commands, as a report does. An end that was not given is zero.
func ParsePeriod(fromText, toText string, now time.Time, zone *time.Location) (from, to time.Time, err error) {
	s, err := parseSpan("--", fromText, toText, now)
	if err != nil {
		return from, to, err
	}
	period, err := s.in(zone)
	if fromText != "" {
		from = period.From
	}
	if toText != "" {
		to = period.To
	}
	return from, to, err
}
