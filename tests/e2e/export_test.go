package e2e

import (
	"archive/zip"
	"bytes"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/apdex-stream/apdex-stream/internal/store/clickhouse"
	"github.com/apdex-stream/apdex-stream/tests/chtest"
	"github.com/apdex-stream/apdex-stream/tests/harness"
	"github.com/apdex-stream/apdex-stream/tests/workload"
)

// site is a folder in which the binary runs, and its ClickHouse.
type site struct {
	harness.Env
	t  *testing.T
	db *clickhouse.DB
}

func newSite(t *testing.T) site {
	dsn := chtest.DSN(t)
	return site{harness.Env{Dir: t.TempDir(), Vars: map[string]string{"CLICKHOUSE_DSN": dsn}}, t, chtest.Connect(t, dsn)}
}

func (s site) write(name, content string) string { return harness.WriteFile(s.t, s.Dir, name, content) }

func (s site) equals(w *workload.Workload, domain string) func() error {
	return func() error { return w.Compare(s.t.Context(), s.db, domain) }
}

func (s site) text(query string) (text string) {
	require.NoError(s.t, s.db.QueryRow(s.t.Context(), "SELECT ifNull(toString(("+query+")), '')").Scan(&text))
	return text
}

// shows passes once `status` has a text, or lacks it.
func (s site) shows(text string, wanted bool) func() error {
	return func() error {
		if status := s.Run(s.t, "status").Stdout; strings.Contains(status, text) != wanted {
			return fmt.Errorf("%q is not as wanted in:\n%s", text, status)
		}
		return nil
	}
}

func (s site) edit(path, old, replacement string) {
	text, err := os.ReadFile(filepath.Join(s.Dir, path))
	require.NoError(s.t, err)
	require.Contains(s.t, string(text), old)
	s.write(path, strings.Replace(string(text), old, replacement, 1))
}

// exporting returns an infobase with no database, in which every operation has measurements.
func exporting(rows int) *workload.Workload {
	w := workload.New(nil, workload.Options{Seed: 7, Operations: 4})
	w.History(rows, time.Now().AddDate(0, 0, -3), time.Now())
	return w
}

func exportOf(w *workload.Workload, rows []workload.Measurement) string {
	return workload.Export("1.0.0.4", w.Operations(), rows)
}

func zipOf(t *testing.T, files map[string]string) string {
	var packed bytes.Buffer
	archive := zip.NewWriter(&packed)
	for name, content := range files {
		entry, err := archive.Create(name)
		require.NoError(t, err)
		_, err = entry.Write([]byte(content))
		require.NoError(t, err)
	}
	require.NoError(t, archive.Close())
	return packed.String()
}

func TestLoadGoesFromOverlappingFilesToThePageAndStoresEachRowOnce(t *testing.T) {
	t.Parallel()
	s, w := newSite(t), exporting(900)
	rows := w.Measurements()
	s.write("выгрузка/2026-01-01 10-00-00-00001.xml", exportOf(w, rows[:400]))
	s.write("выгрузка/старое/COPY.XML", exportOf(w, rows[:400]))
	s.write("выгрузка/heartbeat.xml", exportOf(w, nil))
	s.write("выгрузка/readme.txt", "not looked at")
	s.write("export.zip", zipOf(t, map[string]string{"a.xml": exportOf(w, rows[300:700]), "b/b.xml": exportOf(w, rows[650:])}))
	before := filesIn(t, s.Dir)

	said := s.Output(t, "load", "выгрузка", "export.zip")
	require.Contains(t, said, "Read 1450 measurements from 5 files, 1 of which had none.\nStored 900 new ones in the domain export")
	require.NoError(t, s.equals(w, "export")())
	require.Equal(t, before, filesIn(t, s.Dir))

	serving := s.Start(t, "load", "export.zip", "--serve")
	status, page := serving.Get("/api/domain?domain=export&range=4d")
	require.Equal(t, http.StatusOK, status, page)
	require.Contains(t, page, w.Operations()[0].Name)
	require.Contains(t, serving.Log(), "Stored 0 new ones")
	require.Zero(t, serving.Term().Code)
	require.NoError(t, s.equals(w, "export")())

	s.write("bad/cut.xml", exportOf(w, rows)[:5000])
	s.write("bad/order.xml", `<Order id="1"/>`)
	s.write("bad/good.xml", exportOf(w, rows))
	result := s.Run(t, "load", "--domain", "other", "bad")
	require.Equal(t, 1, result.Code)
	require.Regexp(t, `cut.xml: line \d\d: the file ends too early`, result.Stderr)
	require.Contains(t, result.Stderr, "order.xml: it is not an export")
	require.NoError(t, s.equals(w, "other")())
}

