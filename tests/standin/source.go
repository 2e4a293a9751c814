package standin

import (
	"context"
	"crypto/rand"
	"database/sql"
	"fmt"
	"math"
	"net/url"
	"os"
	"regexp"
	"strings"
	"time"

	_ "github.com/microsoft/go-mssqldb" // registers the driver "sqlserver"
)

// RealServerVariable names the variable that points tests at a real SQL Server. It holds a
// sqlserver:// URL of a sysadmin, on a server whose Agent runs.
const RealServerVariable = "APDEX_TEST_MSSQL_DSN"

// Real reports whether New uses a real server.
func Real() bool { return os.Getenv(RealServerVariable) != "" }

// T is the part of testing.TB that a Source needs, so that the demo can have one too.
type T interface {
	Helper()
	Cleanup(func())
	Fatalf(format string, args ...any)
	Skipf(format string, args ...any)
}

// Source is a test's own database, on a stand-in or on a real server. Its methods fail the test.
type Source struct {
	Name string
	// SQL is a sysadmin's pool of connections.
	SQL *sql.DB

	t   T
	dsn string
	db  *Database
}

// New returns an empty database with CDC on. A test that passes options needs the stand-in.
func New(t T, options ...Option) *Source {
	t.Helper()
	dsn := os.Getenv(RealServerVariable)
	if dsn == "" {
		return NewStandIn(t, options...)
	}
	if len(options) > 0 {
		t.Skipf("needs the stand-in's options")
	}
	admin := open(t, "master", dsn)
	name := "apdex_test_" + fold(rand.Text()[:10])
	admin.Exec("CREATE DATABASE " + name + " COLLATE " + collationName)
	t.Cleanup(func() {
		admin.Exec(fmt.Sprintf("ALTER DATABASE %[1]s SET SINGLE_USER WITH ROLLBACK IMMEDIATE; DROP DATABASE %[1]s", name))
	})
	s := open(t, name, admin.editDSN(func(u *url.URL) {
		query := u.Query()
		query.Set("database", name)
		u.RawQuery = query.Encode()
	}))
	s.Exec("EXEC sys.sp_cdc_enable_db")
	return s
}

// NewStandIn is New, except that it never uses a real server.
func NewStandIn(t T, options ...Option) *Source {
	t.Helper()
	server, err := Listen(options...)
	if err != nil {
		t.Fatalf("start the stand-in: %v", err)
	}
	t.Cleanup(server.Close)
	return server.CreateDatabase("infobase").Source(t)
}

// Source opens the database for a test.
func (db *Database) Source(t T) *Source {
	s := open(t, db.Name, db.DSN())
	s.db = db
	return s
}

func open(t T, name, dsn string) *Source {
	pool, err := sql.Open("sqlserver", dsn)
	if err != nil {
		t.Fatalf("open %s: %v", name, err)
	}
	// An idle connection would be found dead after a test has cut them all.
	pool.SetMaxIdleConns(0)
	t.Cleanup(func() { _ = pool.Close() })
	return &Source{Name: name, SQL: pool, t: t, dsn: dsn}
}

// DSN returns the address of the database for a sysadmin.
func (s *Source) DSN() string { return s.dsn }

// DSNAs returns the address of the database for another login.
func (s *Source) DSNAs(user, password string) string {
	return s.editDSN(func(u *url.URL) { u.User = url.UserPassword(user, password) })
}

func (s *Source) editDSN(edit func(*url.URL)) string {
	u, err := url.Parse(s.dsn)
	if err != nil {
		s.t.Fatalf("%s must be a sqlserver:// URL", RealServerVariable)
	}
	edit(u)
	return u.String()
}

// Control returns the stand-in's controls. On a real server it skips the test.
func (s *Source) Control() *Database {
	if s.db == nil {
		s.t.Skipf("needs the stand-in's controls")
	}
	return s.db
}

var batchSeparator = regexp.MustCompile(`(?im)^\s*GO\s*$`)

// Exec runs a script, whose batches may be separated by GO, on one connection.
func (s *Source) Exec(script string, args ...any) {
	s.t.Helper()
	if err := s.exec(script, args); err != nil {
		s.t.Fatalf("%v\nin: %.2000s", err, strings.TrimSpace(script))
	}
}

func (s *Source) exec(script string, args []any) error {
	ctx := context.Background()
	conn, err := s.SQL.Conn(ctx)
	if err != nil {
		return err
	}
	defer func() { _ = conn.Close() }()
	for _, batch := range batchSeparator.Split(script, -1) {
		if _, err := conn.ExecContext(ctx, batch, args...); err != nil {
			return err
		}
	}
	return nil
}

// EnableCDC captures tables under their default instance names. For a table with no primary key it
// names the unique clustered index, if there is one.
func (s *Source) EnableCDC(tables ...string) {
	s.t.Helper()
	for _, table := range tables {
		name := parseName(table)
		s.Exec(`
			DECLARE @index sysname = (
				SELECT name FROM sys.indexes WHERE object_id = OBJECT_ID(@p3) AND index_id = 1 AND is_unique = 1);
			EXEC sys.sp_cdc_enable_table @source_schema = @p1, @source_name = @p2, @role_name = NULL,
				@index_name = @index, @supports_net_changes = 0;`, name.schemaOrDefault(), name.object, name.quoted())
	}
}

// WaitCaptured returns when all that is committed is in the change tables. On the stand-in that
// takes no time, even if capture is paused.
func (s *Source) WaitCaptured() {
	s.t.Helper()
	if s.db != nil {
		s.db.CaptureNext(math.MaxInt)
		return
	}
	var since time.Time
	err := s.SQL.QueryRow("SELECT GETDATE()").Scan(&since)
	// An empty scan that ends a second later has seen the end of the log as it is now.
	for deadline, scans := time.Now().Add(3*time.Minute), 0; err == nil && scans == 0; time.Sleep(200 * time.Millisecond) {
		if time.Now().After(deadline) {
			s.t.Fatalf("capture has not caught up: is the SQL Server Agent running?")
		}
		err = s.SQL.QueryRow(`SELECT COUNT(*) FROM sys.dm_cdc_log_scan_sessions
			WHERE session_id > 0 AND tran_count = 0 AND end_time > DATEADD(second, 1, CONVERT(datetime, @p1))`, since).Scan(&scans)
	}
	if err != nil {
		s.t.Fatalf("wait for capture: %v", err)
	}
}
