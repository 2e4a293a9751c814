package e2e

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/apdex-stream/apdex-stream/tests/chtest"
	"github.com/apdex-stream/apdex-stream/tests/harness"
	"github.com/apdex-stream/apdex-stream/tests/infobase"
	"github.com/apdex-stream/apdex-stream/tests/pgtest"
	"github.com/apdex-stream/apdex-stream/tests/standin"
	"github.com/apdex-stream/apdex-stream/tests/workload"
)

// briskPolling takes the place of a file's "    checkpoint_key:".
const briskPolling = `    poll_interval: 50ms
    check_interval: 300ms
    overlap: 2s
    check_rows_per_second: 20000
    takeover_after: 2s
    checkpoint_key:`

func shippedOrders(t testing.TB) string {
	text, err := os.ReadFile(harness.Root("pipelines", "orders.yaml"))
	require.NoError(t, err)
	return string(text)
}

func polling(shipped string) string {
	return strings.NewReplacer("mssql_cdc:", "onec_poll:", "    checkpoint_key:", briskPolling).Replace(shipped)
}

func TestAnInfobaseOnPostgreSQLIsFoundPolledAndVerifiedWithTheRightsThatInitGives(t *testing.T) {
	t.Parallel()
	const file = "pipelines/orders.yaml"
	s, server := newSite(t), pgtest.Start(t)
	w := workload.OnPostgres(t, server.SQL, workload.Options{Seed: 3, Operations: 10})
	w.History(500, time.Now().AddDate(0, 0, -20), time.Now())
	w.AddProfile("Основной", workload.ProfileLine{Operation: w.Operations()[0].ID, TargetMS: 700})
	require.NoError(t, infobase.AddMetadata(t.Context(), server.SQL))
	server.Exec("CREATE TABLE _document1 (secret text)")

	s.write("secrets.env", "ORDERS_POSTGRES_DSN="+server.DSN()+"\n")
	said := s.Output(t, "init", "--domain", "orders")
	require.Contains(t, said, "ЗамерыВремени, by its name")
	require.NotContains(t, said, "unset", "the variable is in the file, and not in the shell")
	grants := filesIn(t, s.Dir)["sql/orders/grant.sql"]
	server.Exec(grants)
	server.Exec(grants)
	var readsOthers bool
	require.NoError(t, server.SQL.QueryRow("SELECT has_table_privilege('apdex_stream_orders', '_document1', 'SELECT')").Scan(&readsOthers))
	require.False(t, readsOthers)
	require.Contains(t, s.Output(t, "doctor"), "Problems: 0. Warnings: 0.")
	require.Contains(t, s.Output(t, "preview", file), "measurements")
	s.Output(t, "test", "pipelines")

	s.edit(file, "    checkpoint_key:", briskPolling)
	process := s.Start(t, "streams", "pipelines")
	process.Eventually(s.equals(w.Workload, "orders"))
	process.Eventually(s.shows("full pass ", true))

	// The stream waits for nothing that verify finds, and verify for all that the stream has yet to find.
	require.NoError(t, s.db.Exec(t.Context(), "DELETE FROM measurements WHERE session % 7 = 0"))
	require.Equal(t, 1, s.Run(t, "verify", file).Code)
	s.Output(t, "rebuild", file)
	w.Step(60)
	require.Contains(t, s.Output(t, "verify", file), "equal")
	require.Contains(t, s.Output(t, "verify", "--from", "48h", file), "equal")

	w.Restructure()
	server.Exec("DELETE FROM _reference29456_vt29543")
	w.Step(30)
	process.Eventually(s.equals(w.Workload, "orders"))
	process.Eventually(func() error {
		if lines := s.text("SELECT sum(sign) FROM profile_operations"); lines != "0" {
			return fmt.Errorf("%s lines of profiles", lines)
		}
		return nil
	})

	// An empty register is taken for an accident.
	w.Delete(func(workload.Measurement) bool { return true })
	process.Eventually(s.shows("IN DOUBT", true))
	require.NotEqual(t, "0", s.text("SELECT sum(sign) FROM measurements"))
	s.Output(t, "resync", "--allow-empty", file)
	process.Eventually(s.equals(w.Workload, "orders"))
	process.Eventually(s.shows("IN DOUBT", false))
	require.Zero(t, process.Term().Code)

	server.Exec("CREATE DATABASE test_copy")
	s.Vars["ORDERS_POSTGRES_DSN"] = strings.TrimSuffix(server.DSN(), "postgres") + "test_copy"
	require.Contains(t, s.Run(t, "-c", file).Stderr, "this is not the database that the stored rows came from")
}