func TestARowThat1CReplacedBetweenTwoExportsIsStoredOnceWhateverTheirOrder(t *testing.T) {
	t.Parallel()
	s, w := newSite(t), exporting(20)
	hour := time.Now().UTC().Add(-5 * time.Hour).Truncate(time.Hour)
	row := func(startMS int, session int64, written time.Duration, durationMS int64) workload.Measurement {
		m := w.Measurements()[0]
		m.StartedAt, m.Session = hour.Add(time.Duration(startMS)*time.Millisecond), session
		m.RecordedAt, m.DurationMS = hour.Add(written), durationMS
		return m
	}
	s.write("first.xml", exportOf(w, []workload.Measurement{row(123, 1, time.Minute, 1), row(123, 2, time.Minute, 2), row(5000, 1, time.Minute, 3)}))
	// Only the first of these replaces a row: the next is of another hour, and the last may have lost its start's digits.
	s.write("second.xml", exportOf(w, []workload.Measurement{row(123, 1, 9*time.Minute, 4), row(123, 2, time.Hour, 5), row(5000, 1, 9*time.Minute, 6)}))
	stored := func(domain string) string {
		return s.text("SELECT arraySort(groupArray(duration_ms)) FROM measurements FINAL WHERE domain = '" + domain + "'")
	}
	for domain, files := range map[string][]string{"forward": {"first.xml", "second.xml", "first.xml"}, "backward": {"second.xml", "first.xml"}} {
		for _, file := range files {
			s.Output(t, "load", "--domain", domain, file)
		}
		require.Equal(t, "[2,3,4,5,6]", stored(domain), domain)
		require.Equal(t, "5", s.text("SELECT sum(sign) FROM measurements WHERE domain = '"+domain+"'"))
	}

	// The cancel does not pass for a database's change, which would shut old formats out.
	s.write("old.xml", workload.Export("1.0.0.1", w.Operations(), []workload.Measurement{row(-7_200_000, 1, -time.Hour, 7)}))
	s.Output(t, "load", "--domain", "forward", "old.xml")
	require.Equal(t, "[2,3,4,5,6,7]", stored("forward"))

	// After a step that blanks the session, a shared key proves nothing.
	s.Output(t, "init", "--domain", "blank", "--export", s.Dir)
	s.edit("pipelines/blank.yaml", "    # Bloblang may", "    - mutation: 'root.session = if @table == \"measurements\" { 0 }'\n    # Bloblang may")
	s.Output(t, "load", "--domain", "blank", "first.xml", "second.xml")
	require.Equal(t, "[1,2,3,4,5,6]", stored("blank"))
}

func TestTargetsHaveTheSameHistoryWhateverTheOrderOfFiles(t *testing.T) {
	t.Parallel()
	s, w := newSite(t), workload.New(nil, workload.Options{Operations: 1})
	o := w.Operations()[0]
	for day, target := range []int64{1000, 1000, 2500, 1000, 1000} {
		m := w.Invent(time.Date(2025, 3, 1+day, 12, 0, 0, 0, time.UTC))
		m.StartedAt, o.TargetMS, o.Title = m.RecordedAt.Add(-time.Hour+time.Millisecond), target, fmt.Sprint("Название ", day/4)
		s.write(fmt.Sprint(day, ".xml"), workload.Export("1.0.0.4", []workload.Operation{o}, []workload.Measurement{m}))
	}
	s.Output(t, "load", "--domain", "together", ".")
	for _, days := range [][]string{{"4.xml", "0.xml", "3.xml"}, {"2.xml"}, {"1.xml"}} {
		s.Output(t, append([]string{"load", "--domain", "apart"}, days...)...)
	}
	for _, domain := range []string{"together", "apart"} {
		where := " WHERE domain = '" + domain + "'"
		require.Equal(t, "[('1970-01-01 00:00:00.000',1000),('2025-03-03 11:00:00.001',2500),('2025-03-04 11:00:00.001',1000)]",
			s.text("SELECT arraySort(groupArray((valid_from, target_ms))) FROM target_history"+where), domain)
		require.Equal(t, "['Название 1']", s.text("SELECT groupArray(title) FROM operations FINAL"+where), domain)
	}
	require.Equal(t, "4", s.text("SELECT count() FROM operations_history FINAL WHERE domain = 'together'"), "only the changes")
}

