package e2e

import (
	"errors"

	"github.com/stretchr/testify/require"

	"github.com/apdex-stream/apdex-stream/internal/store/doubt"
	"github.com/apdex-stream/apdex-stream/tests/chtest"
)

// diskFaults damage a table, and leave its log: that heals on both routes, with no source to ask.
func (r *faultRun) diskFaults() []fault {
	damage := func(table string) func() {
		return func() {
			folder := chtest.Folder(r.t, r.settled, table)
			r.atWrite(nil)
			r.engine.Kill(r.t)
			chtest.Truncate(r.t, folder)
			r.engine.Restart(r.t)
			r.process.Eventually(func() error { return errors.Join(r.settled.Ping(r.t.Context()), r.plain.Ping(r.t.Context())) })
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