func TestAnEditionWithNoCaptureIsPolledThroughRowVersions(t *testing.T) {
	t.Parallel()
	s, source := newSite(t), standin.NewStandIn(t, standin.WithoutCDC())
	server := source.Control().Server
	server.Pretend("engineedition", 4)
	w := workload.New(source, workload.Options{Seed: 4, Operations: 10, NoCapture: true})
	source.Exec(workload.Indexes + "ALTER DATABASE " + source.Name + " SET ALLOW_SNAPSHOT_ISOLATION ON")
	w.History(300, time.Now().AddDate(0, 0, -20), time.Now())
	require.NoError(t, infobase.AddMetadata(t.Context(), source.SQL))

	require.Contains(t, s.Output(t, "init", "--domain", "orders", "--dsn", source.DSN()), "so the pipeline polls")
	runScript(t, source, s.Dir, "orders/grant.sql")
	require.Contains(t, s.Output(t, "doctor"), "Problems: 0. Warnings: 0.")
	s.edit("pipelines/orders.yaml", "    checkpoint_key:", briskPolling)
	process := s.Start(t, "streams", "pipelines")
	process.Eventually(s.equals(w, "orders"))
	require.Contains(t, server.Log(), "SET TRANSACTION ISOLATION LEVEL SNAPSHOT")

	backup := w.Backup()
	for _, event := range []func(){func() { source.Control().Restructure(w.Register()) }, func() { w.MoveToX1() }, func() { w.Restore(backup) }} {
		event()
		w.Step(40)
		process.Eventually(s.equals(w, "orders"))
	}
	require.Contains(t, s.Output(t, "verify", "pipelines/orders.yaml"), "equal")
	require.NotContains(t, strings.Join(server.Log(), "\n"), "NOLOCK")
}

func TestADomainMovesBetweenTheExportPollingAndCaptureAndStaysRight(t *testing.T) {
	long(t)
	t.Parallel()
	s, source := newSite(t), standin.NewStandIn(t)
	s.Vars["ORDERS_MSSQL_DSN"] = source.DSN()
	w := workload.New(source, workload.Options{Seed: 5, Operations: 4})
	source.Exec(workload.Indexes)
	w.History(20, time.Now().AddDate(0, 0, -90), time.Now().AddDate(0, 0, -60))
	w.History(300, time.Now().AddDate(0, 0, -20), time.Now())
	w.Record(w.Invent(time.Now().AddDate(0, 0, -25)))
	// Each reader meets rows that were changed or deleted while nobody looked.
	meanwhile := func() {
		for _, m := range w.Measurements()[30:36] {
			m.DurationMS++
			w.Record(m)
		}
		salt := int64(len(w.Measurements()) % 20)
		w.Delete(func(m workload.Measurement) bool {
			return time.Since(m.RecordedAt) < 21*aDay && m.DurationMS%20 == salt
		})
		w.History(20, time.Now().Add(-time.Hour), time.Now())
		o := w.Operations()[0]
		o.TargetMS += 100
		w.SaveOperation(o)
		source.Control().CleanUpAll()
	}
	load := func(domain string) {
		s.Output(t, "load", "--domain", domain, s.write("export.xml", exportOf(w, w.Measurements())))
	}
	run := func(domain, text string) {
		meanwhile()
		process := s.Start(t, "-c", s.write(domain+".yaml", strings.ReplaceAll(text, ": orders", ": "+domain)))
		process.Eventually(s.equals(w, domain))
		w.Record(w.Invent(time.Now()))
		process.Eventually(s.equals(w, domain))
		require.Zero(t, process.Term().Code)
	}
	captured := shippedOrders(t)
	load("orders")
	load("second")
	require.Equal(t, 20, w.CleanUp(time.Now().AddDate(0, 0, -40)))
	run("second", captured)
	run("orders", polling(captured))
	run("orders", captured)
	run("orders", strings.Replace(polling(captured), "checkpoint_key: orders", "checkpoint_key: polled", 1))
	stale := s.write("stale.xml", exportOf(w, w.Measurements()))
	meanwhile()
	load("orders")
	run("orders", strings.Replace(polling(captured), "checkpoint_key: orders", "checkpoint_key: polled", 1))
	run("orders", captured)

	// An export ranks lowest, so it brings back nothing that the database has lost or changed.
	s.Output(t, "load", "--domain", "orders", stale)
	require.NoError(t, s.equals(w, "orders")())

	s.write("events.jsonl", `{"op":"c","after":{},"source":{"name":"x","db":"d","table":"_InfoRg29771","lsn":1}}`+"\n")
	fromFile := "input: {file: {paths: [events.jsonl]}}\n" + captured[strings.Index(captured, "pipeline:"):]
	require.Contains(t, s.Run(t, "-c", s.write("file.yaml", fromFile)).Stderr, "holds rows from onec_poll")

	old := s.write("old.xml", workload.Export("1.0.0.1", w.Operations(), w.Measurements()))
	require.Contains(t, s.Run(t, "load", "--domain", "orders", old).Stderr, "the domain has rows from another source")
	s.Output(t, "load", "--domain", "old", old)
	result := s.Run(t, "-c", s.write("old.yaml", strings.ReplaceAll(captured, ": orders", ": old")))
	require.Contains(t, result.Stderr, "a format older than 1.0.0.2")
	require.Equal(t, fmt.Sprint(len(w.Measurements())), s.text("SELECT sum(sign) FROM measurements WHERE domain = 'old'"))
}

