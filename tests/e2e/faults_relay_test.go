package e2e

import (
	"bytes"
	"net"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/require"
)

// endOfStream is the one-byte packet with which ClickHouse ends a successful answer.
const endOfStream = 5

// faultRelay stands between the pipeline and ClickHouse. On loopback the native protocol is not
// compressed, so a statement can be known by its text.
type faultRelay struct {
	net.Listener
	upstream string
	trap     atomic.Pointer[relayTrap]
}

// relayTrap says what happens to the next statement that contains a text.
type relayTrap struct {
	statement string
	// onRequest runs before the statement goes on.
	onRequest func()
	// cut drops the client as soon as the statement is on its way, and loseReply when it has succeeded.
	cut, loseReply bool

	sprung chan struct{}
}

func newFaultRelay(t *testing.T, upstream string) *faultRelay {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	require.NoError(t, err)
	t.Cleanup(func() { _ = listener.Close() })
	relay := &faultRelay{Listener: listener, upstream: upstream}
	go func() {
		for {
			client, err := listener.Accept()
			if err != nil {
				return
			}
			go relay.serve(client)
		}
	}()
	return relay
}

func (r *faultRelay) arm(trap relayTrap) <-chan struct{} {
	trap.sprung = make(chan struct{})
	r.trap.Store(&trap)
	return trap.sprung
}

func (r *faultRelay) serve(client net.Conn) {
	defer func() { _ = client.Close() }()
	server, err := net.Dial("tcp", r.upstream)
	if err != nil {
		return
	}
	var losing atomic.Pointer[relayTrap]
	go func() {
		defer func() { _ = server.Close() }()
		relayChunks(client, server, func(chunk []byte) bool {
			trap := r.trap.Load()
			if trap == nil || !bytes.Contains(chunk, []byte(trap.statement)) || !r.trap.CompareAndSwap(trap, nil) {
				return true
			}
			if trap.loseReply {
				losing.Store(trap)
				return true
			}
			defer close(trap.sprung)
			if trap.onRequest != nil {
				trap.onRequest()
			}
			if trap.cut {
				_ = client.Close()
			}
			return true
		})
	}()
	lost := false
	relayChunks(server, client, func(chunk []byte) bool {
		lost = losing.Load() != nil && chunk[len(chunk)-1] == endOfStream
		return !lost
	})
	if trap := losing.Load(); lost {
		close(trap.sprung)
	} else if trap != nil {
		// The statement failed by itself, so the trap waits for another.
		r.trap.Store(trap)
	}
}

// relayChunks copies until either side closes, or pass refuses a chunk.
func relayChunks(from, to net.Conn, pass func([]byte) bool) {
	buffer := make([]byte, 1<<20)
	for {
		n, err := from.Read(buffer)
		if err != nil || !pass(buffer[:n]) {
			return
		}
		if _, err := to.Write(buffer[:n]); err != nil {
			return
		}
	}
}
