package cdc_test

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/apdex-stream/apdex-stream/internal/source/cdc"
	"github.com/apdex-stream/apdex-stream/internal/store/checkpoint"
	"github.com/apdex-stream/apdex-stream/internal/store/health"
	"github.com/apdex-stream/apdex-stream/tests/chtest"
)

func (p *run) reaches(state health.State) {
	p.rig.t.Helper()
	p.rig.until("the source is "+string(state), func() bool { return p.Status().State == state })
}

func TestAStandbyReadsNothingUntilTheFirstProcessStops(t *testing.T) {
	r := newRig(t)
	r.config.TakeoverAfter = patience
	first := r.follow()
	second := r.start()
	second.reaches(health.Standby)
	r.insert(1, 2)
	r.converge()

	first.stop()
	r.insert(3, 3)
	r.converge()
	assert.Equal(t, []string{"c 1:row 1", "c 2:row 2", "c 3:row 3"}, r.story())
}

func TestAStandbyTakesOverFromAHolderThatHasGoneSilent(t *testing.T) {
	r := newRig(t)
	r.insert(1, 2)
	r.follow().stop()
	db := chtest.Connect(t, r.store.DSN)
	record, err := cdc.Load(t.Context(), db, r.config.CheckpointKey)
	require.NoError(t, err)
	record.Claim()
	record.Holder = "another-machine:42"
	require.NoError(t, record.Save(t.Context(), db))

	r.insert(3, 3)
	assert.Contains(t, r.follow().logged(), "from another-machine:42")
	assert.ErrorIs(t, record.Save(t.Context(), db), checkpoint.ErrReplaced)
}

func TestAProcessThatWakesAfterItsSuccessorHasSweptLeavesNoGhost(t *testing.T) {
	r := newRig(t)
	r.insert(1, 2)
	r.follow().stop()
	r.config.TakeoverAfter = time.Hour
	sleeper := r.startManual()
	r.insert(3, 3)
	early := sleeper.next()
	r.insert(4, 4)
	late := sleeper.next()
	r.insert(5, 5)
	last := sleeper.next()

	// The sleeper has no room for more, and to a second process it has long been silent.
	r.src.Exec(`DELETE FROM dbo._Reg WHERE id = 4`)
	r.src.Control().CleanUpAll()
	r.config.TakeoverAfter = time.Second
	r.follow()

	r.take(late)
	require.Contains(t, r.rows(), 4)
	early.Ack()
	sleeper.reaches(health.Standby)
	late.Ack()
	last.Ack()
	r.converge()
}

func TestAChangeOfReplicaReadsTheMarginAgain(t *testing.T) {
	t.Parallel()
	for name, restart := range map[string]bool{"while running": false, "between two runs": true} {
		t.Run(name, func(t *testing.T) {
			r := newRig(t)
			r.replica = "first"
			r.insert(1, 2)
			p := r.follow()
			r.src.Exec(`DELETE FROM dbo._Reg WHERE id = 1`)
			r.insert(3, 4)
			p.catchUp()
			if restart {
				p.stop()
			}

			// The second replica had fetched only the snapshot.
			r.with(func() {
				r.replica, r.newest = "second", map[int]logged{1: {"0", &image{ID: 1, V: "row 1"}}, 2: {"0", &image{ID: 2, V: "row 2"}}}
			})
			if restart {
				r.start()
			}
			r.converge()
		})
	}
}
