package scoring

import (
	"cmp"
	"flag"
	"fmt"
	"math/rand/v2"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/uuid"
	"github.com/stretchr/testify/require"

	"github.com/apdex-stream/apdex-stream/internal/apdex"
	"github.com/apdex-stream/apdex-stream/internal/apdex/report"
)

var seeds = flag.Uint64("seeds", 1, "how many random histories the property test tries")

// Berlin's 25 October 2026 has 25 hours. Kathmandu is 5:45 ahead of UTC, so its hours are not UTC's.
var (
	zones       = map[string]string{"berlin": "Europe/Berlin", "kathmandu": "Asia/Kathmandu"}
	historyFrom = at("2026-10-24T12:00:00Z")
	users       = []string{"Иванов", `O'Brien \ {x:String} ? $1`, "", "tab\there"}
)

const (
	historyLength = 48 * time.Hour
	operations    = 5
)

// history is a random past of two domains whose operations have the same UUIDs.
type history struct {
	*world
	sites map[string]site
	live  []measurement
}

func newHistory(t *testing.T, seed uint64) history {
	random := rand.New(rand.NewPCG(seed, 0))
	h := history{world: newWorld(t), sites: map[string]site{}}
	h.exec("SYSTEM STOP MERGES measurements")
	moment := func() time.Time {
		return historyFrom.Add(time.Duration(random.Int64N(historyLength.Milliseconds())) * time.Millisecond)
	}
	var all []measurement
	for _, domain := range []string{"berlin", "kathmandu"} {
		zone, err := time.LoadLocation(zones[domain])
		require.NoError(t, err)
		s := site{zone, domain == "kathmandu", map[uuid.UUID]string{}, map[uuid.UUID][]step{}}
		h.sites[domain] = s
		h.publish(apdex.Settings{Domain: domain, TimeZone: zones[domain], ErrorsFrustrate: s.errorsFrustrate})

		var changes []logged
		for n := range operations - 1 { // the last one is not in the catalog
			times := []time.Time{moment(), moment(), moment()}
			slices.SortFunc(times, time.Time.Compare)
			for _, since := range times[:1+n%3] {
				s.names[id(n)] = fmt.Sprintf("Операция%d.%d", n, random.IntN(1000))
				s.targets[id(n)] = append(s.targets[id(n)], step{since, 10 * (1 + random.Int64N(300))})
				changes = append(changes, added(since, item(domain, id(n), s.names[id(n)], s.targets[id(n)][len(s.targets[id(n)])-1].ms)...))
			}
		}
		h.log(catalogLog, changes...)

		for session := range int64(1500) {
			m := measurement{
				domain: domain, operation: id(random.IntN(operations)), start: moment(), session: session, failed: random.IntN(10) == 0,
				user: users[random.IntN(len(users))], client: []string{"", "Тонкий клиент"}[random.IntN(2)], version: "1.0",
			}
			switch steps := s.targets[m.operation]; random.IntN(10) {
			case 0:
				m.start = m.start.Truncate(15 * time.Minute).Add(-time.Duration(random.IntN(2)) * time.Millisecond)
			case 1:
				if len(steps) > 0 {
					m.start = steps[len(steps)-1].since.Add(-time.Duration(random.IntN(2)) * time.Millisecond)
				}
			}
			if m.start.After(historyFrom.Add(historyLength / 2)) {
				m.version = "2.0"
			}
			target := s.target(m, random.IntN(2) == 0)
			m.ms = []int64{target, target + 1, 4 * target, 4*target + 1, 0, random.Int64N(target), random.Int64N(9 * target)}[random.IntN(7)]
			all = append(all, m)
		}
	}
	random.Shuffle(len(all), func(i, j int) { all[i], all[j] = all[j], all[i] })
	deleted, rewritten := all[:500], slices.Clone(all[400:500])
	for i := range deleted[:50] {
		deleted[i].ms, deleted[i].version = 1e9, "deleted"
	}
	for i := range rewritten {
		rewritten[i].failed, rewritten[i].user = !rewritten[i].failed, users[0]
	}
	h.store(1, all...)
	h.store(-1, deleted...)
	h.store(1, rewritten...)
	h.live = append(all[500:], rewritten...)
	return h
}

func TestViewsReportAndPageAgreeWithPlainGoBeforeAndAfterMerges(t *testing.T) {
	t.Parallel()
	for seed := range *seeds {
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) {
			h := newHistory(t, seed)
			h.checkRowView(t)
			h.checkReport(t, report.Options{By: []string{"operation"}}, h.live)
			h.checkReport(t, report.Options{By: []string{"operation", "day"}, Targets: "historical"}, h.live)
			h.checkReport(t, report.Options{By: []string{"user", "client", "version"}}, h.live)
			h.checkReport(t, report.Options{By: []string{"hour"}, From: "2026-10-25", To: "2026-10-26"},
				where(h.live, func(m measurement) bool { return field(h.sites, m, "day") == "2026-10-25" }))
			filter := apdex.Filter{Operations: []string{h.sites["berlin"].names[id(1)], id(4).String()}, Users: users[1:]}
			h.checkReport(t, report.Options{By: []string{"5m"}, Filter: filter}, where(h.live, func(m measurement) bool {
				return slices.Contains(filter.Operations, field(h.sites, m, "operation")) && m.user != users[0]
			}))
			h.checkPage(t)

			h.exec("SYSTEM START MERGES measurements")
			h.exec("OPTIMIZE TABLE measurements FINAL")
			h.checkRowView(t)
			h.checkReport(t, report.Options{By: []string{"operation"}}, h.live)
		})
	}
}

