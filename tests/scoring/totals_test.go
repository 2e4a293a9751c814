package scoring

import (
	"encoding/json"
	"fmt"
	"math"
	"math/rand/v2"
	"net/http"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/uuid"
	"github.com/stretchr/testify/require"

	"github.com/apdex-stream/apdex-stream/internal/apdex"
)

var wholeDays = apdex.Period{From: at("2026-10-20T00:00:00Z"), To: at("2026-10-30T00:00:00Z")}

// checkScores holds a query to plain Go's figures for the live measurements that it selects.
func (h history) checkScores(t *testing.T, q apdex.Query, selects func(measurement) bool) {
	t.Helper()
	q.Percentiles = true
	if q.To.IsZero() {
		q.Period = wholeDays
	}
	scores, columns := h.scores(q), []string{"domain"}
	for _, key := range q.By[1:] {
		columns = append(columns, strings.TrimPrefix(string(key), "config_"))
	}
	encoded, err := json.Marshal(scores)
	require.NoError(t, err)
	var rows []object
	require.NoError(t, json.Unmarshal(encoded, &rows))
	key := func(value func(column string) string) (key string) {
		for _, column := range columns {
			key += value(column) + "|"
		}
		return key
	}
	for i, s := range scores {
		rows[i]["version"], rows[i]["hour"] = s.Version, s.Time.In(h.sites[s.Domain].zone).Format(time.RFC3339)
	}
	groups := groupBy(where(h.live, func(m measurement) bool {
		return !m.start.Before(q.From) && m.start.Before(q.To) && (selects == nil || selects(m))
	}),
		func(m measurement) string {
			return key(func(column string) string { return field(h.sites, m, column) })
		})
	rowKey := func(row object) string { return key(func(column string) string { return row[column].(string) }) }
	h.requireScores(t, rows, rowKey, groups, q.Historical)
}

func (h history) checkTotals(t *testing.T) {
	t.Helper()
	by := func(keys ...apdex.Key) []apdex.Key { return append([]apdex.Key{apdex.ByDomain}, keys...) }
	h.checkScores(t, apdex.Query{By: by(apdex.ByOperation, apdex.ByHour), Historical: true}, nil)
	h.checkScores(t, apdex.Query{By: by(apdex.ByUser, apdex.ByClient, apdex.ByVersion, apdex.ByDay)}, nil)
	h.checkScores(t, apdex.Query{By: by(apdex.ByDay), Period: apdex.Period{From: at("2026-10-24T17:20:00Z"), To: at("2026-10-26T03:07:00Z")}}, nil)
}

func (w *world) number(query string) (n int64) {
	w.t.Helper()
	require.NoError(w.t, w.db.QueryRow(w.t.Context(), "SELECT toInt64(assumeNotNull(("+query+")))").Scan(&n))
	return n
}

// retarget edits an operation's T in the catalog, with effect from a time after all its earlier edits.
func (h history) retarget(domain string, operation uuid.UUID, since time.Time, ms int64) {
	s := h.sites[domain]
	s.names[operation], s.targets[operation] = s.name(operation), append(s.targets[operation], step{since, ms})
	h.log(catalogLog, added(since, item(domain, operation, s.names[operation], ms)...))
}

func TestScoresAreThoseOfTheMeasurementsWhateverHasHappenedSinceTheyWereSummed(t *testing.T) {
	t.Parallel()
	for seed := range *seeds {
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) {
			h, random := newHistory(t, seed), rand.New(rand.NewPCG(seed, 1))
			remove := func(goes func(measurement) bool) (gone []measurement) {
				gone, h.live = where(h.live, goes), where(h.live, func(m measurement) bool { return !goes(m) })
				require.NotEmpty(t, gone)
				return gone
			}
			mutate := func(statement string) {
				h.exec("SYSTEM START MERGES measurements")
				h.exec(statement + " SETTINGS mutations_sync = 1")
			}
			edits := historyFrom.Add(historyLength)
			events := []struct {
				name   string
				happen func()
			}{
				{"a delete", func() { h.store(-1, remove(func(m measurement) bool { return m.session%97 == 1 })...) }},
				{"a repair that keeps the count", func() {
					m := h.live[random.IntN(len(h.live))]
					h.store(-1, remove(func(other measurement) bool { return other == m })...)
					m.ms += 50_000
					h.store(1, m)
					h.live = append(h.live, m)
				}},
				{"a mend", func() {
					remove(func(m measurement) bool { return m.session%89 == 2 })
					mutate("DELETE FROM measurements WHERE session % 89 = 2")
				}},
				{"retention", func() {
					remove(func(m measurement) bool { return m.start.Before(at("2026-10-24T19:00:00Z")) })
					mutate("ALTER TABLE measurements DELETE WHERE recorded_at < toDateTime('2026-10-24 19:00:00', 'UTC')")
				}},
				{"masking", func() {
					for _, m := range remove(func(m measurement) bool { return m.user == users[0] }) {
						m.user = "masked"
						h.live = append(h.live, m)
					}
					mutate("ALTER TABLE measurements UPDATE user = 'masked' WHERE user = '" + users[0] + "'")
				}},
				{"an edit of T", func() { h.retarget("berlin", id(random.IntN(operations-1)), edits, 10*(1+random.Int64N(300))) }},
				{"an operation that the catalog learns of", func() { h.retarget("kathmandu", id(operations-1), edits, 300) }},
				{"another zone", func() {
					zone, err := time.LoadLocation("America/St_Johns")
					require.NoError(t, err)
					s := h.sites["kathmandu"]
					h.sites["kathmandu"] = site{zone, false, s.names, s.targets}
					h.publish(apdex.Settings{Domain: "kathmandu", TimeZone: zone.String()})
				}},
				{"a loss of some totals", func() {
					h.exec("ALTER TABLE measurement_totals DELETE WHERE cityHash64(started_at, user) % 7 = 0 SETTINGS mutations_sync = 1")
				}},
			}
			random.Shuffle(len(events), func(i, j int) { events[i], events[j] = events[j], events[i] })
			require.Equal(t, 6, h.sum(1))
			h.checkTotals(t)
			for _, event := range events {
				t.Log(event.name)
				event.happen()
				h.checkTotals(t)
				require.Positive(t, h.sum(1), "it has outdated some totals")
			}
			h.checkTotals(t)
			require.EqualValues(t, 18, h.number("SELECT uniqExact(build) FROM measurement_totals"), "only the current builds are left")
		})
	}
}

