package e2e

import (
	"errors"
	"fmt"
	"strings"

	"github.com/stretchr/testify/require"

	"github.com/apdex-stream/apdex-stream/internal/store/doubt"
	"github.com/apdex-stream/apdex-stream/tests/chtest"
)

// diskFaults damage a table, and leave its log: that heals on both routes, with no source to ask.
func (r *faultRun) diskFaults() []fault {
	damage := func(table string) func() {
		return func() {
			if table == "measurements" && r.logExpired {
				r.damageBeyondTheLog()
			}
			r.truncateParts(table)
			r.process.Eventually(func() error {
				doubts, err := doubt.List(r.t.Context(), r.settled)
				for _, d := range doubts {
					if d.Kind == doubt.Damage {
						return errors.New(d.String())
					}
				}
				return err
			})
			var lost uint64
			require.NoError(r.t, r.settled.QueryRow(r.t.Context(), "SELECT count() FROM lost_parts WHERE table = ?", table).Scan(&lost))
			require.NotZero(r.t, lost)
		}
	}
	return []fault{
		{name: "measurements damaged while ClickHouse is down", heals: true, strike: damage("measurements")},
		{name: "catalog damaged while ClickHouse is down", heals: true, rare: true, strike: damage("operations")},
	}
}

func (r *faultRun) truncateParts(table string) {
	folder := chtest.Folder(r.t, r.settled, table)
	r.atWrite(nil)
	r.engine.Kill(r.t)
	chtest.Truncate(r.t, folder)
	r.engine.Restart(r.t)
	r.process.Eventually(func() error { return errors.Join(r.settled.Ping(r.t.Context()), r.plain.Ping(r.t.Context())) })
}

// damageBeyondTheLog loses rows that nothing can give back, which must leave the domain in doubt. The
// log is then put back, as from a backup, for the run to go on.
func (r *faultRun) damageBeyondTheLog() {
	const age = "ALTER TABLE schema_migrations UPDATE applied_at = %s WHERE true SETTINGS mutations_sync = 1"
	r.exec(fmt.Sprintf(age, "now() - INTERVAL 30 DAY"))
	r.truncateParts("measurements")
	r.process.Eventually(func() error {
		var unhealed uint64
		err := r.settled.QueryRow(r.t.Context(), "SELECT count() FROM lost_parts FINAL WHERE healed = 0").Scan(&unhealed)
		if status := r.env.Run(r.t, "status"); unhealed > 0 || status.Code != 1 || !strings.Contains(status.Stdout, "the log may not hold all") {
			return fmt.Errorf("%d parts wait, and status says: %s", unhealed, status.Stdout)
		}
		return err
	})
	r.exec("INSERT INTO measurements_changes SELECT * FROM plain.expired", "DROP TABLE plain.expired", fmt.Sprintf(age, "now()"))
	r.env.Output(r.t, "accept-loss", "orders")
	r.logExpired = false
}
