package e2e

import (
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/apdex-stream/apdex-stream/tests/chtest"
	"github.com/apdex-stream/apdex-stream/tests/harness"
)

// newLocalSite has stored 300 measurements of the last days and some of 100 days ago in a local: folder.
func newLocalSite(t *testing.T, viaKafka bool, older int) *upkeepSite {
	s := newUpkeepSite(t, viaKafka)
	s.moveTo("local:" + t.TempDir())
	s.infobase.History(300, s.now.Add(-2*aDay), s.now)
	s.infobase.History(older, s.now.Add(-100*aDay), s.now.Add(-99*aDay))
	s.stop(s.load(300 + older))
	return s
}

func (s *upkeepSite) moveTo(dsn string) {
	s.env.Vars["CLICKHOUSE_DSN"], s.db = dsn, chtest.Connect(s.t, dsn)
}

// whileDown stops the site's embedded server, and passes the folders of some tables to harm.
func (s *upkeepSite) whileDown(harm func(folder string), tables ...string) {
	var folders []string
	for _, table := range tables {
		folders = append(folders, chtest.Folder(s.t, s.db, table))
	}
	require.NoError(s.t, s.db.Close())
	for _, folder := range folders {
		harm(folder)
	}
	s.moveTo(s.env.Vars["CLICKHOUSE_DSN"])
}

func (s *upkeepSite) truncate(folder string) { chtest.Truncate(s.t, folder) }

func TestALostPartIsSaidEverywhereAndHealedByThePipeline(t *testing.T) {
	long(t)
	t.Parallel()
	s := newLocalSite(t, false, 0)
	scores := s.expect(0, "report", "--format", "csv")
	s.whileDown(s.truncate, "measurements", "operations_history")
	require.Zero(t, s.count("SELECT count() FROM measurements"))
	const doubt = "in doubt: ClickHouse has set aside damaged or detached parts of measurements, operations_history"
	require.Contains(t, s.expect(1, "status"), doubt)
	require.Contains(t, s.expect(1, "doctor", "orders.yaml"), doubt)
	require.Contains(t, s.expect(0, "report", "--format", "json"), doubt)

	process := s.start()
	process.WaitLog("healed from the log")
	s.requireExact()
	s.expect(0, "status")
	require.Equal(t, scores, s.expect(0, "report", "--format", "csv"))
}

func TestWhatTheLogLacksComesFromTheSourceAndWhatThatLacksIsSaid(t *testing.T) {
	long(t)
	t.Parallel()
	s := newLocalSite(t, false, 20)
	s.edit("time_zone: UTC", keepHistory)
	scores := s.expect(0, "sql", "SELECT operation, target_ms FROM operation_targets ORDER BY ALL")
	// These folders vanish, which ClickHouse itself does not notice.
	s.whileDown(func(folder string) {
		for _, file := range chtest.DataFiles(t, folder) {
			require.NoError(t, os.RemoveAll(filepath.Dir(file)))
		}
	}, "measurements", "measurements_changes", "operations_history", "operations_changes")
	process := s.start()
	process.WaitLog("healed from the source")
	s.requireExact()
	require.Contains(t, s.expect(0, "sql", "SELECT operation, target_ms FROM operation_targets ORDER BY ALL"), scores)

	s.expect(0, "verify", "orders.yaml")
	said := s.expect(1, "status")
	require.Contains(t, said, "measurements of "+s.now.Add(-100*aDay).Format("2006-01")+" that 1C has already cleaned up may have been lost")
	require.Contains(t, said, "earlier targets may have been lost")
	s.expect(0, "accept-loss", "Orders")
	s.expect(0, "status")
}

func TestWithNoSourceToAskALossBeyondTheLogStaysInDoubt(t *testing.T) {
	long(t)
	t.Parallel()
	s := newLocalSite(t, true, 0)
	s.whileDown(s.truncate, "measurements", "measurements_changes")
	require.Contains(t, s.expect(1, "mend", "orders.yaml"), "verify --repair --source DSN orders.yaml")
	s.source.WaitCaptured()
	s.expect(0, "verify", "--repair", "--source", s.source.DSN(), "orders.yaml")
	s.requireExact()
	require.NotContains(t, s.env.Run(t, "status").Stdout, "the log may not hold")
}

