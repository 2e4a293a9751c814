package change

import (
	"testing"

	"github.com/stretchr/testify/require"
)

func lsn(t *testing.T, text string) LSN {
	t.Helper()
	l, err := ParseLSN(text)
	require.NoError(t, err)
	return l
}

func TestLSNReadsEverySpellingAndCarriesOnIncrement(t *testing.T) {
	for _, text := range []string{"0000002a:00000fff:ffff", "0x0000002A00000FFFFFFF", "0000002a00000fffffff"} {
		require.Equal(t, "0000002a:00001000:0000", lsn(t, text).Next().String())
	}
	for _, text := range []string{"", "2a:f30:4", "0000002a:00000f30:000g"} {
		_, err := ParseLSN(text)
		require.ErrorContains(t, err, "is not an LSN")
	}
}

func TestVersionsSortInTheOrderOfTheLog(t *testing.T) {
	a, b := lsn(t, "0000002a:00000f30:0004"), lsn(t, "0000002a:00000f31:0001")
	rising := []Version{
		Lowest,
		Position{Snapshot: true}.Version(1),
		Position{Commit: a, Command: 1, Seq: b, Serial: 1}.Version(-1),
		Position{Commit: a, Command: 1, Seq: b, Serial: 1}.Version(1),
		Position{Commit: a, Command: 1, Seq: b, Serial: 2}.Version(-1),
		Position{Commit: a, Command: 16, Seq: a}.Version(-1),
		Position{Commit: a, Snapshot: true, Run: 9}.Version(1),
		Position{Commit: a, Snapshot: true, Run: 16}.Version(-1),
		Position{Commit: b}.Version(-1),
		Position{Epoch: 1}.Version(-1),
	}
	require.IsIncreasing(t, rising)
}

func TestTheStoredVersionFormatIsFixed(t *testing.T) {
	p := Position{Epoch: 1, Commit: lsn(t, "0000002a:00000f30:0004"), Command: 3, Seq: lsn(t, "0000002a:00000f30:0002"), Serial: 2}
	require.EqualValues(t, "00010000002a00000f300004.000000030000002a00000f300002000000021", p.Version(1))
	p.Snapshot, p.Run = true, 255
	require.EqualValues(t, "00010000002a00000f300004s00000000000000ff0", p.Version(-1))

	epoch, commit, err := p.Version(1).Commit()
	require.NoError(t, err)
	require.Equal(t, Position{Epoch: 1, Commit: p.Commit}, Position{Epoch: epoch, Commit: commit})
}
