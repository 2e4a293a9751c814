package e2e

import (
	"errors"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kgo"
)

func TestARestoreDuringAStopIsAcceptedAndItsRowsAreRemoved(t *testing.T) {
	long(t)
	onBothDatabases(t, func(s *topicSite) {
		s.restored()
		require.Contains(s.t, s.env.Run(s.t, "accept-restore", "goods.yaml").Stderr, "nothing to accept")
		s.change("d", 1, span(0, 40)...)
		s.stops("accept-restore")
		s.stops("accept-restore")
		require.NoError(s.t, s.holds(1, span(0, 100)))

		s.env.Output(s.t, "accept-restore", "goods.yaml")
		s.run("restore", 1, span(40, 100))
		s.produce(s.snapshotOf(2, span(40, 60)...)...)
		s.change("d", 2, 59)
		s.run("", 2, span(40, 59))
		s.survivesReplays(2, span(40, 59))
	})
}

func TestARestoreShowsInTheConnectorsNewSnapshotAlone(t *testing.T) {
	long(t)
	onBothDatabases(t, func(s *topicSite) {
		s.restored()
		s.produce(s.snapshotOf(2, span(0, 60)...)...)
		s.stops("restored from a backup")
		s.env.Output(s.t, "accept-restore", "goods.yaml")
		s.run("", 2, span(0, 60))
	})
}

func TestAnEpochRaisedInTheFileBelongsToTheEventsAfterIt(t *testing.T) {
	long(t)
	onBothDatabases(t, func(s *topicSite) {
		s.restored()
		s.env.Vars["EPOCH"] = "1"
		process := s.start()
		s.await(process, "restore", 1, span(0, 100))
		s.produce(s.snapshotOf(2, span(0, 60)...)...)
		s.change("d", 2, span(0, 40)...)
		s.await(process, "", 2, span(40, 60))
		require.Zero(s.t, process.Term().Code)
		s.survivesReplays(2, span(40, 60))
	})
}

func TestAnEpochThatAnEarlierReleaseRanWithIsFoundInTheTopic(t *testing.T) {
	long(t)
	onBothDatabases(t, func(s *topicSite) {
		s.restored()
		s.env.Vars["EPOCH"] = "1"
		s.change("d", 1, span(0, 40)...)
		s.run("restore", 1, span(40, 100))
		// That release stored the same versions, and none of this.
		s.exec("TRUNCATE TABLE source_notes")
		s.exec("TRUNCATE TABLE doubts")
		s.survivesReplays(1, span(40, 100))
	})
}

func TestADeadLetterIsReplayedInItsOwnEpoch(t *testing.T) {
	long(t)
	s := newTopicSite(t, false)
	s.change("c", 300, 200)
	s.restored()
	s.produce(s.snapshotOf(1, span(0, 60)...)...)
	s.change("c", 300, 201)
	s.env.Output(t, "accept-restore", "goods.yaml")
	s.run("", 1, span(0, 60))

	// The snapshot has no row 200, and its sweep could not know of one.
	s.exec("ALTER TABLE goods MODIFY COLUMN price UInt16")
	result := s.env.Run(t, "dead-letters", "replay", "goods.yaml")
	require.Contains(t, result.Stdout+result.Stderr, "older than a snapshot")
	s.env.Output(t, "rebuild", "goods.yaml")
	s.env.Vars["GROUP"] = "anew"
	s.start().Eventually(s.caughtUp)
	var ids []int64
	require.NoError(t, s.db.QueryRow(t.Context(), "SELECT groupArray(id) FROM goods FINAL WHERE id >= 200").Scan(&ids))
	require.Equal(t, []int64{201}, ids)
}

func TestEventsOfOneTableFromTwoDatabasesNeverOverwriteEachOther(t *testing.T) {
	long(t)
	s := newTopicSite(t, false)
	s.change("c", 1, 1, 2, 3)
	s.run("", 1, span(1, 4))
	s.database = "erp_copy"
	s.change("d", 1, 1)
	s.stops("come from both shop/erp/dbo and shop/erp_copy/dbo")
	require.NoError(t, s.holds(1, span(1, 4)))

	s.env.Vars["PLACES"] = "/erp/"
	s.run("", 1, span(1, 4))

	// The copy takes the original's place.
	s.env.Vars["PLACES"], s.lsn = "/erp_copy/", 5
	s.clock = s.clock.Add(time.Minute)
	s.produce(s.snapshotOf(2, 3, 4, 5)...)
	s.stops("accept-restore")
	s.env.Output(t, "accept-restore", "goods.yaml")
	s.run("", 2, span(3, 6))
}

func TestARecreatedTopicThatGrowsPastTheOldOffsetIsAGapThatASnapshotHeals(t *testing.T) {
	long(t)
	onBothDatabases(t, func(s *topicSite) {
		s.change("c", 1, span(0, 10)...)
		s.run("", 1, span(0, 10))
		require.NoError(s.t, errors.Join(s.cluster.DeleteTopic("goods"), s.cluster.CreateTopic("goods", 2, nil)))
		s.client.PurgeTopicsFromClient("goods")
		s.produce(s.snapshotOf(2, span(5, 100)...)...)
		s.stops("re-created")
		s.env.Vars["ON_GAP"] = "skip"
		s.run("", 2, span(5, 100))
	})
}

