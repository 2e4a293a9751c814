package harness

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"net/http"
	"os"
	"os/exec"
	"regexp"
	"slices"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
)

// Env is where a command runs. The zero value is the built binary in an empty folder.
type Env struct {
	// Dir is the working directory.
	Dir string
	// Vars are added to the test's environment, from which the product's own variables are removed.
	Vars map[string]string
	// Binary is another copy of apdex-stream.
	Binary string
	Stdin  string
}

// Result is how a command ended.
type Result struct {
	// Code is -1 for a process that a signal ended.
	Code           int
	Stdout, Stderr string
}

// Process is a started command. It is killed when its test ends, and a failed test shows its log.
type Process struct {
	t              testing.TB
	cmd            *exec.Cmd
	stdout, stderr buffer
	exited         chan struct{}
}

// Run runs a command to its end.
func (e Env) Run(t testing.TB, args ...string) Result {
	t.Helper()
	return e.Start(t, args...).Wait()
}

// Output runs a command that must succeed, and returns its standard output.
func (e Env) Output(t testing.TB, args ...string) string {
	t.Helper()
	result := e.Run(t, args...)
	require.Zero(t, result.Code, "apdex-stream %s\n%s%s", strings.Join(args, " "), result.Stdout, result.Stderr)
	return result.Stdout
}

// Start starts a command. Unless told otherwise, its HTTP server takes a free port: see URL.
func (e Env) Start(t testing.TB, args ...string) *Process {
	t.Helper()
	if e.Binary == "" {
		e.Binary = Binary(t)
	}
	p := &Process{t: t, cmd: exec.Command(e.Binary, args...), exited: make(chan struct{})}
	p.cmd.Dir = cmp.Or(e.Dir, t.TempDir())
	p.cmd.Env = slices.DeleteFunc(p.cmd.Environ(), productVariable.MatchString)
	p.cmd.Env = append(p.cmd.Env, "APDEX_HTTP_ADDRESS=127.0.0.1:0")
	for name, value := range e.Vars {
		p.cmd.Env = append(p.cmd.Env, name+"="+value)
	}
	p.cmd.Stdin, p.cmd.Stdout, p.cmd.Stderr = strings.NewReader(e.Stdin), &p.stdout, &p.stderr
	// An embedded ClickHouse may outlive the command and keep its pipes open.
	p.cmd.WaitDelay = time.Second
	require.NoError(t, p.cmd.Start())
	go func() {
		_ = p.cmd.Wait()
		close(p.exited)
	}()
	t.Cleanup(func() {
		p.Kill()
		if log := p.Log(); t.Failed() {
			t.Logf("apdex-stream %s:\n%s", strings.Join(args, " "), log[max(0, len(log)-8000):])
		}
	})
	return p
}

var (
	productVariable = regexp.MustCompile(`^(CLICKHOUSE_DSN|APDEX_HTTP_\w+|\w+_MSSQL_DSN)=`)
	listening       = regexp.MustCompile(`Listening on (https?://[^\s"]+)`)
)

// PID returns the process's id.
func (p *Process) PID() int { return p.cmd.Process.Pid }

// Log returns all that the process has printed so far.
func (p *Process) Log() string { return p.stdout.String() + p.stderr.String() }

// Exited is closed when the process has ended.
func (p *Process) Exited() <-chan struct{} { return p.exited }

// Wait waits for the process to end by itself.
func (p *Process) Wait() Result {
	p.t.Helper()
	select {
	case <-p.exited:
	case <-time.After(Deadline):
		p.t.Fatalf("the process is still running after %s", Deadline)
	}
	return Result{Code: p.cmd.ProcessState.ExitCode(), Stdout: p.stdout.String(), Stderr: p.stderr.String()}
}

// Kill ends the process as kill -9 does, and waits for that.
func (p *Process) Kill() {
	_ = p.cmd.Process.Kill()
	<-p.exited
}

// Term sends SIGTERM and waits for the process to end.
func (p *Process) Term() Result {
	p.t.Helper()
	p.Signal(syscall.SIGTERM)
	return p.Wait()
}

// Signal sends a signal, unless the process has ended.
func (p *Process) Signal(signal os.Signal) {
	p.t.Helper()
	if err := p.cmd.Process.Signal(signal); !errors.Is(err, os.ErrProcessDone) {
		require.NoError(p.t, err)
	}
}

// Eventually is the function of that name, but gives up as soon as the process has ended.
func (p *Process) Eventually(check func() error) {
	p.t.Helper()
	Eventually(p.t, func() error {
		select {
		case <-p.exited:
			require.NoError(p.t, check(), "the process has ended: %s", p.cmd.ProcessState)
			return nil
		default:
			return check()
		}
	})
}

// WaitLog waits until the process has printed text.
func (p *Process) WaitLog(text string) {
	p.t.Helper()
	p.Eventually(func() error {
		if !strings.Contains(p.Log(), text) {
			return fmt.Errorf("the log has no %q", text)
		}
		return nil
	})
}

// URL waits for the HTTP server, and returns its address as http://host:port.
func (p *Process) URL() string {
	p.t.Helper()
	p.WaitLog("Listening on http")
	return listening.FindStringSubmatch(p.Log())[1]
}

// Get asks the process's HTTP server for a path.
func (p *Process) Get(path string) (status int, body string) {
	p.t.Helper()
	response, err := (&http.Client{Timeout: Deadline}).Get(p.URL() + path)
	require.NoError(p.t, err)
	defer func() { _ = response.Body.Close() }()
	content, err := io.ReadAll(response.Body)
	require.NoError(p.t, err)
	return response.StatusCode, string(content)
}

// WaitReady waits until every input and output of the process is connected.
func (p *Process) WaitReady() {
	p.t.Helper()
	p.Eventually(func() error {
		if status, body := p.Get("/ready"); status != http.StatusOK {
			return fmt.Errorf("/ready: %d %s", status, body)
		}
		return nil
	})
}

type buffer struct {
	mu   sync.Mutex
	text bytes.Buffer
}

func (b *buffer) Write(p []byte) (int, error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.text.Write(p)
}

func (b *buffer) String() string {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.text.String()
}
