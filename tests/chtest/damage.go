package chtest

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/apdex-stream/apdex-stream/internal/store/clickhouse"
)

// Folder returns where a table keeps its parts.
func Folder(t testing.TB, db *clickhouse.DB, table string) (folder string) {
	t.Helper()
	require.NoError(t, db.QueryRow(t.Context(), "SELECT data_paths[1] FROM system.tables WHERE database = currentDatabase() AND name = ?", table).Scan(&folder))
	return folder
}

// DataFiles returns a file of rows from each part in a table's folder.
func DataFiles(t testing.TB, folder string) (files []string) {
	t.Helper()
	parts, err := filepath.Glob(filepath.Join(folder, "[0-9a]*_*_*_*"))
	require.NoError(t, err)
	for _, part := range parts {
		found, err := filepath.Glob(filepath.Join(part, "*.bin"))
		require.NoError(t, err)
		files = append(files, found[:min(1, len(found))]...)
	}
	require.NotEmpty(t, files, "there is no part in %s", folder)
	return files
}

// Truncate cuts short every part in the folder of a table whose server is down.
func Truncate(t testing.TB, folder string) {
	t.Helper()
	for _, file := range DataFiles(t, folder) {
		require.NoError(t, os.Truncate(file, 5))
	}
}