func TestAFirstReadGoesOnFromWhereItWasKilled(t *testing.T) {
	t.Parallel()
	s, source := newSite(t), standin.NewStandIn(t, standin.WithoutCDC())
	s.Vars["ORDERS_MSSQL_DSN"] = source.DSN()
	w := workload.New(source, workload.Options{Seed: 6, Operations: 4, NoCapture: true})
	source.Exec(workload.Indexes)
	w.History(1000, time.Now().Add(-5*time.Hour), time.Now().Add(-time.Hour))
	file := s.write(filepath.Join("pipelines", "orders.yaml"), strings.Replace(polling(shippedOrders(t)), "    overlap:", "    batch_size: 4\n    overlap:", 1))

	process := s.Start(t, "-c", file)
	process.Eventually(func() error {
		var stored uint64
		if err := s.db.QueryRow(t.Context(), "SELECT count() FROM measurements").Scan(&stored); err != nil || stored > 450 {
			return err
		}
		return fmt.Errorf("only %d rows", stored)
	})
	process.Kill()
	// These may have been stored beyond the saved place.
	rows := slices.SortedFunc(slices.Values(w.Measurements()), func(a, b workload.Measurement) int { return a.RecordedAt.Compare(b.RecordedAt) })
	w.Delete(func(m workload.Measurement) bool {
		return m.RecordedAt.After(rows[420].RecordedAt) && m.DurationMS%3 == 0
	})
	process = s.Start(t, "-c", file)
	process.Eventually(s.equals(w, "orders"))
	require.Equal(t, "1", s.text(fmt.Sprintf("SELECT uniqExact(_version) FROM measurements_changes WHERE recorded_at < %d", rows[150].RecordedAt.Unix())),
		"the first rows were sent once")

	var status []struct{ State, Position string }
	process.Eventually(s.shows("full pass ", true))
	require.NoError(t, json.Unmarshal([]byte(s.Output(t, "status", "--format", "json")), &status))
	require.Equal(t, "streaming", status[0].State)
}

func TestPollingSetsDebeziumsMetadataAsCaptureDoes(t *testing.T) {
	t.Parallel()
	source := standin.NewStandIn(t, standin.Russian())
	workload.New(source, workload.Options{Seed: 1, Operations: 2}).History(3, time.Now().Add(-time.Hour), time.Now())
	env := harness.Env{Dir: t.TempDir(), Vars: map[string]string{"CLICKHOUSE_DSN": chtest.DSN(t), "ORDERS_MSSQL_DSN": source.DSN()}}
	input, _, _ := strings.Cut(polling(shippedOrders(t)), "\npipeline:")
	input = strings.Replace(input, "    checkpoint_key:", "    debezium_metadata: true\n    tombstones_on_delete: true\n    written_at: _Fld29779\n    checkpoint_key:", 1)
	harness.WriteFile(t, env.Dir, "orders.yaml", input+"\npipeline: {processors: [{mapping: 'root = [@schema, @table, @op, @key].join(\" \")'}]}\noutput: {stdout: {}}\n")
	process := env.Start(t, "-c", "orders.yaml")
	process.WaitLog(`dbo _Reference105 r {"_IDRRef":"`)
	process.WaitLog(`dbo _InfoRg29771 r {"`)
}