func TestFiltersAndStepsGiveTheSameFromTheTotals(t *testing.T) {
	t.Parallel()
	h := newHistory(t, 7)
	h.sum(1)
	domain := []apdex.Key{apdex.ByDomain}
	h.checkScores(t, apdex.Query{By: domain, Historical: true, Filter: apdex.Filter{Users: users[1:3], Versions: []string{"2.0"}}},
		func(m measurement) bool { return slices.Contains(users[1:3], m.user) && m.version == "2.0" })
	h.checkScores(t, apdex.Query{By: append(domain, apdex.ByVersion), Filter: apdex.Filter{Operations: []string{id(2).String()}}},
		func(m measurement) bool { return m.operation == id(2) })
	h.checkScores(t, apdex.Query{By: append(domain, apdex.ByOperation, apdex.ByUser)}, nil)
	for _, opens := range []time.Duration{9 * time.Hour, 9*time.Hour + 20*time.Minute} {
		sundays := &apdex.Schedule{Days: [7]bool{true}, Opens: opens, Closes: 18 * time.Hour}
		h.checkScores(t, apdex.Query{By: domain, Filter: apdex.Filter{Schedule: sundays}}, func(m measurement) bool {
			local := m.start.In(h.sites[m.domain].zone)
			return local.Weekday() == time.Sunday && local.Hour()*60+local.Minute() >= int(opens.Minutes()) && local.Hour() < 18
		})
	}
	for _, s := range h.scores(apdex.Query{By: []apdex.Key{apdex.ByOperation, apdex.ByHour}, Historical: true}) {
		own := where(h.live, func(m measurement) bool {
			return m.domain == s.Domain && m.operation.String() == s.OperationID && !m.start.Before(s.Time) && m.start.Before(s.Time.Add(time.Hour))
		})
		last := slices.MaxFunc(own, func(a, b measurement) int { return a.start.Compare(b.start) })
		end := last
		end.start = s.Time.Add(time.Hour)
		// A deleted measurement may have been later.
		require.Contains(t, []int64{h.sites[s.Domain].target(last, true), h.sites[s.Domain].target(end, true)}, int64(math.Round(*s.TargetSeconds*1000)))
	}
}

func TestADayOnWhichTheClocksChangeKeepsItsMeasurementsWhenSummed(t *testing.T) {
	t.Parallel()
	h := history{world: newWorld(t), sites: map[string]site{}}
	for domain, name := range map[string]string{"berlin": "Europe/Berlin", "howe": "Australia/Lord_Howe", "santiago": "America/Santiago"} {
		zone, err := time.LoadLocation(name)
		require.NoError(t, err)
		h.sites[domain] = site{zone: zone}
		h.publish(apdex.Settings{Domain: domain, TimeZone: name})
		_, change := at("2026-01-01T00:00:00Z").In(zone).ZoneBounds()
		for range 2 {
			for start := change.Add(-48 * time.Hour); start.Before(change.Add(48 * time.Hour)); start = start.Add(7 * time.Minute) {
				h.live = append(h.live, measurement{domain: domain, operation: id(1), start: start, ms: start.Unix() % 5000})
			}
			_, change = change.ZoneBounds()
		}
	}
	h.store(1, h.live...)
	require.Positive(t, h.sum(1))
	for _, by := range [][]apdex.Key{{apdex.ByDomain, apdex.ByDay}, {apdex.ByDomain, apdex.ByUser, apdex.ByDay}} {
		h.checkScores(t, apdex.Query{By: by, Period: apdex.AllTime()}, nil)
	}
}

