package export

import (
	"archive/zip"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
)

// filled returns a finder that knows a folder of that many files, and has listed it for the last time.
func filled(t testing.TB, files int) (*finder, string) {
	dir := t.TempDir()
	for i := range files {
		require.NoError(t, os.WriteFile(filepath.Join(dir, fmt.Sprintf("2026-01-01 00-00-00-%06d.xml", i)), nil, 0o600))
	}
	f := newFinder([]string{dir}, map[uint64]uint64{})
	found, err := f.look()
	require.NoError(t, err)
	require.Len(t, found, files)
	for _, stored := range found {
		f.known[stored.id()] = stored.stamp()
	}
	f.listings[dir].notBefore = time.Time{}
	require.Empty(t, names(t, f))
	f.listings[dir].notBefore = time.Time{}
	return f, dir
}

func names(t testing.TB, f *finder) (all []string) {
	found, err := f.look()
	require.NoError(t, err)
	for _, one := range found {
		all = append(all, one.name)
	}
	return all
}

func TestALargeFolderIsListedOnlyWhenItChangesOrAShareMayHideThat(t *testing.T) {
	f, dir := filled(t, fewFiles+1)
	const first = "2026-01-01 00-00-00-000000.xml"
	listing := f.listings[dir]
	add := func(name string, folderTime time.Time) {
		require.NoError(t, os.WriteFile(filepath.Join(dir, name), []byte("x"), 0o600))
		require.NoError(t, os.Chtimes(dir, time.Time{}, folderTime))
	}

	add("hidden.xml", listing.modified)
	add(first, listing.modified)
	require.Empty(t, names(t, f))
	listing.unasked = time.Time{}
	require.Equal(t, []string{"hidden.xml"}, names(t, f))

	add("new.xml", listing.modified.Add(time.Second))
	listing.notBefore = time.Time{}
	require.Equal(t, []string{"hidden.xml", "new.xml"}, names(t, f))
	listing.unasked, listing.recheck = time.Time{}, time.Time{}
	require.Equal(t, []string{first, "hidden.xml", "new.xml"}, names(t, f))
}

func TestSilenceIsJudgedByTheUsualPauseBetweenRuns(t *testing.T) {
	var daily arrivals
	for _, days := range []int{3, 1, 9, 2, 1} {
		daily.add(time.Now().Truncate(time.Hour).Add(time.Duration(-days) * 24 * time.Hour))
	}
	daily.add(time.Now().AddDate(1, 0, 0))
	require.Equal(t, 72*time.Hour, daily.patience())
	require.InDelta(t, 24.5, time.Since(daily.newest()).Hours(), 0.6)
}

func TestAZipThatExpandsPastTheLimitIsRefusedUnread(t *testing.T) {
	path := filepath.Join(t.TempDir(), "bomb.zip")
	file, err := os.Create(path)
	require.NoError(t, err)
	archive := zip.NewWriter(file)
	entry, err := archive.CreateRaw(&zip.FileHeader{Name: "a.xml", Method: zip.Deflate, UncompressedSize64: freeBytes + 1, CompressedSize64: 1000})
	require.NoError(t, err)
	_, err = io.WriteString(entry, strings.Repeat("x", 1000))
	require.NoError(t, err)
	require.NoError(t, archive.Close())
	require.ErrorContains(t, eachDocument(path, func(document) error { return io.ErrNoProgress }), "unpacks to over 250 times its size")

	require.NoError(t, file.Truncate(maxFileBytes+1))
	require.NoError(t, file.Close())
	require.ErrorIs(t, eachDocument(path, nil), errLargeFile)
}

func BenchmarkExportFolderOf500000Files(b *testing.B) {
	f, dir := filled(b, 500_000)
	for b.Loop() {
		timed := func(unit string) {
			began := time.Now()
			require.Empty(b, names(b, f))
			b.ReportMetric(float64(time.Since(began).Microseconds())/1000, unit)
		}
		timed("ms/unchanged")
		f.listings[dir].unasked = time.Time{}
		timed("ms/listed")
		f.listings[dir].unasked, f.listings[dir].recheck = time.Time{}, time.Time{}
		timed("ms/thorough")
	}
}
