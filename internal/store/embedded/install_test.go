//go:build linux || darwin

package embedded

import (
	"archive/tar"
	"bytes"
	"compress/gzip"
	"crypto/sha512"
	"encoding/base64"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"
)

func packed(t *testing.T, library string) (archive []byte, integrity string) {
	var buf bytes.Buffer
	zipped := gzip.NewWriter(&buf)
	files := tar.NewWriter(zipped)
	for _, file := range [][2]string{{"package/index.js", "//"}, {"package/libchdb.so", library}} {
		require.NoError(t, files.WriteHeader(&tar.Header{Name: file[0], Size: int64(len(file[1]))}))
		_, err := io.WriteString(files, file[1])
		require.NoError(t, err)
	}
	require.NoError(t, files.Close())
	require.NoError(t, zipped.Close())
	sum := sha512.Sum512(buf.Bytes())
	return buf.Bytes(), "sha512-" + base64.StdEncoding.EncodeToString(sum[:])
}

func registry(t *testing.T, archive []byte, integrity string) string {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Path == "/archive.tgz" {
			_, _ = w.Write(archive)
			return
		}
		_, _ = fmt.Fprintf(w, `{"versions":{%q:{"dist":{"tarball":"http://%s/archive.tgz","integrity":%q}}}}`, Version, r.Host, integrity)
	}))
	t.Cleanup(server.Close)
	return server.URL
}

func TestADownloadIsKeptOnlyWhenItMatchesItsDigest(t *testing.T) {
	good, pinned := packed(t, "engine")
	other, otherDigest := packed(t, "something else")
	for name, c := range map[string]struct {
		served         []byte
		listed, pinned string
		kept           bool
	}{
		"pinned":                           {good, pinned, pinned, true},
		"unpinned, as the registry lists":  {good, pinned, "", true},
		"the registry vouches for another": {other, otherDigest, pinned, false},
		"unpinned, not as listed":          {other, pinned, "", false},
		"unpinned and unlisted":            {good, "", "", false},
		"cut short":                        {good[:len(good)-10], pinned, pinned, false},
	} {
		t.Run(name, func(t *testing.T) {
			dir := t.TempDir()
			path := filepath.Join(dir, libraryFile)
			t.Setenv("NPM_CONFIG_REGISTRY", registry(t, c.served, c.listed))
			err := download(t.Context(), build{"@chdb/lib", c.pinned}, path, io.Discard)
			if !c.kept {
				require.ErrorContains(t, err, "digest")
				left, _ := os.ReadDir(dir)
				require.Empty(t, left)
				return
			}
			require.NoError(t, err)
			library, err := os.ReadFile(path)
			require.NoError(t, err)
			require.Equal(t, "engine", string(library))
		})
	}
}

func TestWithNoRegistryTheErrorNamesTheOfflineWay(t *testing.T) {
	for _, name := range []string{"PATH", "NPM_CONFIG_REGISTRY", "npm_config_registry"} {
		t.Setenv(name, "")
	}
	t.Setenv("APDEX_ENGINE_DIR", t.TempDir())
	_, err := Attach(t.Context(), t.TempDir())
	require.ErrorIs(t, err, ErrUnavailable)
	require.ErrorContains(t, err, "engine fetch --from")
}

func TestAWrongFileIsNotInstalled(t *testing.T) {
	t.Setenv("APDEX_ENGINE_DIR", t.TempDir())
	file := filepath.Join(t.TempDir(), "engine.tgz")
	require.NoError(t, os.WriteFile(file, []byte("<html>Sign in</html>"), 0o600))
	_, err := Install(t.Context(), file, "sha512-AAAA", io.Discard)
	require.ErrorContains(t, err, "npm pack")
	path, err := libraryPath()
	require.NoError(t, err)
	require.NoFileExists(t, path)
}
