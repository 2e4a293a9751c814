package apdex

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/apdex-stream/apdex-stream/internal/store/clickhouse"
	"github.com/apdex-stream/apdex-stream/internal/store/doubt"
)

// Domain is a domain whose pipeline has run.
type Domain struct {
	Name     string `ch:"domain"    json:"domain"`
	TimeZone string `ch:"time_zone" json:"time_zone"`
	Profile  string `ch:"profile"   json:"profile"`
}

// Location returns the zone of the domain's days and hours.
func (d Domain) Location() (*time.Location, error) {
	zone, err := time.LoadLocation(d.TimeZone)
	if err != nil {
		return nil, fmt.Errorf("the time zone of %s: %w", d.Name, err)
	}
	return zone, nil
}

// Domains lists by name every domain that has settings or measurements.
func Domains(ctx context.Context, db *clickhouse.DB) ([]Domain, error) {
	return all[Domain](ctx, db, "domains", struct{ Active bool }{false})
}

// ActiveDomains lists by name the domains whose pipelines have run and that are not retired.
func ActiveDomains(ctx context.Context, db *clickhouse.DB) ([]Domain, error) {
	return all[Domain](ctx, db, "domains", struct{ Active bool }{true})
}

// ActiveDoubts leaves out the doubts of retired domains. They stand, for a report and for a return to service.
func ActiveDoubts(ctx context.Context, db *clickhouse.DB) ([]doubt.Doubt, error) {
	doubts, err := doubt.List(ctx, db)
	if err != nil || len(doubts) == 0 {
		return nil, err
	}
	var retired []string
	err = db.QueryRow(ctx, "SELECT groupArray(domain) FROM domains WHERE retired").Scan(&retired)
	if err != nil && clickhouse.Code(err) != clickhouse.CodeUnknownTable {
		return nil, fmt.Errorf("list the retired domains: %w", err)
	}
	return slices.DeleteFunc(doubts, func(d doubt.Doubt) bool { return slices.Contains(retired, d.Domain) }), nil
}

// Newest returns when 1C last recorded a measurement of each domain. A domain with none is left out.
func Newest(ctx context.Context, db *clickhouse.DB, domains []Domain) (map[string]time.Time, error) {
	type row struct {
		Domain string    `ch:"name"`
		Newest time.Time `ch:"newest"`
	}
	const clockSkew = 10 * time.Minute
	now := time.Now()
	newest := map[string]time.Time{}
	// Only a silent domain pays for a look further back.
	for _, since := range []time.Time{now.AddDate(0, 0, -1), now.AddDate(0, 0, -14), earliest} {
		var silent []string
		for _, d := range domains {
			if _, found := newest[d.Name]; !found {
				silent = append(silent, d.Name)
			}
		}
		if len(silent) == 0 {
			break
		}
		values := struct {
			Domains      []string
			Since, Until time.Time
		}{silent, since, now.Add(clockSkew)}
		if err := each(ctx, db, "newest", values, func(r row) { newest[r.Domain] = r.Newest }); err != nil {
			return nil, err
		}
	}
	return newest, nil
}

// CatchingUp lists the domains that are storing changes faster than people make them.
func CatchingUp(ctx context.Context, db *clickhouse.DB) (domains []string, err error) {
	type row struct {
		Domain string `ch:"name"`
	}
	err = each(ctx, db, "catching_up", nil, func(r row) { domains = append(domains, r.Domain) })
	return domains, err
}

// DeadLetters counts the events that each pipeline has set aside. A pipeline with none is left out.
func DeadLetters(ctx context.Context, db *clickhouse.DB) (map[string]uint64, error) {
	type row struct {
		Pipeline string `ch:"name"`
		Count    uint64 `ch:"count"`
	}
	counts := map[string]uint64{}
	err := each(ctx, db, "dead_letters", nil, func(r row) { counts[r.Pipeline] = r.Count })
	return counts, err
}

// FirstAfter returns when a domain's first measurement started, if that is not before t, and else zero.
func FirstAfter(ctx context.Context, db *clickhouse.DB, domain string, t time.Time) (time.Time, error) {
	// The usual domain has measurements just before t, and pays for no look further back.
	for _, period := range []Period{{t.AddDate(0, 0, -3), t}, {earliest, t}, {t, latest}} {
		found, err := all[struct {
			First time.Time `ch:"first"`
		}](ctx, db, "first", Selection{Domain: domain, Period: period})
		switch {
		case err != nil:
			return time.Time{}, err
		case len(found) > 0 && period.From.Equal(t):
			return found[0].First, nil
		case len(found) > 0:
			return time.Time{}, nil
		}
	}
	return time.Time{}, nil
}
