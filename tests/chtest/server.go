package chtest

import (
	"context"
	"errors"
	"fmt"
	"net"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/apdex-stream/apdex-stream/internal/store/embedded"
)

// Server is an embedded ClickHouse that a test may kill.
type Server struct {
	// Dir is the folder behind "local:" + Dir.
	Dir string
	// Endpoint holds the ports, the password and the process id.
	Endpoint embedded.Endpoint

	lease *embedded.Lease
}

// NewServer starts a server of the test's own. Each config is a <clickhouse> document that is merged
// into the server's configuration.
func NewServer(t testing.TB, configs ...string) *Server {
	t.Helper()
	s, err := start(configs)
	require.NoError(t, err)
	t.Cleanup(func() { require.NoError(t, s.remove()) })
	return s
}

func start(configs []string) (*Server, error) {
	dir, err := os.MkdirTemp(os.Getenv("APDEX_TEST_DATA_DIR"), "chtest")
	if err != nil {
		return nil, err
	}
	if err := os.Mkdir(filepath.Join(dir, "config.d"), 0o700); err != nil {
		return nil, err
	}
	for i, config := range configs {
		if err := os.WriteFile(filepath.Join(dir, "config.d", fmt.Sprintf("%d.xml", i)), []byte(config), 0o600); err != nil {
			return nil, err
		}
	}
	s := &Server{Dir: dir}
	if s.lease, err = embedded.Attach(context.Background(), dir); err != nil {
		return nil, err
	}
	s.Endpoint, err = s.lease.Endpoint(context.Background())
	return s, err
}

func (s *Server) remove() error { return errors.Join(s.lease.Close(), os.RemoveAll(s.Dir)) }

// DSN returns the native address of a database. Unlike "local:" + Dir, using it does not restart a
// killed server.
func (s *Server) DSN(database string) string { return s.dsn("clickhouse", s.Endpoint.TCP(), database) }

// HTTPDSN is DSN for the HTTP protocol.
func (s *Server) HTTPDSN(database string) string { return s.dsn("http", s.Endpoint.HTTP(), database) }

func (s *Server) dsn(scheme, address, database string) string {
	return fmt.Sprintf("%s://%s:%s@%s/%s", scheme, s.Endpoint.User, s.Endpoint.Password, address, database)
}

// Kill is kill -9. It returns once the server's port is closed.
func (s *Server) Kill(t testing.TB) {
	t.Helper()
	process, err := os.FindProcess(s.Endpoint.PID)
	require.NoError(t, err)
	require.NoError(t, process.Kill())
	require.Eventually(t, func() bool {
		conn, err := net.Dial("tcp", s.Endpoint.TCP())
		if err == nil {
			_ = conn.Close()
		}
		return err != nil
	}, time.Minute, 20*time.Millisecond)
}

// Restart brings a killed server back, with its data, on the same ports if they are still free.
func (s *Server) Restart(t testing.TB) {
	t.Helper()
	var err error
	s.Endpoint, err = s.lease.Endpoint(t.Context())
	require.NoError(t, err)
}
