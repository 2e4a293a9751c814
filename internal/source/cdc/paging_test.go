package cdc_test

import (
	"fmt"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/apdex-stream/apdex-stream/internal/source/feed"
	"github.com/apdex-stream/apdex-stream/internal/store/health"
	"github.com/apdex-stream/apdex-stream/tests/standin"
)

// awkwardHistory writes every shape of transaction that a page can end in, and returns its events.
func awkwardHistory(r *rig) []string {
	r.src.Exec(`BEGIN TRAN
		INSERT INTO dbo._Reg (id, v) VALUES (1, N'a')
		INSERT INTO dbo._Reg (id, v) VALUES (2, N'a')
		UPDATE dbo._Reg SET v = N'b' WHERE id = 1
		UPDATE dbo._Reg SET v = N'c' WHERE id = 1
		UPDATE dbo._Reg SET part = 7 WHERE id = 2
		DELETE FROM dbo._Reg WHERE id = 1
		COMMIT`)
	slow, err := r.src.SQL.Begin()
	require.NoError(r.t, err)
	_, err = slow.Exec(`INSERT INTO dbo._Reg (id, v) VALUES (3, N'wrote first')`)
	require.NoError(r.t, err)
	r.src.Exec(`INSERT INTO dbo._Reg (id, v) VALUES (4, N'committed first')`)
	require.NoError(r.t, slow.Commit())
	r.src.Exec(`UPDATE dbo._Reg SET v = N'last' WHERE id = 4`)
	r.src.WaitCaptured()
	return []string{
		"c 1:a", "c 2:a", "u 1:a 1:b", "u 1:b 1:c", "d 2:a", "c 2:a", "d 1:c",
		"c 4:committed first", "c 3:wrote first", "u 4:committed first 4:last",
	}
}

// historyRows is how many rows awkwardHistory leaves in the change table.
const historyRows = 13

func servers(t *testing.T, test func(*rig)) {
	t.Parallel()
	t.Run("current", func(t *testing.T) { test(newRig(t)) })
	t.Run("without command_id", func(t *testing.T) { test(newRig(t, standin.WithoutCommandID())) })
}

func TestEveryPageSizeGivesEachChangeOnceAndInOrder(t *testing.T) {
	servers(t, func(r *rig) {
		want := awkwardHistory(r)
		r.config.Snapshot = false
		for size := 1; size <= historyRows+1; size++ {
			r.sink, r.config.BatchRows, r.config.CheckpointKey = newSink(), size, fmt.Sprint("size ", size)
			p := r.startManual()
			for len(r.all()) < len(want) {
				batch := p.next()
				r.take(batch)
				batch.Ack()
			}
			p.stop()
			require.Equal(r.t, want, r.story(), "pages of %d", size)
			r.converge()
		}
		events := r.all()
		assert.Equal(r.t, events[4].Source.Seq, events[5].Source.Seq, "the delete and the insert of a key change share a seqval")
		assert.Positive(r.t, events[7].Source.Seq.Compare(*events[8].Source.Seq), "seqval runs against commit order")
	})
}

func TestARestartAfterAnyBatchResumesWithTheNextChange(t *testing.T) {
	servers(t, func(r *rig) {
		want := awkwardHistory(r)
		r.config.Snapshot = false
		// Between them, these first pages end at every row of the history.
		for first := 2; first < historyRows; first++ {
			r.sink, r.config.CheckpointKey = newSink(), fmt.Sprint("first ", first)
			for r.config.BatchRows = first; len(r.all()) < len(want); r.config.BatchRows = 5 {
				p := r.startManual()
				batch := p.next()
				r.take(batch)
				batch.Ack()
				p.stop()
			}
			require.Equal(r.t, want, r.story(), "a first page of %d", first)
		}
	})
}

func TestAnErrorAtAnyRowOfAResultLosesAndRepeatsNothing(t *testing.T) {
	r := newRig(t)
	want := awkwardHistory(r)
	r.config.Snapshot = false
	server := r.src.Control().Server
	for row := range historyRows {
		fault := []standin.Fault{{Error: 1205}, {Cut: true}, {Error: 601}}[row%3]
		fault.Table, fault.AfterRows = changeTable, row
		struck := server.Inject(fault)
		r.sink, r.config.CheckpointKey = newSink(), fmt.Sprint("row ", row)
		p := r.start()
		r.until("all changes come", func() bool { return len(r.all()) >= len(want) })
		p.stop()
		<-struck
		require.Equal(t, want, r.story(), "a fault after row %d", row)
	}
}

