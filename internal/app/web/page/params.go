package page

import (
	"cmp"
	"context"
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"time"

	"github.com/apdex-stream/apdex-stream/internal/apdex"
	"github.com/apdex-stream/apdex-stream/internal/store/clickhouse"
	"github.com/apdex-stream/apdex-stream/internal/when"
)

const (
	day = 24 * time.Hour
	// maxFilters bounds the values of all filters together, each of which costs a query.
	maxFilters = 20
	// quickScan is how many measurements a view may scan before it shows anything.
	quickScan = 2_000_000
)

// frame is the time that a view covers, and the step of its charts.
type frame struct {
	apdex.Period
	Step        apdex.Key `json:"step"`
	StepSeconds float64   `json:"step_seconds"`
	// TimeZone is the zone in which the period is typed and shown.
	TimeZone string `json:"time_zone"`
}

func newFrame(p apdex.Period, zone *time.Location) frame {
	step := apdex.ByDay
	switch length := p.To.Sub(p.From); {
	case length <= 3*time.Hour:
		step = apdex.ByMinute
	case length <= 2*day:
		step = apdex.ByFiveMinutes
	case length <= 21*day:
		step = apdex.ByHour
	}
	return frame{p, step, step.Step().Seconds(), zone.String()}
}

// last returns a period that ends with the present minute.
func last(length time.Duration) apdex.Period {
	end := time.Now().Truncate(time.Minute).Add(time.Minute).UTC()
	return apdex.Period{From: end.Add(-length), To: end}
}

// parseFrame reads dates in the given zone.
func parseFrame(params url.Values, zone *time.Location) (frame, error) {
	if !slices.Contains([]string{"", "current", "historical"}, params.Get("targets")) {
		return frame{}, badRequest("targets must be current or historical")
	}
	if !slices.Contains([]string{"", "on", "off"}, params.Get("per_unit")) {
		return frame{}, badRequest("per_unit must be on or off")
	}
	if len(params["user"])+len(params["client"])+len(params["version"]) > maxFilters {
		return frame{}, badRequest(fmt.Sprintf("a view takes at most %d users, clients and versions", maxFilters))
	}
	length, err := when.Duration(cmp.Or(params.Get("range"), "24h"))
	if err != nil {
		return frame{}, badRequest("range: " + err.Error())
	}
	period := last(length)
	if params.Has("to") {
		if period.To, err = parseTime(params, "to", zone); err != nil {
			return frame{}, err
		}
		period.From = period.To.Add(-length)
	}
	if params.Has("from") {
		if period.From, err = parseTime(params, "from", zone); err != nil {
			return frame{}, err
		}
	}
	if !period.From.Before(period.To) {
		return frame{}, badRequest("from must be before to")
	}
	return newFrame(period, zone), nil
}

func parseTime(params url.Values, name string, zone *time.Location) (time.Time, error) {
	moment, err := when.Parse(params.Get(name), time.Now())
	if err != nil {
		return time.Time{}, badRequest(name + ": " + err.Error())
	}
	return moment(zone).UTC(), nil
}

// scope is what the URL selects in one domain.
type scope struct {
	Domain apdex.Domain `json:"domain"`
	Frame  frame        `json:"frame"`
	// Partial says that what needs a scan has been left out. The parameter details asks for it.
	Partial bool `json:"partial"`
	query   apdex.Query
	zone    *time.Location
}

func baseQuery(f frame, params url.Values) apdex.Query {
	return apdex.Query{
		Period:     f.Period,
		Historical: params.Get("targets") == "historical",
		Filter: apdex.Filter{
			Users: params["user"], Clients: params["client"], Versions: params["version"],
			WithoutPerUnit: params.Get("per_unit") == "off",
		},
	}
}

func parseScope(ctx context.Context, db *clickhouse.DB, params url.Values) (s scope, _ error) {
	domains, err := apdex.ActiveDomains(ctx, db)
	if err != nil {
		return s, err
	}
	var names []string
	for _, d := range domains {
		names = append(names, d.Name)
	}
	name, err := apdex.MatchOne("domain", params.Get("domain"), names)
	if err != nil {
		return s, &problem{http.StatusNotFound, "no_domain", err.Error()}
	}
	s.Domain = domains[slices.Index(names, name)]
	if s.zone, err = s.Domain.Location(); err != nil {
		return s, err
	}
	if s.Frame, err = parseFrame(params, s.zone); err != nil {
		return s, err
	}
	s.query = baseQuery(s.Frame, params)
	s.query.Domains = []string{name}
	s.query.Filter, err = s.query.Resolve(ctx, db)
	return s, err
}

// weigh decides whether the answer is to be Partial.
func (s *scope) weigh(ctx context.Context, db *clickhouse.DB, params url.Values) (err error) {
	if !params.Has("details") {
		s.Partial, err = apdex.HasMore(ctx, db, s.Domain.Name, s.query.Period, quickScan)
	}
	return err
}
