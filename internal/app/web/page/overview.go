package page

import (
	"context"
	"net/url"
	"slices"
	"time"

	"github.com/apdex-stream/apdex-stream/internal/apdex"
	"github.com/apdex-stream/apdex-stream/internal/store/clickhouse"
)

// recentWindow is what "now" means on a tile. Clients send their measurements up to 5 minutes late.
const recentWindow = 15 * time.Minute

type tile struct {
	apdex.Domain
	Total    *apdex.Score `json:"total"`
	Recent   *apdex.Score `json:"recent"`
	Timeline []point      `json:"timeline"`
}

type overviewAnswer struct {
	// The incidents are those of now, whatever the period.
	incidentList
	Frame      frame         `json:"frame"`
	Tiles      []tile        `json:"tiles"`
	Operations []apdex.Score `json:"operations"`
}

func overview(ctx context.Context, db *clickhouse.DB, params url.Values) (any, error) {
	domains, err := apdex.ActiveDomains(ctx, db)
	if err != nil {
		return nil, err
	}
	// The tiles share one period, so its dates are in the first domain's zone.
	zone := time.UTC
	if len(domains) > 0 {
		if zone, err = domains[0].Location(); err != nil {
			return nil, err
		}
	}
	f, err := parseFrame(params, zone)
	answer := overviewAnswer{Frame: f, Tiles: []tile{}, Operations: []apdex.Score{}}
	if err != nil || len(domains) == 0 {
		return answer, err
	}
	q := baseQuery(f, params)
	for _, d := range domains {
		q.Domains = append(q.Domains, d.Name)
	}
	if q.Filter, err = q.Resolve(ctx, db); err != nil {
		return nil, err
	}
	now := q
	now.Period = last(recentWindow)

	var recent, steps []apdex.Score
	b := newBatch(ctx, db)
	b.brief(&recent, now, 0, apdex.ByDomain)
	b.scores(&steps, q, 0, apdex.ByDomain, f.Step)
	b.scores(&answer.Operations, q, topRows, apdex.ByOperation)
	answer.readIncidents(b, now)
	if err := b.Wait(); err != nil {
		return nil, err
	}
	for _, d := range domains {
		zone, err := d.Location()
		if err != nil {
			return nil, err
		}
		own := func(scores []apdex.Score) []apdex.Score {
			return slices.DeleteFunc(slices.Clone(scores), func(s apdex.Score) bool { return s.Domain != d.Name })
		}
		total := apdex.Pool(own(steps))
		if total != nil {
			total.Domain = d.Name
		}
		answer.Tiles = append(answer.Tiles, tile{d, total, only(own(recent)), scope{Frame: f, zone: zone}.points(own(steps))})
	}
	return answer, nil
}
