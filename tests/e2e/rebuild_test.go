package e2e

import (
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/kadm"

	"github.com/apdex-stream/apdex-stream/tests/workload"
)

// swappedColumns is a valid mapping that gives every measurement a wrong key.
var swappedColumns = []string{"session: _Fld29774", "session: _Fld29777", "weight: _Fld29777", "weight: _Fld29774"}

func TestRebuildFromTheSourceReplacesWrongKeysInItsPeriodOnly(t *testing.T) {
	long(t)
	t.Parallel()
	s := newUpkeepSite(t, false)
	s.edit(append(swappedColumns, "time_zone: UTC", keepHistory)...)
	s.record(40*aDay, 10)
	s.record(3*aDay, 20)
	s.record(time.Hour, 30, 40)
	s.stop(s.load(4))

	s.edit("time_zone: UTC", keepHistory)
	require.Contains(t, s.expect(0, "rebuild", "orders.yaml", "--from", "1d"), "mended 2 missing, 2 extra")
	require.Equal(t, 1+1+30+40, s.count("SELECT sum(session * sign) FROM measurements"))

	require.Contains(t, s.expect(0, "rebuild", "orders.yaml"), "--drop-history")
	require.Equal(t, 1+10+20+30+40, s.count("SELECT sum(session * sign) FROM measurements"), "the old wrong key may be history")
	s.expect(2, "rebuild", "orders.yaml", "--drop-history")
	s.expect(0, "rebuild", "orders.yaml", "--drop-history", "--from", "50d")
	s.requireExact()
}

func TestRebuildFromTheTopicRemovesOnlyWhatItsOwnEventsMade(t *testing.T) {
	long(t)
	t.Parallel()
	s := newUpkeepSite(t, true)
	s.infobase.History(100, s.now.Add(-3*aDay), s.now)
	s.stop(s.load(100))

	// Kafka's retention takes the events that were stored right.
	admin := kadm.NewClient(s.broker)
	ends, err := admin.ListEndOffsets(t.Context(), workload.Topic(workload.MeasurementsTable))
	require.NoError(t, err)
	_, err = admin.DeleteRecords(t.Context(), ends.Offsets())
	require.NoError(t, err)

	s.edit(swappedColumns...)
	s.record(time.Hour, 900001, 900002, 900003)
	victim := s.infobase.Measurements()[0]
	for _, m := range s.infobase.Measurements() {
		if m.Session < 900000 && m.Session != m.Weight {
			victim = m
		}
	}
	s.infobase.Delete(func(m workload.Measurement) bool { return m == victim || m.Session == 900002 })
	s.record(time.Minute, 900004, 900005)
	s.stop(s.load(104))
	require.Error(t, s.infobase.Compare(t.Context(), s.db, "orders"))

	s.edit()
	require.Contains(t, s.expect(0, "rebuild", "orders.yaml"), "mended 4 missing, 5 extra")
	s.requireExact()
	require.Contains(t, s.expect(0, "verify", "orders.yaml"), "consistent with the log")

	s.expect(0, "retire", "orders.yaml")
	offsets, err := admin.FetchOffsets(t.Context(), "orders")
	if err == nil {
		require.Empty(t, offsets.Sorted())
	}
	require.Zero(t, s.count("SELECT count() FROM kafka_offsets"))
}

func TestRebuildFromTheTopicGivesAFilterTheMetadataThatTheInputDoes(t *testing.T) {
	t.Parallel()
	s := newUpkeepSite(t, true)
	s.edit("consumer_group:", "all_metadata: true, consumer_group:",
		"\noutput:", "    - mutation: 'root = if this.session == 2 && @kafka_partition != 0 { deleted() }'\n\noutput:")
	s.record(time.Hour, 1, 2)
	s.stop(s.load(2))
	s.expect(0, "rebuild", "orders.yaml")
	s.requireExact()
}

func TestRetireRemovesTheCheckpointAndTheTileAndTheDataOnlyWhenAsked(t *testing.T) {
	long(t)
	t.Parallel()
	s := newUpkeepSite(t, false)
	s.record(time.Hour, 1, 2, 3)
	process := s.load(3)
	s.exec("INSERT INTO measurements SELECT * REPLACE ('other' AS domain) FROM measurements LIMIT 1")
	process.Eventually(func() error {
		var state string
		return s.db.QueryRow(t.Context(), "SELECT state FROM pipeline_health WHERE domain = 'orders'").Scan(&state)
	})
	require.Contains(t, s.expect(1, "retire", "orders.yaml"), "is running")
	s.stop(process)
	require.Contains(t, s.expect(1, "retire", "order"), `["orders" "other"]`)

	s.exec("INSERT INTO doubts (domain, kind, cause) VALUES ('orders', 'gap', 'changes were lost')")
	require.Contains(t, s.expect(1, "status"), "changes were lost")
	require.Contains(t, s.expect(0, "retire", "orders"), "measurements are kept")
	require.Contains(t, s.expect(0, "report", "--domain", "orders"), "changes were lost")
	s.requireExact()
	require.Equal(t, 1, s.count("SELECT retired FROM domains WHERE domain = 'orders'"))
	require.NotContains(t, s.env.Run(t, "status").Stdout, "orders", "nor is its doubt")

	require.Contains(t, s.expect(0, "retire", "orders.yaml", "--data"), "3 measurements")
	require.Zero(t, s.count("SELECT count() FROM merge(currentDatabase(), '^(measurements|operations|domain_settings)') WHERE domain = 'orders'"))
	require.Equal(t, 1, s.count("SELECT sum(sign) FROM measurements"))

	// With its checkpoint gone, the pipeline takes a new snapshot.
	s.load(4)
}
