package embedded

import (
	"archive/tar"
	"compress/gzip"
	"context"
	"crypto/sha512"
	"encoding/base64"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"runtime"
)

// Version is the release of ClickHouse's own chDB library that local:DIR runs.
const Version = "26.7.3-stable.1"

const libraryFile = "libchdb.so"

// build is the npm package that holds the library for one platform.
type build struct {
	name string
	// integrity is the archive's pinned digest in npm's notation. Without one, the registry's is used.
	integrity string
}

var builds = map[string]build{
	"linux/amd64": {
		name:      "@chdb/lib-linux-x64-gnu",
		integrity: "sha512-XP97mMqnc5tZpKQywR8N7cLTsHNiTmHr30pC5mzo3jWmukjKn2IBa60c2B/gWUNcuFjOMjWoorQICCqBVj5wpw==",
	},
	"linux/arm64":  {name: "@chdb/lib-linux-arm64-gnu"},
	"darwin/arm64": {name: "@chdb/lib-darwin-arm64"},
	"darwin/amd64": {name: "@chdb/lib-darwin-x64"},
}

const platform = runtime.GOOS + "/" + runtime.GOARCH

// ErrUnavailable marks the errors that waiting does not mend: there is no engine for this
// platform, or it could not be fetched.
var ErrUnavailable = errors.New("the embedded ClickHouse is not available")

func supported() error {
	if _, ok := builds[platform]; !ok {
		return fmt.Errorf("%w on %s: set CLICKHOUSE_DSN to a ClickHouse server, as in clickhouse://user:password@host:9000/apdex", ErrUnavailable, platform)
	}
	return nil
}

// libraryPath returns where the library is kept, whether or not it is there.
func libraryPath() (string, error) {
	if err := supported(); err != nil {
		return "", err
	}
	if dir := os.Getenv("APDEX_ENGINE_DIR"); dir != "" {
		return filepath.Abs(filepath.Join(dir, Version, libraryFile))
	}
	cache, err := os.UserCacheDir()
	if err != nil {
		return "", fmt.Errorf("%w: %w; set APDEX_ENGINE_DIR to a folder for it", ErrUnavailable, err)
	}
	return filepath.Join(cache, "apdex-stream", "engine", Version, libraryFile), nil
}

// Fetch returns the library's path, after downloading it if it is missing. It shows its progress on out.
func Fetch(ctx context.Context, out io.Writer) (string, error) {
	path, err := libraryPath()
	if err != nil || exists(path) {
		return path, err
	}
	err = installing(ctx, path, func() error {
		if exists(path) {
			return nil
		}
		return download(ctx, builds[platform], path, out)
	})
	if err != nil {
		return "", fmt.Errorf("%w: %w; with no network, run `npm pack %s@%s` elsewhere and `apdex-stream engine fetch --from FILE` here, or set CLICKHOUSE_DSN to a ClickHouse server",
			ErrUnavailable, err, builds[platform].name, Version)
	}
	return path, nil
}

// Install takes the library from an archive made by `npm pack`, and returns its path. The integrity
// is needed only on a platform whose digest is not pinned.
func Install(ctx context.Context, archive, integrity string, out io.Writer) (string, error) {
	path, err := libraryPath()
	if err != nil {
		return "", err
	}
	b := builds[platform]
	if b.integrity != "" {
		integrity = b.integrity
	}
	if integrity == "" {
		return "", fmt.Errorf("no digest is pinned for %s: add --integrity with the output of `npm view %s@%s dist.integrity`", platform, b.name, Version)
	}
	f, err := os.Open(archive)
	if err != nil {
		return "", err
	}
	defer func() { _ = f.Close() }()
	info, err := f.Stat()
	if err != nil {
		return "", err
	}
	err = installing(ctx, path, func() error { return unpack(withProgress(f, info.Size(), out), integrity, path) })
	if err != nil {
		return "", fmt.Errorf("%s: %w; give the file that `npm pack %s@%s` makes", archive, err, b.name, Version)
	}
	return path, nil
}

// installing runs install in one process at a time.
func installing(ctx context.Context, path string, install func() error) error {
	if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
		return err
	}
	turn, err := lock(ctx, path+".lock", exclusive)
	if err != nil {
		return err
	}
	defer release(turn)
	return install()
}

// unpack puts the archive's library at path only once the whole archive has matched its digest.
func unpack(archive io.Reader, integrity, path string) error {
	part, err := os.OpenFile(path+".part", os.O_CREATE|os.O_WRONLY|os.O_TRUNC, 0o755)
	if err != nil {
		return err
	}
	defer func() { _ = os.Remove(part.Name()) }()

	digest := sha512.New()
	archive = io.TeeReader(archive, digest)
	extractErr := errors.Join(extract(archive, part), part.Sync(), part.Close())
	if _, err := io.Copy(io.Discard, archive); err != nil {
		return err
	}
	if got := "sha512-" + base64.StdEncoding.EncodeToString(digest.Sum(nil)); got != integrity {
		return fmt.Errorf("the archive's digest is %s, not %s", got, integrity)
	}
	if extractErr != nil {
		return extractErr
	}
	return os.Rename(part.Name(), path)
}

func extract(archive io.Reader, to io.Writer) error {
	const sizeLimit = 2 << 30
	unzipped, err := gzip.NewReader(archive)
	if err != nil {
		return err
	}
	for files := tar.NewReader(unzipped); ; {
		header, err := files.Next()
		if err != nil {
			return fmt.Errorf("find %s in the archive: %w", libraryFile, err)
		}
		if header.Name == "package/"+libraryFile && header.Size < sizeLimit {
			_, err := io.Copy(to, files)
			return err
		}
	}
}

func exists(path string) bool {
	_, err := os.Stat(path)
	return err == nil
}