func TestAFollowedFolderSurvivesHalfFilesBrokenOnesAndAKill(t *testing.T) {
	t.Parallel()
	s, w := newSite(t), exporting(600)
	rows := w.Measurements()
	require.Contains(t, s.Output(t, "init", "--export", "in", "--domain", "orders"), "Выполнять экспорт")
	s.edit("pipelines/orders.yaml", "    paths:", "    poll_interval: 50ms\n    stale_after: 30m\n    paths:")
	require.Contains(t, s.Run(t, "doctor").Stdout, "there is no file or folder")

	old := s.write("in/1.xml", exportOf(w, rows[:200]))
	require.NoError(t, os.Chtimes(old, time.Time{}, time.Now().Add(-3*time.Hour)))
	require.Contains(t, s.Output(t, "preview", "pipelines/orders.yaml"), "measurements")
	process := s.Start(t, "streams", "pipelines")
	process.Eventually(s.shows("no export file has come for 3 hours", true))
	s.write("in/2.xml", exportOf(w, nil))
	process.Eventually(s.shows("export_stale", false))

	whole := exportOf(w, rows[200:400])
	s.write("in/3.xml", whole[:len(whole)/2])
	s.write("in/4.xml", strings.Replace(exportOf(w, rows[:5]), `value="`, `value="много`, 1))
	s.write("in/5.xml", "<html/>")
	process.Eventually(s.shows(`4.xml: line 4: value="много`, true))
	process.Eventually(s.shows("5.xml: it is not an export", true))
	require.NoError(t, s.shows("IN DOUBT", true)())
	s.write("in/3.xml", whole)
	require.NoError(t, os.Remove(filepath.Join(s.Dir, "in/4.xml")))
	process.Eventually(s.shows("IN DOUBT", false))

	s.write("in/6.xml", exportOf(w, rows[350:]))
	process.Kill()
	require.NoError(t, os.Rename(old, filepath.Join(s.Dir, "in/renamed.xml")))
	process = s.Start(t, "streams", "pipelines")
	process.Eventually(s.equals(w, "orders"))

	// What is stored is not read again, unless that is asked for.
	s.edit("pipelines/orders.yaml", "# mask_users: {secret: '${ORDERS_MASK_SECRET}'}", "mask_users: {secret: a-long-secret}")
	process.WaitLog("apdex-stream mask")
	const clear = "SELECT sumIf(sign, NOT startsWith(user, 'user-')) FROM measurements"
	require.Equal(t, "600", s.text(clear))
	s.Output(t, "resync", "pipelines/orders.yaml")
	process.Eventually(func() error {
		if left := s.text(clear); left != "0" {
			return fmt.Errorf("%s names are in the clear", left)
		}
		return nil
	})

	// load takes the domain's own file, and will not go round its masking.
	more := s.write("more.xml", exportOf(w, []workload.Measurement{w.Invent(time.Now())}))
	require.Contains(t, s.Output(t, "load", "--domain", "orders", more), "Stored 1 new")
	require.Equal(t, "0", s.text(clear))
	require.Contains(t, harness.Env{Vars: s.Vars}.Run(t, "load", "--domain", "orders", more).Stderr, "masks its users' names")
}

func TestOldFormatsShareADomainWithNothingThatHoldsTheirMeasurements(t *testing.T) {
	t.Parallel()
	s, w := newSite(t), exporting(300)
	rows := slices.SortedFunc(slices.Values(w.Measurements()), func(a, b workload.Measurement) int { return a.RecordedAt.Compare(b.RecordedAt) })
	s.write("old.xml", workload.Export("1.0.0.1", w.Operations(), rows[:200]))
	s.write("later.xml", exportOf(w, rows[200:]))
	s.write("again.xml", exportOf(w, rows[100:250]))
	s.Output(t, "load", "--domain", "orders", "old.xml", "later.xml")
	result := s.Run(t, "load", "--domain", "orders", "again.xml")
	require.Equal(t, 1, result.Code)
	require.Contains(t, result.Stderr, "again.xml: its measurements are already stored from an export in another format")
	require.Equal(t, "300", s.text("SELECT sum(sign) FROM measurements"))
}
