//go:build unix

// Package pgtest gives tests a real PostgreSQL.
package pgtest

import (
	"bytes"
	"database/sql"
	"net"
	"os"
	"os/exec"
	"os/user"
	"path/filepath"
	"strconv"
	"syscall"
	"testing"

	_ "github.com/jackc/pgx/v5/stdlib" // registers the driver "pgx"
	"github.com/stretchr/testify/require"

	"github.com/apdex-stream/apdex-stream/tests/harness"
)

// The superuser needs no password, and everyone else does.
const access = "host all postgres 127.0.0.1/32 trust\nhost all apdex_payments 127.0.0.1/32 trust\nhost all all 127.0.0.1/32 scram-sha-256\n"

// Server is an empty server that is ended with its test.
type Server struct {
	// SQL is the superuser's pool, on the database postgres.
	SQL *sql.DB

	t                testing.TB
	bin, dir, listen string
	settings         []string
	attributes       *syscall.SysProcAttr
	process          *exec.Cmd
	log              bytes.Buffer
}

// Start takes settings as NAME=VALUE.
func Start(t testing.TB, settings ...string) *Server {
	t.Helper()
	initdb, err := exec.LookPath("initdb")
	if installed, _ := filepath.Glob("/usr/lib/postgresql/*/bin/initdb"); len(installed) > 0 {
		initdb, err = installed[len(installed)-1], nil
	}
	require.NoError(t, err, "these tests need PostgreSQL's server; on Debian: apt-get install postgresql")
	s := &Server{t: t, bin: filepath.Dir(initdb), listen: harness.FreeAddress(t), settings: settings, attributes: &syscall.SysProcAttr{}}

	// Not t.TempDir, whose parent only this user may enter: PostgreSQL refuses to run as root.
	s.dir, err = os.MkdirTemp("", "postgres")
	require.NoError(t, err)
	t.Cleanup(func() { _ = os.RemoveAll(s.dir) })
	if os.Geteuid() == 0 {
		nobody, err := user.Lookup("nobody")
		require.NoError(t, err)
		uid, _ := strconv.Atoi(nobody.Uid)
		gid, _ := strconv.Atoi(nobody.Gid)
		require.NoError(t, os.Chown(s.dir, uid, gid))
		s.attributes.Credential = &syscall.Credential{Uid: uint32(uid), Gid: uint32(gid)}
	}
	out, err := s.program("initdb", "--no-sync", "--auth=trust", "--username=postgres", "--encoding=UTF8", "--locale=C").CombinedOutput()
	require.NoError(t, err, "%s", out)
	require.NoError(t, os.WriteFile(filepath.Join(s.dir, "pg_hba.conf"), []byte(access), 0o600))
	s.SQL, err = sql.Open("pgx", s.DSN())
	require.NoError(t, err)
	t.Cleanup(func() {
		_ = s.SQL.Close()
		s.crash()
		if t.Failed() {
			t.Logf("PostgreSQL:\n%s", s.log.Bytes()[max(0, s.log.Len()-4000):])
		}
	})
	s.start()
	return s
}

// DSN returns the superuser's connection string.
func (s *Server) DSN() string { return "postgres://postgres@" + s.listen + "/postgres" }

// Exec runs statements as the superuser.
func (s *Server) Exec(statements string) {
	s.t.Helper()
	_, err := s.SQL.Exec(statements)
	require.NoError(s.t, err, statements)
}

// Crash ends the server with no checkpoint, and starts it again.
func (s *Server) Crash() {
	s.crash()
	s.start()
}

func (s *Server) program(name string, args ...string) *exec.Cmd {
	cmd := exec.Command(filepath.Join(s.bin, name), append(args, "-D", s.dir)...)
	cmd.Dir, cmd.SysProcAttr = s.dir, s.attributes
	return cmd
}

func (s *Server) start() {
	host, port, _ := net.SplitHostPort(s.listen)
	args := []string{"-h", host, "-p", port, "-k", "", "-c", "fsync=off"}
	for _, setting := range s.settings {
		args = append(args, "-c", setting)
	}
	s.process = s.program("postgres", args...)
	s.process.Stdout, s.process.Stderr = &s.log, &s.log
	require.NoError(s.t, s.process.Start())
	s.SQL.SetMaxIdleConns(0) // This drops those of before a crash.
	harness.Eventually(s.t, s.SQL.Ping)
	s.SQL.SetMaxIdleConns(2)
}

func (s *Server) crash() {
	if s.process != nil && s.process.Process != nil {
		_ = s.process.Process.Signal(syscall.SIGQUIT)
		_ = s.process.Wait()
	}
}
