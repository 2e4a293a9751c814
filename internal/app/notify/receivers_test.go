package notify

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"slices"
	"sync"
	"testing"

	"github.com/emersion/go-sasl"
	"github.com/emersion/go-smtp"
	"github.com/stretchr/testify/require"

	"github.com/apdex-stream/apdex-stream/internal/app/config"
	"github.com/apdex-stream/apdex-stream/tests/chtest"
	"github.com/apdex-stream/apdex-stream/tests/harness"
)

func TestMain(m *testing.M) { chtest.Main(m) }

// receiver is an HTTP server that keeps the requests that it has accepted.
type receiver struct {
	*httptest.Server
	mu       sync.Mutex
	requests []request
	// answers are given first, one to a request, and those requests are not kept.
	answers []http.HandlerFunc
}

type request struct{ url, contentType, body string }

func newReceiver(t *testing.T, answers ...http.HandlerFunc) *receiver {
	r := &receiver{answers: answers}
	r.Server = httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, got *http.Request) {
		body, _ := io.ReadAll(got.Body)
		r.mu.Lock()
		defer r.mu.Unlock()
		if len(r.answers) > 0 {
			r.answers[0](w, got)
			r.answers = r.answers[1:]
			return
		}
		r.requests = append(r.requests, request{got.URL.String(), got.Header.Get("Content-Type"), string(body)})
		_, _ = io.WriteString(w, `{"ok": true}`)
	}))
	t.Cleanup(r.Close)
	return r
}

func answer(status int, body string, header ...string) http.HandlerFunc {
	return func(w http.ResponseWriter, _ *http.Request) {
		if len(header) > 0 {
			w.Header().Set(header[0], header[1])
		}
		w.WriteHeader(status)
		_, _ = io.WriteString(w, body)
	}
}

// take returns the requests since it was last called.
func (r *receiver) take() []request {
	r.mu.Lock()
	defer r.mu.Unlock()
	requests := r.requests
	r.requests = nil
	return requests
}

// mailbox is an SMTP server, and its one session.
type mailbox struct {
	host, port string
	mu         sync.Mutex
	known      bool
	to         []string
	letter     []byte
}

func newMailbox(t *testing.T) *mailbox {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	require.NoError(t, err)
	m := &mailbox{}
	m.host, m.port, _ = net.SplitHostPort(listener.Addr().String())
	server := smtp.NewServer(smtp.BackendFunc(func(*smtp.Conn) (smtp.Session, error) { return m, nil }))
	server.AllowInsecureAuth = true
	go func() { _ = server.Serve(listener) }()
	t.Cleanup(func() { _ = server.Close() })
	return m
}

func (m *mailbox) AuthMechanisms() []string { return []string{sasl.Plain} }
func (m *mailbox) Reset()                   {}
func (m *mailbox) Logout() error            { return nil }

func (m *mailbox) Auth(string) (sasl.Server, error) {
	return sasl.NewPlainServer(func(_, user, password string) error {
		m.mu.Lock()
		defer m.mu.Unlock()
		if m.known = user == "apdex" && password == "mail-secret"; !m.known {
			return errors.New("unknown user")
		}
		return nil
	}), nil
}

func (m *mailbox) Mail(string, *smtp.MailOptions) error {
	m.mu.Lock()
	defer m.mu.Unlock()
	if !m.known {
		return smtp.ErrAuthRequired
	}
	return nil
}

func (m *mailbox) Rcpt(to string, _ *smtp.RcptOptions) error {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.to = append(m.to, to)
	return nil
}

func (m *mailbox) Data(r io.Reader) (err error) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.letter, err = io.ReadAll(r)
	return err
}

func (m *mailbox) last() (to []string, letter io.Reader) {
	m.mu.Lock()
	defer m.mu.Unlock()
	return slices.Clone(m.to), bytes.NewReader(m.letter)
}

func (m *mailbox) settings() string {
	return fmt.Sprintf("email: {host: %s, port: %s, username: apdex, password: mail-secret, from: apdex@example.com, to: 'a@example.com; b@example.com'}", m.host, m.port)
}

func load(t *testing.T, item string) (*config.Settings, error) {
	return config.Load(harness.WriteFile(t, t.TempDir(), "config.yaml", "http: {public_url: 'https://apdex.example.com'}\nnotify:\n  - {"+item+"}\n"))
}

func channel(t *testing.T, item string) *Channel {
	s, err := load(t, item)
	require.NoError(t, err)
	return Channels(s)[0]
}
