package notify

import (
	"bytes"
	"cmp"
	"context"
	"maps"
	"slices"
	"time"

	"github.com/apdex-stream/apdex-stream/internal/apdex"
	"github.com/apdex-stream/apdex-stream/internal/apdex/report"
	"github.com/apdex-stream/apdex-stream/internal/store/clickhouse"
)

// digestHour is when a digest goes out, on the first day of the next period: late rows are in, and people are not yet.
const digestHour = 8 * time.Hour

// lastPeriod returns the last whole week or month before a time.
func (c *Channel) lastPeriod(now time.Time) apdex.Period {
	if c.config.Digest == "monthly" {
		end := time.Date(now.Year(), now.Month(), 1, 0, 0, 0, 0, now.Location())
		return apdex.Period{From: end.AddDate(0, -1, 0), To: end}
	}
	end := time.Date(now.Year(), now.Month(), now.Day()-(int(now.Weekday())+6)%7, 0, 0, 0, 0, now.Location())
	return apdex.Period{From: end.AddDate(0, 0, -7), To: end}
}

// sendDueDigest sends one domain's, so that a receiver is not flooded. A period that ended before the
// channel first saw the domain gets none.
func (c *Channel) sendDueDigest(ctx context.Context, db *clickhouse.DB, l *ledger, v view) error {
	for _, domain := range slices.Sorted(maps.Keys(v.zones)) {
		period := c.lastPeriod(v.at.Add(-digestHour).In(v.zones[domain]))
		if !c.HasDigest(domain) || !period.To.After(cmp.Or(l.Digests[domain], l.Domains[domain].Add(-digestHour))) {
			continue
		}
		m, err := c.digest(ctx, db, domain, period, (*report.Request).StoredIncidents)
		if err != nil {
			return err
		}
		err = c.send(ctx, m)
		if l.tried(v.at, err); err == nil {
			l.Digests[domain] = period.To
		}
		return nil
	}
	return nil
}

// HasDigest reports whether the channel gets a digest of a domain.
func (c *Channel) HasDigest(domain string) bool { return c.config.Digest != "" && c.covers(domain) }

// SendDigest sends the last period's digest now, and leaves the schedule as it is.
func (c *Channel) SendDigest(ctx context.Context, db *clickhouse.DB, domain apdex.Domain) error {
	zone, err := domain.Location()
	if err != nil {
		return err
	}
	m, err := c.digest(ctx, db, domain.Name, c.lastPeriod(time.Now().In(zone)), (*report.Request).FindIncidents)
	if err != nil {
		return err
	}
	return c.send(ctx, m)
}

func (c *Channel) digest(ctx context.Context, db *clickhouse.DB, domain string, p apdex.Period, incidents report.IncidentSource) (message, error) {
	const worst = 3
	from, to := p.From.Format(time.DateOnly), p.To.Format(time.DateOnly)
	request, err := report.Parse(report.Options{
		From: from, To: to, Baseline: "previous", Hours: c.config.DigestHours, Days: c.config.DigestDays, Filter: apdex.Filter{Domains: []string{domain}},
	}, time.Now())
	if err != nil {
		return message{}, err
	}
	book, err := request.Workbook(ctx, db, incidents)
	if err != nil {
		return message{}, err
	}
	n := notice{
		Title: c.say("📊 %s: APDEX from %s to %s", quoted(domain, 100), c.date(p.From), c.date(p.To.AddDate(0, 0, -1))),
		Lines: []string{c.say("There were no measurements.")},
		Link:  c.link("api/workbook", "domain", domain, "from", from, "to", to, "hours", c.config.DigestHours, "days", c.config.DigestDays),
	}
	if len(book.Totals) > 0 && book.Totals[0].Current != nil {
		total := book.Totals[0]
		n.Lines = []string{c.say("APDEX %s. Measurements: %d.", c.number(total.Current.Apdex, 3), total.Current.Count)}
		if total.Baseline != nil {
			n.Lines = append(n.Lines, c.say("In the period before: %s.", c.number(total.Baseline.Apdex, 3)))
		}
	}
	for _, o := range book.Operations[:min(len(book.Operations), worst)] {
		if o.ApdexChange != nil && *o.ApdexChange <= -0.01 {
			n.Lines = append(n.Lines, c.say("Worse: %s, from %s to %s.", name(o.Operation), c.number(o.Baseline.Apdex, 3), c.number(o.Current.Apdex, 3)))
		}
	}
	n.Lines = append(n.Lines, c.say("Incidents: %d.", len(book.Incidents)))
	if len(book.Warnings) > 0 {
		n.Lines = append(n.Lines, c.say("Warnings: %d. The workbook lists them.", len(book.Warnings)))
	}
	var file bytes.Buffer
	err = book.Write(&file, c.russian)
	return message{subject: n.Title, notices: []notice{n}, fileName: "apdex-" + domain + "-" + from + ".xlsx", file: file.Bytes()}, err
}