func TestOnlyAWholeSnapshotAfterALossRemovesRows(t *testing.T) {
	long(t)
	onBothDatabases(t, func(s *topicSite) {
		s.change("c", 1, span(0, 20)...)
		s.run("", 1, span(0, 20))
		s.change("d", 1, 0)
		s.produce(s.snapshotOf(1, span(1, 20)...)...)
		require.NoError(s.t, s.cluster.DeleteRecords("goods", 0, 15))
		s.env.Vars["ON_GAP"] = "skip"
		process := s.start()
		process.Eventually(s.caughtUp)
		require.Contains(s.t, s.doubts(), "gap")

		aborted := s.snapshotOf(1, span(1, 20)...)
		s.produce(aborted[:6]...)
		s.change("c", 1, 20, 21)
		s.await(process, "gap snapshot", 1, span(0, 22))
		time.Sleep(500 * time.Millisecond) // The healer looks every 100 ms.
		s.await(process, "gap snapshot", 1, span(0, 22))

		s.produce(s.snapshotOf(3, span(1, 22)...)...)
		s.await(process, "", 3, span(1, 22))
	})
}

func TestATruncateLeavesTheDomainInDoubtUntilTheNextSnapshot(t *testing.T) {
	long(t)
	s := newTopicSite(t, true)
	s.produce(s.snapshotOf(1, span(0, 10)...)...)
	s.change("t", 1, 0)
	s.change("c", 1, 10, 11)
	s.run("truncate", 1, span(0, 12))
	s.produce(s.snapshotOf(1, 10, 11)...)
	s.run("", 1, span(10, 12))
	s.env.Vars["GROUP"] = "anew"
	s.run("", 1, span(10, 12))
}

func TestATopicInAvroStopsThePipelineAndAStrayMessageDoesNot(t *testing.T) {
	long(t)
	s := newTopicSite(t, false)
	avro := func() *kgo.Record { return &kgo.Record{Value: []byte("\x00\x00\x00\x00\x07\x02\x10avro")} }
	s.produce(avro(), avro(), avro())
	s.stops("JsonConverter")
	commits, err := kadm.NewClient(s.client).FetchOffsets(t.Context(), "goods")
	require.NoError(t, err)
	commit, _ := commits.Lookup("goods", 0)
	require.LessOrEqual(t, commit.At, int64(0))

	framed := s.snapshotOf(1, span(0, 4)...)
	for _, r := range framed {
		r.Value = slices.Concat([]byte("\x00\x00\x00\x00\x08"), r.Value)
	}
	s.produce(framed...)
	s.env.Vars["ON_GAP"] = "skip"
	s.run("", 1, span(0, 4))

	delete(s.env.Vars, "ON_GAP")
	s.produce(avro())
	s.change("c", 1, 4)
	s.run("unreadable", 1, span(0, 5))
}

func TestRecordsThatTheStoreLacksAreReadWhateverTheGroupHasCommitted(t *testing.T) {
	s := newTopicSite(t, false)
	s.change("c", 1, span(0, 4)...)
	s.run("", 1, span(0, 4))
	s.change("c", 1, span(4, 30)...)
	admin := kadm.NewClient(s.client)
	ends, err := admin.ListEndOffsets(t.Context(), "goods")
	require.NoError(t, err)
	require.NoError(t, admin.CommitAllOffsets(t.Context(), "goods", ends.Offsets()))
	s.run("", 1, span(0, 30))
}

func TestASnapshotThatNobodyAskedForRemovesNothingUntilItIsConfirmed(t *testing.T) {
	long(t)
	onBothDatabases(t, func(s *topicSite) {
		s.produce(s.snapshotOf(1, span(0, 10)...)...)
		s.change("u", 1, span(0, 10)...)
		process := s.start()
		s.await(process, "", 1, span(0, 10))
		s.produce(s.snapshotOf(2, span(0, 10)...)...)
		s.await(process, "", 2, span(0, 10))

		s.produce(s.snapshotOf(2, span(4, 10)...)...)
		process.WaitLog("lacks 4 stored rows")
		s.await(process, "snapshot", 2, span(0, 10))
		s.env.Output(s.t, "resync", "--last-snapshot", "goods.yaml")
		s.await(process, "", 2, span(4, 10))
		require.Zero(s.t, process.Term().Code)
		s.survivesReplays(2, span(4, 10))
	})
}

func TestASnapshotWithItsSlotsFirstLSNIsNoRestoreAndHealsOnlyOnceItEnds(t *testing.T) {
	long(t)
	s := newTopicSite(t, true)
	slot := s.lsn
	s.produce(s.snapshotOf(1, span(0, 10)...)...)
	s.change("u", 1, span(0, 10)...)
	process := s.start()
	s.await(process, "", 1, span(0, 10))

	s.env.Output(t, "resync", "goods.yaml")
	s.lsn = slot
	again := s.snapshotOf(2, span(2, 10)...)
	s.produce(again[:3]...)
	process.Eventually(s.caughtUp)
	time.Sleep(500 * time.Millisecond) // The healer looks every 100 ms.
	s.await(process, "resync", 1, span(0, 10))
	s.produce(again[3:]...)
	s.await(process, "", 2, span(2, 10))
}
