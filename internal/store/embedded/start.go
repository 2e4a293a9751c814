package embedded

import (
	"bytes"
	"cmp"
	"context"
	"crypto/rand"
	"crypto/sha256"
	_ "embed"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"time"
)

const (
	loopback     = "127.0.0.1"
	endpointFile = "server.json"
	logFile      = "server.log"

	// A second start gets past a port that was taken between our choice and the server's bind.
	startAttempts = 3
)

var (
	//go:embed config.xml
	configXML []byte
	//go:embed users.xml
	usersXML string
)

// spawn starts the server, and hands it the held server.lock, so that there is no moment at which
// the server lives and the lock is free.
func spawn(ctx context.Context, dir string, serverLock *os.File) error {
	defer func() { _ = serverLock.Close() }()

	// A download outlasts the deadline of a connection attempt, but not an interrupt.
	fetchCtx, cancel := context.WithCancel(context.WithoutCancel(ctx))
	defer cancel()
	defer context.AfterFunc(ctx, func() {
		if errors.Is(ctx.Err(), context.Canceled) {
			cancel()
		}
	})()
	library, err := Fetch(fetchCtx, os.Stderr)
	if err != nil {
		return err
	}
	self, err := os.Executable()
	if err != nil {
		return err
	}
	if err := checkRoom(dir); err != nil {
		return err
	}
	e, err := configure(dir)
	if err != nil {
		return fmt.Errorf("configure the embedded ClickHouse: %w", err)
	}
	logPath := filepath.Join(dir, logFile)
	_ = os.Rename(logPath, logPath+".1") // There is none at the first start.
	log, err := os.OpenFile(logPath, os.O_CREATE|os.O_WRONLY|os.O_APPEND, 0o600)
	if err != nil {
		return err
	}
	defer func() { _ = log.Close() }()

	cmd := exec.Command(self, serveArgument, library, dir, strconv.Itoa(e.TCPPort), strconv.Itoa(e.HTTPPort))
	cmd.Dir = dir
	cmd.Stdout, cmd.Stderr = log, log
	cmd.ExtraFiles = []*os.File{serverLock}
	detach(cmd)
	if err := cmd.Start(); err != nil {
		return fmt.Errorf("start the embedded ClickHouse: %w", err)
	}
	go func() { _ = cmd.Wait() }() // Its death shows in server.lock.
	e.PID = cmd.Process.Pid
	return writeEndpoint(dir, e)
}

// configure chooses the ports and the password, and writes the server's files.
func configure(dir string) (Endpoint, error) {
	e, err := readEndpoint(dir)
	if err != nil || e.Password == "" {
		e = Endpoint{Password: rand.Text()}
	}
	e.User, e.ReaderUser, e.ReaderPassword = User, Reader, cmp.Or(e.ReaderPassword, rand.Text())
	for _, port := range []*int{&e.TCPPort, &e.HTTPPort} {
		l, err := net.Listen("tcp", net.JoinHostPort(loopback, strconv.Itoa(*port)))
		if err != nil {
			if l, err = net.Listen("tcp", net.JoinHostPort(loopback, "0")); err != nil {
				return e, err
			}
		}
		defer func() { _ = l.Close() }()
		*port = l.Addr().(*net.TCPAddr).Port
	}
	users := fmt.Sprintf(usersXML, sha256.Sum256([]byte(e.Password)), sha256.Sum256([]byte(e.ReaderPassword)))
	return e, errors.Join(
		writeFile(filepath.Join(dir, "config.xml"), configXML),
		writeFile(filepath.Join(dir, "users.xml"), []byte(users)),
		writeEndpoint(dir, e),
		markVanishedParts(dir),
	)
}

func readEndpoint(dir string) (Endpoint, error) {
	var e Endpoint
	text, err := os.ReadFile(filepath.Join(dir, endpointFile))
	if err != nil {
		return e, err
	}
	return e, json.Unmarshal(text, &e)
}

func writeEndpoint(dir string, e Endpoint) error {
	text, err := json.MarshalIndent(e, "", "  ")
	if err != nil {
		return err
	}
	return writeFile(filepath.Join(dir, endpointFile), append(text, '\n'))
}

// answers reports whether the server takes our password. HTTP is the last port that it opens.
func answers(ctx context.Context, e Endpoint) bool { return execute(ctx, e, "SELECT 1") == nil }

func execute(ctx context.Context, e Endpoint, query string) error {
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, "http://"+e.HTTP(), strings.NewReader(query))
	if err != nil {
		return err
	}
	request.SetBasicAuth(User, e.Password)
	client := http.Client{Timeout: 10 * time.Second, Transport: &http.Transport{DisableKeepAlives: true}}
	response, err := client.Do(request)
	if err != nil {
		return err
	}
	defer func() { _ = response.Body.Close() }()
	body, err := io.ReadAll(response.Body)
	if err == nil && response.StatusCode != http.StatusOK {
		err = errors.New(string(body))
	}
	return err
}

func startFailure(dir string) error {
	path := filepath.Join(dir, logFile)
	log, err := os.ReadFile(path)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	const shown = 600
	cause := bytes.LastIndex(log, []byte("\nCode: "))
	if cause < 0 {
		cause = bytes.LastIndex(log, []byte("\n"+failurePrefix))
	}
	last, _, _ := bytes.Cut(log[cause+1:], []byte("\n"))
	return fmt.Errorf("the embedded ClickHouse did not start (its log is %s): %s", path, last[:min(len(last), shown)])
}

const (
	serveArgument = "embedded-clickhouse"
	failurePrefix = "embedded ClickHouse: "
)

// The server is this program started again with serveArgument. It takes over here, before main, so that
// local:DIR works in every program that imports the components.
func init() {
	if len(os.Args) != 6 || os.Args[1] != serveArgument {
		return
	}
	if err := serve(os.Args[2], os.Args[3], os.Args[4], os.Args[5]); err != nil {
		fmt.Fprintf(os.Stderr, "\n%s%v\n", failurePrefix, err)
		os.Exit(1)
	}
	os.Exit(0)
}