func TestTheCheckpointNeverPassesABatchInFlight(t *testing.T) {
	r := newRig(t)
	r.config.Snapshot, r.config.BatchRows = false, 2
	r.insert(1, 20)
	p := r.startManual()
	first, second, third := p.next(), p.next(), p.next()
	assert.Empty(t, p.Batches(), "three batches in flight hold the reader back")
	third.Ack()
	first.Ack()
	p.stop()

	assert.Equal(t, withoutClock(second), withoutClock(r.startManual().next()))
}

func withoutClock(batch *feed.Batch) []string {
	s := newSink()
	s.take(batch)
	return s.story()
}

func TestARejectedBatchComesAgain(t *testing.T) {
	r := newRig(t)
	r.insert(1, 3)
	p := r.startManual()
	batch := p.next()
	want := withoutClock(batch)
	batch.Reject()
	assert.Equal(t, want, withoutClock(p.next()))
}

func TestASnapshotResumesAfterItsLastStoredRow(t *testing.T) {
	r := newRig(t)
	r.insert(1, 10)
	r.src.WaitCaptured()
	r.config.BatchRows = 3
	for range 4 {
		p := r.startManual()
		batch := p.next()
		r.take(batch)
		batch.Ack()
		p.stop()
	}
	var ids []int
	for _, e := range r.all() {
		ids = append(ids, e.After.ID)
		assert.Equal(t, r.all()[0].Source, e.Source, "all rows carry the position read before the scan")
	}
	assert.Equal(t, []int{3, 6, 9, 1, 4, 7, 10, 2, 5, 8}, ids)
}

func TestLiveRowsFlowDuringASnapshotThatShowsItsProgress(t *testing.T) {
	r := newRig(t)
	r.insert(1, 90)
	r.src.WaitCaptured()
	r.config.BatchRows = 5
	p := r.startManual()
	batch := p.next()
	r.take(batch)
	batch.Ack()
	r.until("progress shows", func() bool {
		s := p.Status()
		return s.State == health.Snapshot && s.SnapshotRows == 5 && s.SnapshotTotal == 90
	})

	// Row 3 has been read, and rows 86 and 89 have not.
	r.src.Exec(`DELETE FROM dbo._Reg WHERE id IN (3, 89); UPDATE dbo._Reg SET v = N'new' WHERE id IN (6, 86); UPDATE dbo._Reg SET part = -1 WHERE id = 83`)
	r.src.WaitCaptured()
	go p.consume()
	r.converge()
	assert.Less(t, slices.Index(r.story(), "d 3:row 3"), 30, "the delete did not wait for the snapshot")
}

func TestChangesCommittedButNotYetCapturedAreSettledAfterASnapshot(t *testing.T) {
	r := newRig(t)
	r.insert(1, 3)
	r.src.Control().PauseCapture()
	r.src.Exec(`UPDATE dbo._Reg SET v = N'x' WHERE id = 1; UPDATE dbo._Reg SET v = N'y' WHERE id = 1; DELETE FROM dbo._Reg WHERE id = 2`)
	p := r.start()
	r.converge()
	r.src.Control().ResumeCapture()
	p.catchUp()
	assert.Equal(t, map[int]string{1: "y", 3: "row 3"}, r.rows())
	assert.Equal(t, 2, r.count("u"))
}

func TestTheCheckpointMovesWhileTheTableIsIdle(t *testing.T) {
	r := newRig(t)
	r.config.StopOnGap = true
	p := r.follow()
	c := r.src.Control()
	c.Advance(time.Hour)
	c.Idle()
	p.catchUp()
	p.stop()
	assert.Equal(t, c.MaxLSN(), r.saved().Tables["dbo._reg"].Cursor.Commit)

	c.CleanUp(c.MaxLSN())
	r.insert(1, 1)
	r.follow()
}
