package notify

import (
	"errors"
	"fmt"
	"mime"
	"mime/multipart"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"github.com/xuri/excelize/v2"

	"github.com/apdex-stream/apdex-stream/internal/apdex"
	"github.com/apdex-stream/apdex-stream/internal/apdex/incident"
	"github.com/apdex-stream/apdex-stream/internal/apdex/incident/detect"
	"github.com/apdex-stream/apdex-stream/internal/app/status"
	"github.com/apdex-stream/apdex-stream/internal/app/verify"
	"github.com/apdex-stream/apdex-stream/internal/store/clickhouse"
	"github.com/apdex-stream/apdex-stream/internal/store/health"
	"github.com/apdex-stream/apdex-stream/internal/store/schema"
	"github.com/apdex-stream/apdex-stream/tests/chtest"
)

// desk runs a channel's job at chosen times, each time as a new process would.
type desk struct {
	*receiver
	t    *testing.T
	db   *clickhouse.DB
	item string
	view
	err error
}

func newDesk(t *testing.T, more string) *desk {
	d := &desk{receiver: newReceiver(t), t: t, db: chtest.Open(t)}
	require.NoError(t, schema.Migrate(t.Context(), d.db, schema.Core))
	d.item = "webhook: {url: '" + d.URL + "/hook'}" + more
	d.view = view{at: noon, zones: map[string]*time.Location{"orders": noon.Location(), "payments": time.UTC}}
	return d
}

func (d *desk) after(pause time.Duration) (texts []string) {
	d.at = d.at.Add(pause)
	d.err = channel(d.t, d.item).tell(d.t.Context(), d.db, d.view)
	for _, r := range d.take() {
		texts = append(texts, field(d.t, r, "text"))
	}
	return texts
}

func (d *desk) expect(pause time.Duration, parts ...string) {
	d.t.Helper()
	texts := d.after(pause)
	require.NoError(d.t, d.err)
	require.Len(d.t, texts, min(len(parts), 1), "%q", texts)
	for _, part := range parts {
		require.Contains(d.t, texts[0], part)
	}
}

func ended(i incident.Incident) incident.Incident {
	i.EndedAt, i.Outcome = &i.LastSlowAt, detect.Recovered
	return i
}

func TestAnIncidentIsToldOnceWhenItOpensAndOnceWhenItEnds(t *testing.T) {
	t.Parallel()
	d := newDesk(t, ", domains: orders")
	other, old := slowdown("b", "Pay", noon), slowdown("c", "Old", noon.Add(-30*time.Hour))
	other.Domain, old.LastSlowAt = "payments", noon
	d.incidents = []incident.Incident{other, old, ended(slowdown("d", "Loaded", noon.Add(-20*time.Minute)))}
	d.expect(0)

	post := slowdown("a", "Post", noon.Add(time.Minute))
	d.incidents = append(d.incidents, post)
	d.expect(time.Minute, "`Post` is 3.2 times slower")
	post.ID, post.FormerID = "late rows changed it", "a"
	d.incidents = []incident.Incident{post, ended(old)}
	d.expect(time.Minute)
	d.incidents[0] = ended(post)
	d.expect(time.Minute, "`Post` is back to normal", "for 10 min")
	d.expect(time.Hour)
}

func TestAReceiverThatWasDownGetsItLaterAndAStormIsFolded(t *testing.T) {
	t.Parallel()
	d := newDesk(t, "")
	d.answers = append(d.answers, answer(429, "", "Retry-After", "600"))
	d.incidents = []incident.Incident{slowdown("a", "Post", noon)}
	require.Empty(t, d.after(0))
	require.ErrorContains(t, d.err, "429")
	for i := range 120 {
		d.incidents = append(d.incidents, slowdown(fmt.Sprint(i), strings.Repeat("я", 1000), noon))
	}
	require.Empty(t, d.after(5*time.Minute))
	d.expect(5*time.Minute, "121 events", "Earlier events left out: 106")
	d.expect(time.Minute)

	messages := 0
	for i := range 20 {
		d.incidents = append(d.incidents, slowdown(fmt.Sprint("one by one ", i), "Open", d.at))
		messages += len(d.after(10 * time.Second))
	}
	require.Equal(t, stormMessages-1, messages)
	d.expect(5*time.Minute, "15 events")
}

