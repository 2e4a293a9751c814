package e2e

import (
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/apdex-stream/apdex-stream/tests/workload"
)

func TestAKafkaDomainIsVerifiedAgainstItsLogOrItsSource(t *testing.T) {
	long(t)
	t.Parallel()
	s := newUpkeepSite(t, true)
	s.infobase.History(300, s.now.Add(-5*aDay), s.now)
	s.record(time.Hour, 900001, 900002, 900003)
	s.load(303)
	require.Contains(t, s.expect(0, "verify", "orders.yaml"), "orders: consistent with the log, and not compared with the source")
	require.Regexp(t, `log only, \d+s ago`, s.env.Run(t, "status").Stdout)

	s.plantDamage()
	requirePlantedDamageListed(t, s.expect(1, "verify", "orders.yaml"))
	s.repairDamage()
	s.requireExact()

	// Rows whose entries have expired are not extra.
	s.exec("ALTER TABLE measurements_changes DELETE WHERE session != 900001 SETTINGS mutations_sync = 1")
	require.Contains(t, s.expect(0, "verify", "orders.yaml", "--repair"), "orders: consistent")

	// Only the source shows what the connector has lost, and only once it is known not to be just late.
	s.silenced = true
	s.record(time.Minute, 900006)
	s.infobase.Delete(func(m workload.Measurement) bool { return m.Session == 900002 })
	s.silenced = false
	source := []string{"verify", "orders.yaml", "--source", s.source.DSN()}
	require.Contains(t, s.expect(2, append(source, "--wait", "2s")...), "could not tell")
	s.record(time.Minute, 900007)
	require.Contains(t, s.expect(1, source...), "1 missing, 1 extra")
	s.expect(0, append(source, "--repair")...)
	s.requireExact()
}
