package doctor_test

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/apdex-stream/apdex-stream/internal/app/doctor"
	"github.com/apdex-stream/apdex-stream/internal/app/pipelinefile"
	"github.com/apdex-stream/apdex-stream/internal/source"
	"github.com/apdex-stream/apdex-stream/internal/source/cdc/dba"
	"github.com/apdex-stream/apdex-stream/internal/source/mssql"
	"github.com/apdex-stream/apdex-stream/internal/store/clickhouse"
	_ "github.com/apdex-stream/apdex-stream/plugins/all"
	"github.com/apdex-stream/apdex-stream/tests/chtest"
	"github.com/apdex-stream/apdex-stream/tests/infobase"
	"github.com/apdex-stream/apdex-stream/tests/standin"
	"github.com/apdex-stream/apdex-stream/tests/workload"
)

func TestMain(m *testing.M) { chtest.Main(m) }

const (
	reader   = dba.LoginPrefix + "orders"
	password = "Reader-pass-1"
)

// site is a setup that a test breaks in one way. Its pipeline starts as the shipped orders.yaml.
type site struct {
	*standin.Source
	t        *testing.T
	work     *workload.Workload
	store    clickhouse.Config
	pipeline string
}

func newSite(t *testing.T) *site {
	text, err := os.ReadFile(filepath.Join("..", "..", "..", "pipelines", "orders.yaml"))
	require.NoError(t, err)
	return &site{t: t, store: clickhouse.Config{DSN: chtest.DSN(t)}, pipeline: strings.ReplaceAll(string(text), "\r\n", "\n")}
}

// onSQLServer is a site whose DBA has run the scripts.
func onSQLServer(t *testing.T, options ...standin.Option) *site {
	s := newSite(t)
	s.Source = standin.NewStandIn(t, options...)
	s.work = workload.New(s.Source, workload.Options{Seed: 1, Operations: 8, NoCapture: true})
	s.work.History(40, time.Now().Add(-48*time.Hour), time.Now())
	require.NoError(t, infobase.AddMetadata(t.Context(), s.SQL))
	plan := dba.Plan{Database: s.Name, Login: reader, Tables: []mssql.Name{{Schema: "dbo", Table: "_InfoRg29771"}, {Schema: "dbo", Table: "_Reference105"}}}
	s.Exec("CREATE LOGIN " + reader + " WITH PASSWORD = '" + password + "'")
	for _, name := range []string{dba.Enable, dba.RestoreJob} {
		script, err := plan.Script(name)
		require.NoError(t, err)
		s.Exec(script)
	}
	s.edit("${ORDERS_MSSQL_DSN}", s.DSNAs(reader, password))
	return s
}

func (s *site) edit(from, to string) {
	require.Contains(s.t, s.pipeline, from)
	s.pipeline = strings.Replace(s.pipeline, from, to, 1)
}

func (s *site) swap(a, b string) {
	s.pipeline = strings.NewReplacer(a, b, b, a).Replace(s.pipeline)
}

func (s *site) setInput(input string) {
	s.pipeline = "input:\n  " + input + "\n" + s.pipeline[strings.Index(s.pipeline, "\npipeline:"):]
}

func (s *site) asSysadmin() { s.edit(s.DSNAs(reader, password), s.DSN()) }

func (s *site) write(name, text string) string {
	path := filepath.Join(s.t.TempDir(), name)
	require.NoError(s.t, os.WriteFile(path, []byte(text), 0o600))
	return path
}

func (s *site) file() *pipelinefile.File {
	file, err := new(pipelinefile.Loader).Load(s.write("orders.yaml", s.pipeline))
	require.NoError(s.t, err)
	return file
}

func (s *site) check(others ...pipelinefile.Location) *doctor.Report {
	var report doctor.Report
	var files []*pipelinefile.File
	for _, location := range append(others, pipelinefile.Location{Path: s.write("orders.yaml", s.pipeline)}) {
		if file, err := (&pipelinefile.Loader{Alone: true}).Load(location.Path); err != nil {
			report.Unreadable(location.Path, err)
		} else {
			files = append(files, file)
		}
	}
	report.Check(s.t.Context(), s.store, files)
	return &report
}

func printed(t *testing.T, report *doctor.Report) string {
	var text strings.Builder
	require.NoError(t, report.Print(&text))
	return text.String()
}

// provocation is a way to break a site, and a part of the finding or its fix that must follow.
type provocation struct {
	level        source.Level
	check, words string
	provoke      func(*site)
}

func provokeAll(t *testing.T, prepare func(*testing.T) *site, all []provocation) {
	t.Parallel()
	for _, p := range all {
		t.Run(p.check+" "+p.words, func(t *testing.T) {
			t.Parallel()
			s := prepare(t)
			p.provoke(s)
			requireFinding(t, s.check(), p.level, p.check, p.words)
		})
	}
}

func requireFinding(t *testing.T, report *doctor.Report, level source.Level, check, words string) {
	t.Helper()
	text := printed(t, report)
	require.True(t, slices.ContainsFunc(report.Findings, func(f source.Finding) bool {
		return f.Level == level && f.Check == check && strings.Contains(f.What+"\n"+f.Fix, words)
	}), "no %s %s with %q in:\n%s", level, check, words, text)
	for _, f := range report.Findings {
		require.False(t, f.Fix == "" && (f.Level == source.Problem || f.Level == source.Warning), "no fix for %q", f.What)
	}
	if level != source.Problem {
		require.Zero(t, report.Count(source.Problem), text)
	}
	require.NotContains(t, text, password)
}

func requireHealthy(t *testing.T, report *doctor.Report) {
	t.Helper()
	require.Zero(t, report.Count(source.Problem)+report.Count(source.Warning), printed(t, report))
	requireFinding(t, report, source.OK, "rows", "plausible")
}
