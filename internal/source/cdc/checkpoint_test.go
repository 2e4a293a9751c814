package cdc

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/apdex-stream/apdex-stream/internal/change"
	"github.com/apdex-stream/apdex-stream/internal/source/mssql"
	"github.com/apdex-stream/apdex-stream/internal/store/checkpoint"
	"github.com/apdex-stream/apdex-stream/internal/store/clickhouse"
	"github.com/apdex-stream/apdex-stream/internal/store/schema"
	"github.com/apdex-stream/apdex-stream/tests/chtest"
)

const key = `it's "orders"? \ $1 @a {b:String}`

func open(t *testing.T, dsn string) *clickhouse.DB {
	db := chtest.Connect(t, dsn)
	require.NoError(t, schema.Migrate(t.Context(), db, schema.Core))
	return db
}

func load(t *testing.T, db *clickhouse.DB) Record {
	record, err := Load(t.Context(), db, key)
	require.NoError(t, err)
	return record
}

func at(n byte) Tables { return Tables{"dbo.t": {Cursor: mssql.Cursor{Commit: change.LSN{9: n}}}} }

func TestAStateComesBackAsItWasSavedOnBothProtocols(t *testing.T) {
	for _, dsn := range []string{chtest.DSN(t), chtest.HTTPDSN(t)} {
		db := open(t, dsn)
		record := load(t, db)
		require.Empty(t, record.State.Tables)
		record.Claim()
		record.State.Progress = Progress{Epoch: 2, Run: 1<<63 + 1, Tables: Tables{"dbo.таблица": {
			Cursor:   mssql.Cursor{Commit: change.LSN{1, 2}, Command: mssql.NoCommand, Seq: change.LSN{3}, Operation: 4},
			Snapshot: Snapshot{Phase: Reading, After: mssql.Key{new(`O'Brien \ "?"`), nil}},
		}}}
		require.NoError(t, record.Save(t.Context(), db))
		assert.Equal(t, record.State, load(t, db).State)
	}
}

func TestWhatAReplacedHolderWritesDoesNotCount(t *testing.T) {
	db := open(t, chtest.DSN(t))
	old := load(t, db)
	old.Claim()
	require.NoError(t, old.Save(t.Context(), db))
	require.NoError(t, old.Save(t.Context(), db))
	successor := load(t, db)
	successor.Claim()
	successor.State.Tables = at(2)
	require.NoError(t, successor.Save(t.Context(), db))

	old.State.Tables = at(1)
	require.ErrorIs(t, old.Save(t.Context(), db), checkpoint.ErrReplaced)
	require.NoError(t, db.Exec(t.Context(), "OPTIMIZE TABLE checkpoints FINAL"))
	assert.Equal(t, at(2), load(t, db).State.Tables)
}

func TestOfTwoClaimsAtOnceOneSurvivesAndAnEditBeatsBoth(t *testing.T) {
	db := open(t, chtest.DSN(t))
	c := load(t, db)
	require.NoError(t, checkpoint.Edit(t.Context(), db, key, func(s *State) error { s.Epoch = 7; return nil }))
	c.Claim()
	require.ErrorIs(t, c.Save(t.Context(), db), checkpoint.ErrReplaced)

	a, b := load(t, db), load(t, db)
	a.Claim()
	b.Claim()
	_, _ = a.Save(t.Context(), db), b.Save(t.Context(), db)
	assert.ElementsMatch(t, []error{nil, checkpoint.ErrReplaced}, []error{a.Save(t.Context(), db), b.Save(t.Context(), db)})
}

func TestANewerFormatIsRefused(t *testing.T) {
	db := open(t, chtest.DSN(t))
	require.NoError(t, db.Exec(t.Context(), "INSERT INTO checkpoints (key, term, format, state) SELECT ?, 1, ?, '{}'", key, checkpoint.Format+1))
	_, err := Load(t.Context(), db, key)
	require.ErrorIs(t, err, checkpoint.ErrUnreadable)
	assert.ErrorContains(t, err, "upgrade apdex-stream")
}

func TestDeletingKeepsWhatStoredVersionsDependOn(t *testing.T) {
	db := open(t, chtest.DSN(t))
	require.NoError(t, checkpoint.Edit(t.Context(), db, key, func(s *State) error {
		s.Progress = Progress{Database: mssql.Identity{Name: "orders"}, Epoch: 3, Run: 9, Tables: at(1)}
		return nil
	}))
	require.NoError(t, Forget(t.Context(), db, key))
	assert.Equal(t, State{Progress: Progress{Epoch: 3, Run: 9}}, load(t, db).State)
}

func TestARewindGoesBackOneToTwoMargins(t *testing.T) {
	var state State
	for minute := byte(1); minute < 60; minute++ {
		state.Tables = at(minute)
		state.Age(time.Minute, 10*time.Minute)
		rewound := state
		rewound.Rewind()
		to := int(rewound.Tables["dbo.t"].Cursor.Commit[9])
		assert.LessOrEqual(t, to, max(1, int(minute)-10))
		assert.GreaterOrEqual(t, to, max(1, int(minute)-20))
	}
}

func TestARewindPastAResyncRepeatsIt(t *testing.T) {
	state := State{Progress: Progress{Tables: at(1)}}
	state.Age(time.Second, time.Hour)
	state.Tables = Tables{"dbo.t": {Snapshot: Snapshot{Phase: Done, Run: 5, Sweep: true}}}
	state.Rewind()
	assert.True(t, state.Tables["dbo.t"].Resync)
}
