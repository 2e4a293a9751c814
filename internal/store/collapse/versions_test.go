package collapse

import (
	"fmt"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/apdex-stream/apdex-stream/internal/change"
	"github.com/apdex-stream/apdex-stream/tests/chtest"
)

func (f fixture) expireLog() {
	f.exec("TRUNCATE TABLE t_changes")
	f.exec("OPTIMIZE TABLE t_versions FINAL")
}

func fromSnapshot(commit int, row Row) Row {
	at := position(commit)
	at.Snapshot = true
	row.Version = at.Version(row.Sign)
	return row
}

func TestInsertsThatComeAgainAfterTheLogHasExpiredUndoNothing(t *testing.T) {
	onBothProtocols(t, "", plain, func(f fixture) {
		var inserts, later []Row
		var want []string
		for id := range 100 {
			inserts = append(inserts, put(1, id, "old"))
			switch {
			case id < 40:
				later = append(later, del(2, id))
			case id < 50:
				later, want = append(later, del(2, id), put(2, id, "new")), append(want, fmt.Sprintf("(%d,'new')", id))
			default:
				want = append(want, fmt.Sprintf("(%d,'old')", id))
			}
		}
		f.write(inserts...)
		f.write(later...)
		for _, again := range [][]Row{inserts, inserts[:40]} {
			f.expireLog()
			f.shortcut.record(false)
			f.write(again...)
			f.holds(want...)
		}
	})
}

func TestAnOldChangeLosesToEveryKindOfNewerOne(t *testing.T) {
	t.Parallel()
	f := create(t, chtest.DSN(t), plain)
	f.write(put(1, 1, "first"), put(1, 2, "first"), put(1, 4, "first"))
	f.write(del(2, 1))
	f.expireLog()
	f.write(put(3, 1, "inserted again"))
	f.write(put(3, 2, "updated with no before image"))
	f.write(put(3, 6, "inserted again, and first to arrive"))
	f.write(del(2, 6))
	f.write(fromSnapshot(5, put(0, 3, "only a snapshot saw it")))
	_, err := f.Sweep(t.Context(), "", "id = 4", change.Position{Commit: position(5).Commit, Snapshot: true})
	require.NoError(t, err)

	for _, old := range []Row{del(2, 1), del(2, 6), put(1, 2, "first"), put(4, 3, "late"), del(4, 3), put(1, 4, "first")} {
		f.expireLog()
		f.shortcut.record(false)
		f.write(old)
	}
	f.holds("(1,'inserted again')", "(2,'updated with no before image')", "(3,'only a snapshot saw it')", "(6,'inserted again, and first to arrive')")

	f.expireLog()
	f.write(put(1, 5, "old, and never seen before"), put(3, 2, "through a corrected pipeline"), del(6, 3), del(6, 6))
	f.holds("(1,'inserted again')", "(2,'through a corrected pipeline')", "(5,'old, and never seen before')")
}

func TestATableFromBeforeVersionsIsProtectedByWhatItsLogStillHolds(t *testing.T) {
	t.Parallel()
	f := create(t, chtest.DSN(t), plain)
	f.write(put(1, 1, "deleted"), put(1, 2, "old"))
	f.write(del(2, 1), del(2, 2), put(2, 2, "new"))
	f.exec("DROP TABLE t_versions")

	_, err := Open(t.Context(), f.db, "t")
	require.NoError(t, err)
	f.expireLog()
	f.write(put(1, 1, "deleted"), put(1, 2, "old"))
	f.holds("(2,'new')")
}

func TestAnInsertReplacesTheKeptRowThatHasItsSourceKeyInAnyOrder(t *testing.T) {
	t.Parallel()
	f := create(t, chtest.DSN(t), "(id Int64, at DateTime('UTC'), ms Int64, sign Int8) ENGINE = CollapsingMergeTree(sign) ORDER BY (id, at, ms)")
	f.keep(Kept{Column: "at", Age: 30 * 24 * time.Hour, SourceKey: []string{"id", "toStartOfHour(at)"}})
	row := func(commit, id int, clock string, ms int) Row {
		return signed(1, commit, fmt.Sprintf(`{"id":%d,"at":"2020-01-01 %s:00","ms":%d}`, id, clock, ms))
	}
	imported := row(0, 5, "10:05", 100)
	imported.Version = change.Lowest
	for _, batch := range [][]Row{
		{row(1, 1, "10:05", 100)}, {row(2, 1, "10:30", 200)}, {row(1, 1, "10:05", 100)},
		{row(1, 2, "10:05", 100), row(2, 2, "10:05", 200)},
		{row(1, 3, "10:05", 100)}, {row(2, 3, "11:05", 200)},
		{fromSnapshot(2, row(0, 4, "10:05", 200))}, {row(1, 4, "10:05", 100)},
		{row(1, 5, "10:05", 200)}, {imported},
	} {
		f.expireLog()
		f.shortcut.record(false)
		f.write(batch...)
	}
	f.holds("(1,'2020-01-01 10:30:00',200)", "(2,'2020-01-01 10:05:00',200)", "(3,'2020-01-01 10:05:00',100)", "(3,'2020-01-01 11:05:00',200)",
		"(4,'2020-01-01 10:05:00',200)", "(5,'2020-01-01 10:05:00',200)")
}
