// Package harness builds the apdex-stream binary and runs it as a user would.
package harness

import (
	"fmt"
	"io/fs"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"sync"
	"testing"
	"time"

	"github.com/gofrs/flock"
	"github.com/stretchr/testify/require"
)

// Deadline bounds every wait. It is far above what a wait takes, so that a busy machine fails no test.
const Deadline = 3 * time.Minute

// Root returns a path inside the checkout.
func Root(elem ...string) string {
	_, file, _, _ := runtime.Caller(0)
	return filepath.Join(append([]string{filepath.Dir(file), "..", ".."}, elem...)...)
}

// Binary returns the path of the binary, built from the checkout on the first call.
func Binary(t testing.TB) string {
	t.Helper()
	path, err := build()
	require.NoError(t, err)
	return path
}

// The binary stays in bin/test between runs, so that go build can see that it is up to date.
var build = sync.OnceValues(func() (string, error) {
	dir := Root("bin", "test")
	if err := os.MkdirAll(dir, 0o750); err != nil {
		return "", err
	}
	lock := flock.New(filepath.Join(dir, "lock"))
	if err := lock.Lock(); err != nil {
		return "", err
	}
	defer func() { _ = lock.Unlock() }()

	// go test caches a result by the files that the test itself looked at.
	for _, sources := range []string{"cmd", "internal", "plugins"} {
		_ = filepath.WalkDir(Root(sources), func(string, fs.DirEntry, error) error { return nil })
	}
	path := filepath.Join(dir, "apdex-stream")
	if runtime.GOOS == "windows" {
		path += ".exe"
	}
	cmd := exec.Command("go", "build", "-ldflags=-s -w", "-o", path, "./cmd/apdex-stream")
	cmd.Dir, cmd.Env = Root(), append(os.Environ(), "CGO_ENABLED=0")
	if out, err := cmd.CombinedOutput(); err != nil {
		return "", fmt.Errorf("go build: %w\n%s", err, out)
	}
	return path, nil
})

// FreeAddress returns a loopback host:port that nothing listens on.
func FreeAddress(t testing.TB) string {
	t.Helper()
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	require.NoError(t, err)
	require.NoError(t, listener.Close())
	return listener.Addr().String()
}

// WriteFile writes a file below dir, with the folders it needs, and returns its path.
func WriteFile(t testing.TB, dir, name, content string) string {
	t.Helper()
	path := filepath.Join(dir, name)
	require.NoError(t, os.MkdirAll(filepath.Dir(path), 0o750))
	require.NoError(t, os.WriteFile(path, []byte(content), 0o600))
	return path
}

// Eventually calls check until it returns nil, and fails the test with its last error at the Deadline.
func Eventually(t testing.TB, check func() error) {
	t.Helper()
	deadline := time.Now().Add(Deadline)
	for pause := 10 * time.Millisecond; ; pause = min(2*pause, 200*time.Millisecond) {
		err := check()
		if err == nil {
			return
		}
		if time.Now().After(deadline) {
			t.Fatalf("after %s: %v", Deadline, err)
		}
		time.Sleep(pause)
	}
}