// requireScores compares rows with the figures of the groups that key puts measurements in: all figures,
// or only the named ones.
func (h history) requireScores(t *testing.T, rows []object, rowKey func(object) string, groups map[string][]measurement, historical bool, only ...string) {
	t.Helper()
	require.NotEmpty(t, groups)
	require.Len(t, rows, len(groups))
	for _, row := range rows {
		require.Contains(t, groups, rowKey(row))
		for name, want := range figures(h.sites, groups[rowKey(row)], historical) {
			if len(only) == 0 || slices.Contains(only, name) {
				require.Equal(t, want, row[name], "%s of %s", name, rowKey(row))
			}
		}
	}
}

func (h history) checkReport(t *testing.T, options report.Options, measurements []measurement) {
	t.Helper()
	keys := append([]string{"domain"}, options.By...)
	join := func(value func(key string) string) string {
		var parts []string
		for _, key := range keys {
			parts = append(parts, value(key))
		}
		return strings.Join(parts, "|")
	}
	columns := map[string]string{"version": "config_version", "hour": "time", "5m": "time"}
	rows := h.report(options)
	h.requireScores(t, rows,
		func(row object) string {
			return join(func(key string) string { return row[cmp.Or(columns[key], key)].(string) })
		},
		groupBy(measurements, func(m measurement) string {
			return join(func(key string) string { return field(h.sites, m, key) })
		}),
		options.Targets == "historical")
}

func (h history) checkRowView(t *testing.T) {
	var rows []struct {
		Key        string `ch:"key"`
		Satisfied  int64  `ch:"s"`
		Tolerating int64  `ch:"t"`
		Frustrated int64  `ch:"f"`
	}
	require.NoError(t, h.db.Select(t.Context(), &rows, `
		SELECT concat(operation, toString(local_day), domain) AS key, sum(satisfied) AS s, sum(tolerating) AS t, sum(frustrated) AS f
		FROM scored_measurements GROUP BY key HAVING sum(sign) > 0`))
	groups := groupBy(h.live, func(m measurement) string {
		return field(h.sites, m, "operation") + field(h.sites, m, "day") + m.domain
	})
	require.Len(t, rows, len(groups))
	for _, row := range rows {
		require.Subset(t, figures(h.sites, groups[row.Key], false),
			object{"satisfied": float64(row.Satisfied), "tolerating": float64(row.Tolerating), "frustrated": float64(row.Frustrated)})
	}
}

func (h history) checkPage(t *testing.T) {
	var answer struct {
		Total                                        object
		Tiles, Timeline, Operations, Users, Releases []object
		Histogram, Slowest                           []object
	}
	ask := func(view string, params url.Values) {
		params.Set("from", "2026-10-24T00:00:00Z")
		params.Set("to", "2026-10-27T00:00:00Z")
		answer.Total, answer.Timeline, answer.Operations, answer.Users = nil, nil, nil, nil
		require.Equal(t, http.StatusOK, h.page("/api/"+view+"?"+params.Encode(), &answer))
	}
	check := func(rows []object, column string, measurements []measurement, only ...string) {
		t.Helper()
		rowKey := func(row object) string {
			if column == "hour" {
				return time.Unix(int64(row["time"].(float64)), 0).In(h.sites["berlin"].zone).Format(time.RFC3339)
			}
			return row[column].(string)
		}
		h.requireScores(t, rows, rowKey, groupBy(measurements, func(m measurement) string { return field(h.sites, m, column) }), false, only...)
	}

	ask("overview", url.Values{})
	check([]object{answer.Tiles[0]["total"].(object), answer.Tiles[1]["total"].(object)}, "domain", h.live, "apdex", "count")

	berlin := where(h.live, func(m measurement) bool { return m.domain == "berlin" })
	ask("domain", url.Values{"domain": {"berlin"}})
	require.Equal(t, figures(h.sites, berlin, false)["apdex"], answer.Total["apdex"])
	check(answer.Timeline, "hour", berlin, "apdex", "count", "small_sample")
	check(answer.Operations, "operation", berlin)
	check(answer.Users, "user", berlin, "apdex", "count", "harm")
	require.Len(t, answer.Releases, 1, "a version whose rows were all deleted is no release")
	require.Subset(t, answer.Releases[0], object{"version": "2.0", "previous": "1.0"})

	one := where(berlin, func(m measurement) bool { return m.operation == id(2) && m.user == users[1] })
	ask("operation", url.Values{"domain": {"berlin"}, "operation": {id(2).String()}, "user": {users[1]}})
	check([]object{answer.Total}, "operation", one)
	check(answer.Timeline, "hour", one, "apdex", "count", "p50_seconds", "p95_seconds", "p99_seconds")
	binned := 0
	for _, bin := range answer.Histogram {
		inside := where(one, func(m measurement) bool {
			return float64(m.ms) > bin["from_ms"].(float64) && (bin["to_ms"] == nil || float64(m.ms) <= bin["to_ms"].(float64))
		})
		require.Len(t, inside, int(bin["count"].(float64)), bin)
		binned += len(inside)
	}
	require.Len(t, one, binned)
	slices.SortFunc(one, func(a, b measurement) int { return cmp.Or(cmp.Compare(b.ms, a.ms), b.start.Compare(a.start)) })
	require.Len(t, answer.Slowest, 20)
	for i, slow := range answer.Slowest {
		require.Subset(t, slow, object{"seconds": float64(one[i].ms) / 1000, "started_at": one[i].start.Format(time.RFC3339Nano)})
	}

	ask("release", url.Values{"domain": {"berlin"}})
	for side, version := range map[string]string{"baseline": "1.0", "current": "2.0"} {
		var rows []object
		for _, row := range answer.Operations {
			rows = append(rows, row[side].(object))
		}
		check(rows, "operation", where(berlin, func(m measurement) bool { return m.version == version }))
	}
}
