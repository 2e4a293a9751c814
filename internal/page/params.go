package page

import (
	"cmp"
	"context"
	"fmt"
	"net/http"
	"net/url"
	"time"

	"github.com/apdex-stream/apdex-stream/internal/apdex"
	"github.com/apdex-stream/apdex-stream/internal/clickhouse"
)

const day = 24 * time.Hour

var ranges = map[string]time.Duration{
	"1h": time.Hour, "6h": 6 * time.Hour, "24h": day, "7d": 7 * day, "14d": 14 * day, "30d": 30 * day, "100d": 100 * day,
}

// frame is the time that a view covers, and the step of its charts.
type frame struct {
	apdex.Period
	Step        apdex.Key `json:"step"`
	StepSeconds float64   `json:"step_seconds"`
}

func newFrame(p apdex.Period) frame {
	step := apdex.ByDay
	switch length := p.To.Sub(p.From); {
	case length <= 3*time.Hour:
		step = apdex.ByMinute
	case length <= 2*day:
		step = apdex.ByFiveMinutes
	case length <= 21*day:
		step = apdex.ByHour
	}
	return frame{p, step, step.Step().Seconds()}
}

// last returns a period that ends with the present minute.
func last(length time.Duration) apdex.Period {
	end := time.Now().Truncate(time.Minute).Add(time.Minute).UTC()
	return apdex.Period{From: end.Add(-length), To: end}
}

func parseFrame(params url.Values) (frame, error) {
	if params.Has("from") || params.Has("to") {
		from, fromErr := time.Parse(time.RFC3339, params.Get("from"))
		to, toErr := time.Parse(time.RFC3339, params.Get("to"))
		if fromErr != nil || toErr != nil || !from.Before(to) {
			return frame{}, badRequest("from and to must be RFC 3339 times, from before to")
		}
		return newFrame(apdex.Period{From: from, To: to}), nil
	}
	length, known := ranges[cmp.Or(params.Get("range"), "24h")]
	if !known {
		return frame{}, badRequest("range must be 1h, 6h, 24h, 7d, 14d, 30d or 100d")
	}
	return newFrame(last(length)), nil
}

// scope is what the URL selects in one domain.
type scope struct {
	Domain apdex.Domain `json:"domain"`
	Frame  frame        `json:"frame"`
	query  apdex.Query
	zone   *time.Location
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

func parseScope(ctx context.Context, db *clickhouse.DB, params url.Values) (scope, error) {
	f, err := parseFrame(params)
	if err != nil {
		return scope{}, err
	}
	domains, err := apdex.ActiveDomains(ctx, db)
	if err != nil {
		return scope{}, err
	}
	for _, d := range domains {
		if d.Name == params.Get("domain") {
			s := scope{Domain: d, Frame: f, query: baseQuery(f, params)}
			s.query.Domains = []string{d.Name}
			s.zone, err = d.Location()
			return s, err
		}
	}
	return scope{}, &problem{http.StatusNotFound, "no_domain", fmt.Sprintf("there is no domain %q", params.Get("domain"))}
}