func TestWhatNeedsTheOperatorIsToldOnceAndABlipIsNot(t *testing.T) {
	t.Parallel()
	d := newDesk(t, "")
	d.pipelines = []status.Pipeline{
		{Pipeline: "orders", Domain: "orders", State: health.Streaming},
		{Pipeline: "archive", Domain: "payments", State: health.Stopped},
	}
	p := &d.pipelines[0]
	d.expect(0)
	p.State = health.Stopped
	d.expect(time.Hour)
	p.State, p.Warnings = health.Streaming, []health.Warning{{Code: "log_growing", Message: "the log has 9 GB"}}
	d.expect(10*time.Second, "the source's transaction log is growing", "9 GB")
	p.State, p.Detail, p.Warnings = health.Failed, "a gap", nil
	d.expect(time.Hour, "the pipeline has failed", "a gap")
	d.expect(time.Hour) // Nobody knows meanwhile whether the log still grows.
	p.State = health.Streaming
	d.expect(time.Hour)
	d.expect(time.Minute, "resolved (the pipeline has failed)", "resolved (the source's transaction log is growing)")
	p.Verified = &verify.Result{Outcome: "unknown", Summary: "could not tell"}
	d.expect(time.Hour, "the verification has failed")
}

func TestAMisspeltDomainIsToldOnceAndFailsTheJobButOneThatIsStartingIsNot(t *testing.T) {
	t.Parallel()
	d := newDesk(t, ", domains: [Orders, stock]")
	d.expect(0)
	d.pipelines = []status.Pipeline{{Pipeline: "stock", State: health.Snapshot}}
	d.expect(time.Minute)

	d.item = strings.Replace(d.item, "stock", "stok", 1)
	d.expect(time.Minute)
	texts := d.after(time.Minute)
	require.Len(t, texts, 1)
	require.Contains(t, texts[0], "there is no domain stok, only orders, payments, stock")
	require.Empty(t, d.after(time.Hour))
	require.ErrorContains(t, d.err, "no domain stok")
	d.incidents = []incident.Incident{slowdown("a", "Post", d.at)}
	require.Len(t, d.after(time.Minute), 1, "the well-spelt domain is still told of")
}

func TestAnOutageOfClickHouseIsToldOnceByTheProcessesOfAMachine(t *testing.T) {
	t.Parallel()
	r, path, down := newReceiver(t), filepath.Join(t.TempDir(), "outage.json"), errors.New("connection refused")
	process := func() *outage { return &outage{Channel: channel(t, "webhook: {url: '"+r.URL+"'}"), path: path} }
	probe := func(seconds int, failure error, processes ...*outage) []request {
		for _, o := range processes {
			require.NoError(t, o.note(t.Context(), noon.Add(time.Duration(seconds)*time.Second), downAfter, failure))
		}
		return r.take()
	}
	first, second, restarted := process(), process(), process()
	require.Empty(t, append(probe(0, down, first, second), probe(10, nil, first, second)...))
	require.Empty(t, probe(100, down, first, second))
	require.Len(t, probe(140, down, first, second), 1)
	require.Empty(t, append(probe(200, down, restarted), probe(300, down, restarted, second)...))
	back := probe(400, nil, restarted, second, first)
	require.Len(t, back, 1)
	require.Contains(t, field(t, back[0], "text"), "for 5 min")
}

func TestAWeeklyDigestGoesOutOnceOnMondayMorningWithItsWorkbook(t *testing.T) {
	t.Parallel()
	d := newDesk(t, "")
	d.item = "digest: weekly, domains: [orders], language: ru, telegram: {token: '" + token + "', chat: 1, url: '" + d.URL + "'}"
	require.NoError(t, schema.Migrate(t.Context(), d.db, schema.Apdex))
	_, err := apdex.Publish(t.Context(), d.db, apdex.Settings{Domain: "orders", TimeZone: "Europe/Moscow"})
	require.NoError(t, err)
	require.NoError(t, d.db.Exec(t.Context(), `INSERT INTO measurements (domain, started_at, duration_ms, sign)
		VALUES ('orders', '2026-03-03 09:00:00', 100, 1), ('orders', '2026-03-10 09:00:00', 100, 1), ('orders', '2026-03-15 20:59:00', 2000, 1),
		('orders', '2026-03-15 21:00:00', 9000, 1)`))
	d.expect(0)
	d.expect(5*24*time.Hour + 19*time.Hour + 59*time.Minute)
	d.at = d.at.Add(time.Minute)
	require.NoError(t, channel(t, d.item).tell(t.Context(), d.db, d.view))
	got := d.take()
	require.Len(t, got, 1)
	d.expect(time.Hour)

	_, parameters, err := mime.ParseMediaType(got[0].contentType)
	require.NoError(t, err)
	form, err := multipart.NewReader(strings.NewReader(got[0].body), parameters["boundary"]).ReadForm(1 << 20)
	require.NoError(t, err)
	require.Contains(t, form.Value["caption"][0], "APDEX с 09.03.2026 по 15.03.2026</b>\nAPDEX 0,750. Замеров: 2.\nВ предыдущем периоде: 1,000.")
	file, err := form.File["document"][0].Open()
	require.NoError(t, err)
	book, err := excelize.OpenReader(file)
	require.NoError(t, err)
	require.Equal(t, []string{"Сводка", "Операции", "Инциденты"}, book.GetSheetList())
}