// The totals are marked with errors that no measurement has, so a score shows where it came from.
func TestAnEditOfTHasOnlyThatOperationReadFromTheMeasurements(t *testing.T) {
	t.Parallel()
	h := newHistory(t, 3)
	h.sum(1)
	h.store(1, measurement{domain: "berlin", start: time.Unix(0, 0)}) // It has no start, and so no totals.
	h.exec("ALTER TABLE measurement_totals UPDATE failed = 1000000 WHERE 1 SETTINGS mutations_sync = 1")
	summed := func(by apdex.Key) map[string]bool {
		marked := map[string]bool{}
		for _, s := range h.scores(apdex.Query{By: []apdex.Key{by}, Filter: apdex.Filter{Domains: []string{"berlin"}}}) {
			marked[s.OperationID+s.Client] = s.Errors >= 1000000
		}
		return marked
	}
	want := map[string]bool{}
	for n := range operations {
		want[id(n).String()] = true
	}
	require.Equal(t, want, summed(apdex.ByOperation))
	require.Equal(t, map[string]bool{"": true, "Тонкий клиент": true}, summed(apdex.ByClient))

	h.log(catalogLog, added(time.Now(), item("berlin", id(99), "Новая", 1000)...))
	require.Zero(t, h.sum(1), "1C adds operations with a T of 1 s all the time")

	h.retarget("berlin", id(1), time.Now(), 7000)
	want[id(1).String()] = false
	require.Equal(t, want, summed(apdex.ByOperation))
}

func TestChecksumsAreReadFromTheProjection(t *testing.T) {
	t.Parallel()
	h := newHistory(t, 0)
	h.sum(1)
	var plan, line string
	require.NoError(t, h.db.Each(t.Context(), "EXPLAIN SELECT * FROM day_builds", []any{&line}, func() { plan += line }))
	require.Contains(t, plan, "ReadFromMergeTree (days)")
	require.Contains(t, plan, "ReadFromMergeTree (builds)")
}

func TestPooledScoresAreRatedAsTheViewRatesThem(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	// Each session has one satisfied measurement more than the last, and in some a tolerated one makes half a thousandth.
	w.exec(`INSERT INTO measurements (domain, started_at, session, duration_ms, failed, sign)
		WITH intDiv(number, 1000) AS n, number % 1000 AS nth
		SELECT 'erp', toDateTime64('2026-01-01', 3, 'UTC') + nth, n, multiIf(nth < intDiv(n, 2), 1, nth = 999 AND n % 2 = 1, 2000, 9000), nth < 3, 1
		FROM numbers(2001000)`)
	scores := w.scores(apdex.Query{By: []apdex.Key{apdex.BySession}})
	require.Len(t, scores, 2001)
	for _, s := range scores {
		pooled := *apdex.Pool([]apdex.Score{s})
		require.InDelta(t, s.MeanSeconds, pooled.MeanSeconds, 1e-9)
		pooled.Group, pooled.MeanSeconds = s.Group, s.MeanSeconds
		require.Equal(t, s, pooled)
	}
}

func TestALargeViewShowsItsScoresFirstAndFindsReleasesAmongBusyDays(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	w.publish(apdex.Settings{Domain: "erp", TimeZone: "UTC"})
	// 25 days of one measurement a second. 2.0 comes on the 9th at 13:20, and is rolled back for an hour on the 17th.
	w.exec(`INSERT INTO measurements (domain, operation_id, started_at, duration_ms, config_version, sign)
		WITH toDateTime('2026-03-01', 'UTC') + number AS start
		SELECT 'erp', ?, start, number % 100 * 20, if(start < '2026-03-09 13:20:00' OR toStartOfHour(start) = '2026-03-17 10:00:00', '1.0', '2.0'), 1
		FROM numbers(25 * 86400)`, id(1))
	require.Equal(t, 25, w.sum(apdex.BusyDay))
	for _, details := range []bool{false, true} {
		var answer struct {
			Partial             bool
			Total               object
			Releases, Histogram []object
		}
		address := "/api/operation?domain=erp&from=2026-03-01&to=2026-04-01&operation=" + id(1).String() + map[bool]string{true: "&details=on"}[details]
		require.Equal(t, http.StatusOK, w.page(address, &answer))
		require.Equal(t, !details, answer.Partial)
		require.Subset(t, answer.Total, object{"count": 25.0 * 86400, "apdex": 0.755})
		if details {
			require.Equal(t, 1.88, answer.Total["p95_seconds"])
			require.NotEmpty(t, answer.Histogram)
			require.Len(t, answer.Releases, 3)
			for i, want := range []string{"2026-03-09T13:20:00Z", "2026-03-17T10:00:00Z", "2026-03-17T11:00:00Z"} {
				require.Equal(t, want, answer.Releases[i]["time"])
			}
		}
	}
}
