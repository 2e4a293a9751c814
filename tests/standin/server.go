// Package standin is a SQL Server for tests. It speaks TDS to the real driver, executes the T-SQL
// it is sent, and captures changes as CDC does, with lag, clean-up and faults under a test's control.
//
// It was written from SQL Server's documentation, and is no proof of how a real server behaves:
// set APDEX_TEST_MSSQL_DSN to run the same tests on one.
package standin

import (
	"crypto/tls"
	"net"
	"net/url"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/sqlc-dev/teesql/ast"

	"github.com/apdex-stream/apdex-stream/tests/standin/tds"
)

const (
	adminUser     = "sa"
	adminPassword = "Standin-s3cret"
	logSize       = 1000
)

// Option changes how a server behaves.
type Option func(*settings)

type settings struct {
	russian, noCommandID, requireTLS, noCDC bool
	zone                                    *time.Location
}

// Russian makes the server word its errors in Russian.
func Russian() Option { return func(s *settings) { s.russian = true } }

// WithoutCommandID leaves __$command_id out of change tables, as servers before KB3030352 do.
func WithoutCommandID() Option { return func(s *settings) { s.noCommandID = true } }

// RequireTLS forces encryption on every connection.
func RequireTLS() Option { return func(s *settings) { s.requireTLS = true } }

// WithoutCDC leaves CDC off in new databases.
func WithoutCDC() Option { return func(s *settings) { s.noCDC = true } }

// Zone sets the server's time zone, which is UTC by default.
func Zone(zone *time.Location) Option { return func(s *settings) { s.zone = zone } }

// Server is a running stand-in, listening on loopback.
type Server struct {
	settings
	listener    net.Listener
	tls         *tls.Config
	certificate []byte
	running     sync.WaitGroup

	// mu guards everything below and all that it leads to. A statement holds it except while it
	// waits or writes to its client.
	mu                   sync.Mutex
	name                 string
	ahead                time.Duration
	databases            map[string]*Database
	logins               map[string]*login
	sessions             map[*session]bool
	restores             []restore
	jobs                 map[string]*agentJob
	pretended            map[string]any
	faults               []*armedFault
	parsed               map[string]*ast.Script
	lastID               int
	statements           int64
	log                  []string
	closed, agentStopped bool
}

// Listen starts a server that has only its system databases.
func Listen(options ...Option) (*Server, error) {
	s := &Server{
		settings:  settings{zone: time.UTC},
		name:      "STANDIN",
		databases: map[string]*Database{},
		logins:    map[string]*login{adminUser: {id: 1, name: adminUser, password: adminPassword, sysadmin: true}},
		sessions:  map[*session]bool{},
		parsed:    map[string]*ast.Script{},
	}
	for _, option := range options {
		option(&s.settings)
	}
	for _, name := range []string{"master", "tempdb", "model", "msdb"} {
		s.createDatabase(name)
	}
	var err error
	if s.tls, s.certificate, err = selfSigned(); err != nil {
		return nil, err
	}
	if s.listener, err = net.Listen("tcp", "127.0.0.1:0"); err != nil {
		return nil, err
	}
	s.running.Go(s.accept)
	return s, nil
}

func (s *Server) accept() {
	for {
		socket, err := s.listener.Accept()
		if err != nil {
			return
		}
		s.running.Go(func() { s.serve(tds.NewConn(socket)) })
	}
}

// Close stops the server and waits for its sessions to end.
func (s *Server) Close() {
	_ = s.listener.Close()
	s.locked(func() { s.closed = true })
	s.CutConnections()
	s.running.Wait()
}

// Address returns the server's host and port.
func (s *Server) Address() string { return s.listener.Addr().String() }

// CertificatePEM returns the self-signed certificate, which is valid for 127.0.0.1 and localhost.
func (s *Server) CertificatePEM() []byte { return s.certificate }

// CreateDatabase returns a new database, with CDC on unless the server runs WithoutCDC.
func (s *Server) CreateDatabase(name string) *Database {
	s.mu.Lock()
	defer s.mu.Unlock()
	db := s.createDatabase(name)
	if !s.noCDC {
		db.enableCDC()
	}
	return db
}

// AddLogin adds a login, or sets its password. A name such as DOMAIN\user is a Windows login.
func (s *Server) AddLogin(name, password string) {
	s.locked(func() { s.addLogin(name).password = password })
}

// CutConnections drops every client without a word.
func (s *Server) CutConnections() { s.locked(func() { s.cut(nil) }) }

// Statements counts the batches and calls received so far.
func (s *Server) Statements() (n int64) {
	s.locked(func() { n = s.statements })
	return n
}

// Log returns the texts of the most recent batches and calls, oldest first.
func (s *Server) Log() (texts []string) {
	s.locked(func() { texts = slices.Clone(s.log) })
	return texts
}

// cut drops the clients of db, or all clients when it is nil.
func (s *Server) cut(db *Database) {
	for session := range s.sessions {
		if db == nil || session.db == db {
			session.conn.Close()
		}
	}
}

func (s *Server) record(text string) {
	s.statements++
	s.log = append(s.log[max(0, len(s.log)-logSize+1):], text)
}

func (s *Server) locked(do func()) {
	s.mu.Lock()
	defer s.mu.Unlock()
	do()
}

func (s *Server) unlocked(do func()) {
	s.mu.Unlock()
	defer s.mu.Lock()
	do()
}

func (s *Server) now() time.Time { return time.Now().Add(s.ahead).In(s.zone) }

// nextID numbers objects and principals. No number is used twice, whatever is restored.
func (s *Server) nextID() int {
	s.lastID++
	return 1000 + s.lastID
}

func (s *Server) dsn(database, user, password string) string {
	query := url.Values{"database": {database}}
	dsn := url.URL{Scheme: "sqlserver", User: url.UserPassword(user, password), Host: s.Address(), RawQuery: query.Encode()}
	return dsn.String()
}

// fold makes a name fit for a map key: names are case-insensitive.
func fold(name string) string { return strings.ToLower(name) }
