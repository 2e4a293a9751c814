package incident

import (
	"context"
	"embed"
	"fmt"
	"strings"
	"text/template"
	"time"

	"github.com/apdex-stream/apdex-stream/internal/apdex"
	"github.com/apdex-stream/apdex-stream/internal/apdex/incident/detect"
	"github.com/apdex-stream/apdex-stream/internal/store/clickhouse"
)

const day = 24 * time.Hour

//go:embed sql/*.sql
var files embed.FS

var statements = template.Must(template.New("").Funcs(template.FuncMap{"text": clickhouse.Literal}).ParseFS(files, "sql/*.sql"))

// reader reads one domain for a scanner.
type reader struct {
	db     *clickhouse.DB
	domain string
	zone   *time.Location
}

func newReader(db *clickhouse.DB, domain apdex.Domain) (*reader, error) {
	zone, err := domain.Location()
	return &reader{db, domain.Name, zone}, err
}

// selection is what the statements take. Times are Unix seconds.
type selection struct {
	Domain     string
	From, To   int64
	Operations []string
	Cause      *detect.Cause
}

func (r *reader) between(from, to time.Time) selection {
	// ClickHouse's dates wrap round outside these.
	const first, last = 30 * 86400, 4_200_000_000
	return selection{Domain: r.domain, From: max(first, min(from.Unix(), last)), To: max(first, min(to.Unix(), last))}
}

// each scans every row of a statement into columns, and then calls use.
func (r *reader) each(ctx context.Context, name string, s selection, use func(), columns ...any) error {
	var statement strings.Builder
	if err := statements.ExecuteTemplate(&statement, name+".sql", s); err != nil {
		return err
	}
	if err := r.db.Each(ctx, statement.String(), columns, use); err != nil {
		return fmt.Errorf("read the measurements of %s: %w", r.domain, err)
	}
	return nil
}

// dayCount is the number of rows that became known on the UTC day that begins at start.
type dayCount struct{ start, rows int64 }

func (r *reader) days(ctx context.Context, from, to time.Time) (days []dayCount, _ error) {
	var d dayCount
	err := r.each(ctx, "days", r.between(from, to), func() { days = append(days, d) }, &d.start, &d.rows)
	return days, err
}

// rows passes on the rows that became known in a period, in that order.
func (r *reader) rows(ctx context.Context, from, to time.Time, use func(detect.Row)) error {
	// ClickHouse sorts a query's rows in memory, so a long period is read in pieces.
	const piece = 300_000
	var ends []time.Time
	if to.Sub(from) > day {
		days, err := r.days(ctx, from, to)
		if err != nil {
			return err
		}
		var rows int64
		for _, d := range days {
			if rows += d.rows; rows > piece && d.start > from.Unix() {
				ends, rows = append(ends, time.Unix(d.start, 0)), d.rows
			}
		}
	}
	var row detect.Row
	for _, end := range append(ends, to) {
		err := r.each(ctx, "rows", r.between(from, end), func() { use(row) },
			&row.StartedAt, &row.RecordedAt, &row.MS, &row.Session, &row.Operation, &row.User, &row.Client, &row.Version)
		if err != nil {
			return err
		}
		from = end
	}
	return nil
}

func (r *reader) releases(ctx context.Context, from, to time.Time) (timeline []detect.Release, _ error) {
	releases, err := apdex.Releases(ctx, r.db, r.domain, apdex.Period{From: from, To: to})
	for _, release := range releases {
		timeline = append(timeline, detect.Release{Version: release.Version, At: release.Time.Unix()})
	}
	return timeline, err
}

func (r *reader) catalog(ctx context.Context) (catalog, error) {
	var ids, names, titles []string
	err := r.db.QueryRow(ctx, "SELECT groupArray(toString(operation_id)), groupArray(operation), groupArray(title) FROM operation_targets WHERE domain = "+
		clickhouse.Literal(r.domain)).Scan(&ids, &names, &titles)
	c := catalog{}
	for i, id := range ids {
		c[id] = [2]string{names[i], titles[i]}
	}
	return c, err
}

func (r *reader) size(ctx context.Context, i Incident) (Size, error) {
	const enough = 50
	type figures struct {
		count      int64
		apdex, p95 float64
	}
	s := r.between(i.StartedAt, i.LastSlowAt.Add(time.Second))
	s.Cause, s.Operations = i.Cause, i.Filter().Operations
	var (
		side  string
		f     figures
		sides = map[string]figures{}
	)
	err := r.each(ctx, "size", s, func() { sides[side] = f }, &side, &f.count, &f.apdex, &f.p95)
	during, usual := sides["during"], sides["hours"]
	if usual.count < enough {
		usual = sides["days"]
	}
	return Size{during.count, usual.apdex, during.apdex, usual.p95, during.p95}, err
}
