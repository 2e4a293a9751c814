// Package chtest gives tests a real ClickHouse: the embedded engine, or the server that
// APDEX_TEST_CLICKHOUSE_DSN names.
package chtest

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"net/url"
	"os"
	"strings"
	"sync"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/apdex-stream/apdex-stream/internal/store/clickhouse"
)

var external = os.Getenv("APDEX_TEST_CLICKHOUSE_DSN")

// shared is the package's server, started by the first test that needs it.
var shared struct {
	once   sync.Once
	server *Server
	err    error
}

// Main is the body of TestMain in a package that uses ClickHouse.
func Main(m *testing.M) { os.Exit(Run(m)) }

// Run is Main for a TestMain that has more to clean up: it returns the exit status.
func Run(m *testing.M) int {
	status := m.Run()
	if shared.server != nil {
		if err := shared.server.remove(); err != nil {
			fmt.Fprintln(os.Stderr, err)
			return 1
		}
	}
	return status
}

func sharedServer(t testing.TB) *Server {
	shared.once.Do(func() { shared.server, shared.err = start(nil) })
	require.NoError(t, shared.err)
	return shared.server
}

// DSN returns the native address of a fresh database on the shared server. The first
// clickhouse.Open creates it.
func DSN(t testing.TB) string {
	t.Helper()
	if external == "" {
		return dropAfter(t, sharedServer(t).DSN(freshName()))
	}
	return dropAfter(t, withFreshDatabase(t, external))
}

// HTTPDSN is DSN for the HTTP protocol. It always uses the embedded engine.
func HTTPDSN(t testing.TB) string {
	t.Helper()
	return dropAfter(t, sharedServer(t).HTTPDSN(freshName()))
}

// Open returns a fresh database on the shared server.
func Open(t testing.TB) *clickhouse.DB {
	t.Helper()
	return Connect(t, DSN(t))
}

// Connect opens an address for the length of the test.
func Connect(t testing.TB, dsn string) *clickhouse.DB {
	t.Helper()
	db, err := clickhouse.Open(t.Context(), clickhouse.Config{DSN: dsn})
	require.NoError(t, err)
	t.Cleanup(func() { _ = db.Close() })
	return db
}

func freshName() string { return "test_" + strings.ToLower(rand.Text()[:12]) }

func withFreshDatabase(t testing.TB, dsn string) string {
	u, err := url.Parse(dsn)
	require.NoError(t, errors.Unwrap(err), "APDEX_TEST_CLICKHOUSE_DSN")
	u.Path = "/" + freshName()
	return u.String()
}

// dropAfter spares the following tests the merges of this one's tables.
func dropAfter(t testing.TB, dsn string) string {
	t.Cleanup(func() {
		ctx := context.Background()
		db, err := clickhouse.Open(ctx, clickhouse.Config{DSN: dsn})
		require.NoError(t, err)
		require.NoError(t, errors.Join(db.Exec(ctx, "DROP DATABASE "+clickhouse.Quote(db.Database)), db.Close()))
	})
	return dsn
}
