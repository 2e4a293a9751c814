package cdc_test

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/apdex-stream/apdex-stream/internal/source/cdc"
	"github.com/apdex-stream/apdex-stream/internal/source/mssql"
	"github.com/apdex-stream/apdex-stream/tests/standin"
)

func (r *rig) identity() mssql.Identity {
	db, err := mssql.Open(r.config.DSN)
	require.NoError(r.t, err)
	defer func() { _ = db.Close() }()
	database, err := mssql.ReadDatabase(r.t.Context(), db)
	require.NoError(r.t, err)
	return database.Identity
}

func TestARestoreStopsThePipelineUntilItIsAccepted(t *testing.T) {
	r := newRig(t)
	r.insert(1, 3)
	backup := r.src.Control().Backup()
	p := r.follow()
	for id := 4; id < 9; id++ {
		r.insert(id, id)
	}
	r.src.Exec(`UPDATE dbo._Reg SET v = N'lost with the restore' WHERE id = 1`)
	p.catchUp()

	r.src.Control().Restore(backup)
	err := p.failure()
	require.ErrorIs(t, err, cdc.ErrRestored)
	require.ErrorContains(t, err, "apdex-stream accept-restore")
	assert.Len(t, r.rows(), 8)

	r.edit(func(state *cdc.State) error { return cdc.AcceptRestore(state, r.identity(), false) })
	r.config.StopOnGap = true
	r.follow()
	// This change has a lower LSN than the one that it must replace.
	r.src.Exec(`UPDATE dbo._Reg SET v = N'after the restore' WHERE id = 1`)
	r.converge()
}

func TestARestoreIsNoticedAfterItsLSNsHavePassedTheCheckpoint(t *testing.T) {
	t.Parallel()
	for name, restore := range map[string]func(*standin.Database, *standin.Backup){
		"from a backup": (*standin.Database).Restore, "by rolling back the machine": (*standin.Database).RollBack,
	} {
		t.Run(name, func(t *testing.T) {
			r := newRig(t)
			c := r.src.Control()
			r.insert(1, 1)
			backup := c.Backup()
			r.insert(2, 3)
			r.follow().stop()
			checkpointed := c.MaxLSN()

			restore(c, backup)
			for id := 10; c.MaxLSN().Compare(checkpointed) <= 0; id++ {
				r.insert(id, id)
			}
			require.ErrorIs(t, r.start().failure(), cdc.ErrRestored)
			assert.Len(t, r.all(), 3)
		})
	}
}

func TestACopyOfTheDatabaseIsRefused(t *testing.T) {
	r := newRig(t)
	r.insert(1, 3)
	r.config.TakeoverAfter = 4 * time.Second
	working := r.follow()
	original := r.config.DSN
	r.config.DSN = r.src.Control().Copy("test_copy").DSN()
	require.ErrorIs(t, r.start().failure(), cdc.ErrOtherDatabase, "as a standby")
	working.stop()
	err := r.start().failure()
	require.ErrorIs(t, err, cdc.ErrOtherDatabase)
	assert.ErrorContains(t, err, "test_copy")

	r.config.DSN = original
	r.insert(4, 4)
	assert.Zero(t, r.follow().Status().Gaps, "the checkpoint is unharmed")
}

func TestAnAlwaysOnFailoverIsFollowed(t *testing.T) {
	r := newRig(t)
	r.src.Control().JoinAvailabilityGroup()
	r.insert(1, 3)
	p := r.follow()
	before := r.identity()
	r.src.Control().Failover()
	require.NotEqual(t, before.GUID, r.identity().GUID)
	r.insert(4, 5)
	r.converge()
	assert.Zero(t, p.Status().Gaps)
}