func TestChangedBytesAreFoundAndHealedByMend(t *testing.T) {
	long(t)
	t.Parallel()
	s := newLocalSite(t, false, 0)
	s.whileDown(func(folder string) {
		for _, file := range chtest.DataFiles(t, folder) {
			content, err := os.ReadFile(file)
			require.NoError(t, err)
			for i := 30; i < len(content); i += 50 {
				content[i] ^= 1
			}
			require.NoError(t, os.WriteFile(file, content, 0o600))
		}
	}, "measurements")
	require.Contains(t, s.expect(1, "report"), "run `apdex-stream mend`")
	require.Contains(t, s.expect(0, "mend", "orders.yaml"), "healed from the log")
	s.requireExact()
}

func TestHundredsOfBrokenPartsDoNotKeepTheFolderShut(t *testing.T) {
	long(t)
	t.Parallel()
	s := newLocalSite(t, false, 0)
	s.exec("SYSTEM STOP MERGES pipeline_health", "INSERT INTO pipeline_health (pipeline, state) SELECT toString(number), 'retired' FROM numbers(120) "+
		"SETTINGS max_block_size = 1, min_insert_block_size_rows = 1")
	s.whileDown(s.truncate, "pipeline_health")
	require.Greater(t, s.count("SELECT count() FROM system.detached_parts"), 100)
	s.expect(0, "status")
	s.requireExact()
}

func awaitReadiness(process *harness.Process, want int, reason string) {
	process.Eventually(func() error {
		if status, body := process.Get("/ready"); status != want || !strings.Contains(body, reason) {
			return fmt.Errorf("/ready gave %d %s", status, body)
		}
		return nil
	})
}

func TestABackupTakenInTheStreamIsCaughtUpFromOnAnotherServer(t *testing.T) {
	long(t)
	t.Parallel()
	for route, viaKafka := range map[string]bool{"direct": false, "kafka": true} {
		t.Run(route, func(t *testing.T) {
			t.Parallel()
			s := newLocalSite(t, viaKafka, 0)
			equal := func() error { return s.infobase.Compare(t.Context(), s.db, "orders") }
			process, stopTraffic := s.start(), s.infobase.Run(200)
			process.WaitReady()
			require.Contains(t, s.expect(0, "backup", "apdex.backup"), "Saved ")
			stopTraffic()
			s.infobase.Step(100)
			process.Eventually(equal)
			s.stop(process)
			require.Contains(t, s.expect(1, "restore", "apdex.backup"), "is not empty")

			s.moveTo(chtest.DSN(t))
			s.expect(0, "restore", "apdex.backup")
			require.Error(t, equal(), "the backup is behind")
			process = s.start()
			process.Eventually(equal)
			awaitReadiness(process, http.StatusOK, "")
			s.expect(0, "status")
		})
	}
}

func TestSecretsBesideTheSettingsNeedNoFlag(t *testing.T) {
	t.Parallel()
	s := newUpkeepSite(t, false)
	harness.WriteFile(t, s.env.Dir, "etc/config.yaml", "logger: {level: warn}")
	harness.WriteFile(t, s.env.Dir, "etc/secrets.env", "CLICKHOUSE_DSN="+s.env.Vars["CLICKHOUSE_DSN"]+"/ # the store\nORDERS_MSSQL_DSN="+s.source.DSN())
	s.env.Vars = nil
	require.Contains(t, s.expect(0, "sql", "--settings", "etc/config.yaml", "SELECT currentDatabase()"), s.db.Database+"\n")
	s.expect(0, "lint", "--settings", "etc/config.yaml", "orders.yaml")
	require.Contains(t, s.expect(1, "lint", "orders.yaml"), "ORDERS_MSSQL_DSN is not set")
}
