// Package embedded runs the embedded ClickHouse server behind a local:DIR address.
//
// The server is a child process, shared by every process that uses DIR. Three file locks in DIR
// hold it together, because the kernel releases a lock however its holder dies:
//
//	start.lock   exclusive, while a user starts the server
//	users.lock   shared by the users; the server waits to get it exclusively, and then stops
//	server.lock  exclusive, for as long as the server lives
package embedded

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net"
	"os"
	"path/filepath"
	"strconv"
	"sync"
	"time"

	"github.com/apdex-stream/apdex-stream/internal/when"
)

// The server's accounts: one that may do anything, and one that may only read.
const (
	User   = "apdex"
	Reader = "apdex_reader"
)

const (
	startLock  = "start.lock"
	usersLock  = "users.lock"
	serverLock = "server.lock"

	pollInterval = 20 * time.Millisecond
	stopTimeout  = 20 * time.Second
)

// Endpoint says where the server of a directory listens. It is kept in DIR/server.json, and stays
// the same over restarts for as long as the ports are free.
type Endpoint struct {
	TCPPort        int    `json:"tcp_port"`
	HTTPPort       int    `json:"http_port"`
	User           string `json:"user"`
	Password       string `json:"password"`
	ReaderUser     string `json:"reader_user"`
	ReaderPassword string `json:"reader_password"`
	PID            int    `json:"pid"`
}

// TCP returns the address of the native protocol.
func (e Endpoint) TCP() string { return net.JoinHostPort(loopback, strconv.Itoa(e.TCPPort)) }

// HTTP returns the address of the HTTP protocol.
func (e Endpoint) HTTP() string { return net.JoinHostPort(loopback, strconv.Itoa(e.HTTPPort)) }

// Lease keeps the server of a directory alive.
type Lease struct {
	dir string

	mu   sync.Mutex
	held *os.File
}

// Attach becomes a user of the server in dir, which it starts if no other user has.
func Attach(ctx context.Context, dir string) (*Lease, error) {
	if err := supported(); err != nil {
		return nil, err
	}
	dir, err := filepath.Abs(dir)
	if err != nil {
		return nil, err
	}
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return nil, fmt.Errorf("the embedded ClickHouse needs a folder that it can write to: %w", err)
	}
	// This waits out a server that is stopping.
	held, err := lock(ctx, filepath.Join(dir, usersLock), shared)
	if err != nil {
		return nil, err
	}
	l := &Lease{dir: dir, held: held}
	if _, err := l.Endpoint(ctx); err != nil {
		return nil, errors.Join(err, l.Close())
	}
	return l, nil
}

// Endpoint returns the address of a server that answers, and starts one if the last has died.
func (l *Lease) Endpoint(ctx context.Context) (Endpoint, error) {
	l.mu.Lock()
	closed := l.held == nil
	l.mu.Unlock()
	if closed {
		return Endpoint{}, net.ErrClosed
	}
	// With no lock, so that a user who is frozen at a bad moment holds nobody up.
	if e, err := readEndpoint(l.dir); err == nil && answers(ctx, e) {
		return e, nil
	}
	turn, err := lock(ctx, filepath.Join(l.dir, startLock), exclusive)
	if err != nil {
		return Endpoint{}, err
	}
	defer release(turn)

	for starts := 0; ; {
		vacancy, err := tryLock(filepath.Join(l.dir, serverLock), exclusive)
		switch {
		case errors.Is(err, errLocked):
			if e, err := readEndpoint(l.dir); err == nil && answers(ctx, e) {
				return e, nil
			}
		case err != nil:
			return Endpoint{}, err
		case starts == startAttempts:
			release(vacancy)
			return Endpoint{}, cmp.Or(checkRoom(l.dir), startFailure(l.dir))
		default:
			starts++
			if err := spawn(ctx, l.dir, vacancy); err != nil {
				return Endpoint{}, err
			}
		}
		if err := when.Sleep(ctx, pollInterval); err != nil {
			return Endpoint{}, fmt.Errorf("wait for the embedded ClickHouse in %s: %w", l.dir, err)
		}
	}
}

// Close gives the lease up. For the last user it returns once the server has stopped, so that the
// directory can be copied or removed.
func (l *Lease) Close() error {
	l.mu.Lock()
	held := l.held
	l.held = nil
	l.mu.Unlock()
	if held == nil {
		return nil
	}
	release(held)
	ctx, cancel := context.WithTimeout(context.Background(), 2*stopTimeout)
	defer cancel()
	for !hasUsers(l.dir) {
		vacancy, err := tryLock(filepath.Join(l.dir, serverLock), exclusive)
		if err == nil {
			release(vacancy)
			return nil
		}
		if errors.Is(err, errLocked) {
			err = when.Sleep(ctx, pollInterval)
		}
		if err != nil {
			return fmt.Errorf("stop the embedded ClickHouse: %w", err)
		}
	}
	return nil
}

// hasUsers tells users, who share users.lock, from a stopping server, which holds it alone.
func hasUsers(dir string) bool {
	path := filepath.Join(dir, usersLock)
	if f, err := tryLock(path, exclusive); err == nil {
		release(f)
		return false
	}
	f, err := tryLock(path, shared)
	if err != nil {
		return false
	}
	release(f)
	return true
}

type lockMode int

const (
	shared lockMode = iota
	exclusive
)

var errLocked = errors.New("locked")

func lock(ctx context.Context, path string, mode lockMode) (*os.File, error) {
	for {
		f, err := tryLock(path, mode)
		if !errors.Is(err, errLocked) {
			return f, err
		}
		if err := when.Sleep(ctx, pollInterval); err != nil {
			return nil, fmt.Errorf("wait for %s: %w", path, err)
		}
	}
}
