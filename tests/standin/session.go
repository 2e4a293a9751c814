package standin

import (
	"errors"
	"fmt"
	"runtime/debug"
	"strings"

	"github.com/apdex-stream/apdex-stream/tests/standin/sqlval"
	"github.com/apdex-stream/apdex-stream/tests/standin/tds"
)

type value = sqlval.Value

// flushSize bounds the part of a result that is held in memory.
const flushSize = 128 << 10

// These end a request without an error message.
var (
	errCut       = errors.New("connection cut")
	errCancelled = errors.New("request cancelled")
)

// session is one logged-in connection.
type session struct {
	server   *Server
	conn     *tds.Conn
	requests chan tds.Request
	client   tds.Login
	login    *login
	// home is the database of the login, to which a reset returns.
	home, db *Database

	frame     *frame
	tx        *transaction
	isolation int
	rowCount  int
	// timesOut and yields say that the session has set LOCK_TIMEOUT and DEADLOCK_PRIORITY.
	timesOut, yields bool
	// caught is the error of the running CATCH block, and trying counts the open TRY blocks.
	caught *sqlval.Error
	trying int
	// reads lists the tables and views of the statement being compiled.
	reads []string
}

func (s *Server) serve(conn *tds.Conn) {
	defer conn.Close()
	ss := &session{server: s, conn: conn, requests: make(chan tds.Request)}
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.closed {
		return
	}
	s.sessions[ss] = true
	defer delete(s.sessions, ss)

	var err error
	s.unlocked(func() { ss.client, err = conn.Handshake(s.tls, s.requireTLS) })
	if err != nil || !ss.answer(ss.logIn) || ss.db == nil {
		return
	}
	over := make(chan struct{})
	defer close(over)
	s.running.Go(func() { ss.readRequests(over) })
	for {
		var request tds.Request
		open := false
		s.unlocked(func() { request, open = <-ss.requests })
		if !open || !ss.answer(func() { ss.handle(request) }) {
			return
		}
	}
}

// readRequests runs beside the statements, so that one can be cancelled half-way.
func (s *session) readRequests(over <-chan struct{}) {
	defer close(s.requests)
	for {
		request, err := s.conn.ReadRequest()
		if err != nil {
			return
		}
		select {
		case s.requests <- request:
		case <-over:
			return
		}
	}
}

// answer runs one request, ends its reply, and reports whether the connection lives on.
func (s *session) answer(run func()) bool {
	var (
		status   tds.Status
		numbered *sqlval.Error
	)
	switch err := attempt(run); {
	case errors.Is(err, errCut):
		return false
	case errors.Is(err, errCancelled):
		status = tds.Cancelled
	case errors.As(err, &numbered):
		s.report(numbered)
		status = tds.Failed
	}
	s.conn.Done(status, 0)
	var err error
	s.server.unlocked(func() { err = s.conn.Flush(true) })
	return err == nil
}

// attempt returns what run raised. A bug in the stand-in becomes an error that a test will show.
func attempt(run func()) (err error) {
	defer func() {
		raised := recover()
		err, _ = raised.(error)
		var numbered *sqlval.Error
		if raised != nil && !errors.As(err, &numbered) && !errors.Is(err, errCut) && !errors.Is(err, errCancelled) {
			err = sqlval.Errorf(userError, "The stand-in failed: %v\n%.1500s", raised, debug.Stack())
		}
	}()
	run()
	return nil
}

func (s *session) logIn() {
	s.login = s.server.logins[fold(s.client.User)]
	if s.login == nil || s.login.windows() != s.client.Windows || !s.login.admits(s.client) {
		fail(18456, "Login failed for user '%s'.", s.client.User)
	}
	name := s.client.Database
	if name == "" {
		name = "master"
	}
	db := s.server.databases[fold(name)]
	if db == nil || db.state != online || !s.mayEnter(db) {
		s.report(sqlval.Errorf(4060, `Cannot open database "%s" requested by the login. The login failed.`, name))
		fail(18456, "Login failed for user '%s'.", s.client.User)
	}
	s.home, s.db = db, db
	s.conn.Accept(db.Name)
}

func (s *session) handle(request tds.Request) {
	if request.Reset {
		// The isolation level survives a reset, as it does on a real server.
		s.db, s.tx = s.home, nil
	}
	s.frame, s.caught, s.trying = newFrame(), nil, 0
	switch request.Kind {
	case tds.Attention:
		panic(errCancelled)
	case tds.Begin:
		if request.Isolation != 0 {
			s.isolation = request.Isolation
		}
		s.begin()
	case tds.Commit:
		s.commit()
	case tds.Rollback:
		s.rollback()
	case tds.Batch:
		s.server.record(request.Text)
		s.runText(request.Text)
	case tds.Call:
		var args []argument
		for _, p := range request.Parameters {
			args = append(args, argument{name: p.Name, variable: &variable{typ: p.Type, value: p.Value}})
		}
		text := request.Text
		if strings.EqualFold(text, "sp_executesql") && len(args) > 0 {
			text = args[0].value.Str
		}
		s.server.record(text)
		s.call(parseName(request.Text), args)
	}
}

// flush sends the reply so far, and notices a client that has cancelled or left.
func (s *session) flush() {
	var err error
	s.server.unlocked(func() { err = s.conn.Flush(false) })
	if err != nil {
		panic(errCut)
	}
	select {
	case _, open := <-s.requests:
		interrupt(open)
	default:
	}
}

// interrupt ends a request whose client has spoken out of turn, which it does only to cancel.
func interrupt(connected bool) {
	if connected {
		panic(errCancelled)
	}
	panic(errCut)
}

// userError is the number of RAISERROR's messages, and of the stand-in's own.
const userError = 50000

func fail(number int, format string, args ...any) { panic(sqlval.Errorf(number, format, args...)) }

func unsupported(what any) *sqlval.Error {
	if _, isText := what.(string); !isText {
		what = fmt.Sprintf("%T", what)
	}
	return sqlval.Errorf(userError, "The stand-in does not support %s.", what)
}

// check raises the error of a registered view, function or procedure.
func check(err error) {
	if err != nil {
		panic(err)
	}
}
