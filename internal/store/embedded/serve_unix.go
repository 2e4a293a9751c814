//go:build linux || darwin

package embedded

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"os/signal"
	"path/filepath"
	"runtime"
	"syscall"
	"time"

	"github.com/creack/pty"
	"github.com/ebitengine/purego"
	"golang.org/x/sys/unix"
)

// After these statements the library waits at its prompt, and serves until it reads `exit` there.
const listen = "SYSTEM START LISTEN TCP; SYSTEM START LISTEN HTTP"

func serve(library, dir, tcpPort, httpPort string) error {
	// A service manager signals all of a unit's processes at once, and users need us while they drain.
	signal.Ignore(syscall.SIGTERM, syscall.SIGINT, syscall.SIGHUP)

	terminal, err := attachTerminal()
	if err != nil {
		return fmt.Errorf("open a pseudo-terminal: %w", err)
	}
	defer runtime.KeepAlive(terminal)

	handle, err := purego.Dlopen(library, purego.RTLD_NOW|purego.RTLD_GLOBAL)
	if err != nil {
		return fmt.Errorf("%w; the engine needs glibc on Linux; if the file is damaged, remove it and run `apdex-stream engine fetch`", err)
	}
	var (
		run     func(argc int32, argv **byte) uintptr
		failure func(result uintptr) string
	)
	purego.RegisterLibFunc(&run, handle, "chdb_query_cmdline")
	purego.RegisterLibFunc(&failure, handle, "chdb_result_error")

	// The prompt makes its history file private to the user, so that must not be /dev/null.
	args := []string{
		"clickhouse", "--config-file=" + filepath.Join(dir, "config.xml"), "--path=" + filepath.Join(dir, "clickhouse"),
		"--interactive", "--disable_suggestion", "--history_file=" + filepath.Join(dir, "prompt.history"), "--log-level=warning",
		"--listen_host=" + loopback, "--tcp_port=" + tcpPort, "--http_port=" + httpPort, "--query=" + listen,
	}
	argv := make([]*byte, len(args)+1)
	for i, arg := range args {
		if argv[i], err = syscall.BytePtrFromString(arg); err != nil {
			return err
		}
	}
	ended := make(chan string, 1)
	go func() {
		runtime.LockOSThread()
		result := run(int32(len(args)), &argv[0])
		runtime.KeepAlive(argv)
		ended <- failure(result)
	}()

	users, err := os.OpenFile(filepath.Join(dir, usersLock), os.O_RDWR, 0)
	if err != nil {
		return err
	}
	defer runtime.KeepAlive(users) // Only our exit may release the lock.
	alone := make(chan error, 1)
	go func() { alone <- flock(users, syscall.LOCK_EX) }()
	for {
		select {
		case reason := <-ended:
			return errors.New(cmp.Or(reason, "the server has ended"))
		case err := <-alone:
			if err := errors.Join(err, stop(terminal, ended)); err != nil {
				return err
			}
			return listParts(dir)
		case <-time.After(time.Minute):
			trimLog(filepath.Join(dir, logFile))
		}
	}
}

// trimLog moves a long log aside. It copies and truncates, since the library keeps the file open.
func trimLog(path string) {
	const sizeLimit = 16 << 20
	if info, err := os.Stat(path); err != nil || info.Size() < sizeLimit {
		return
	}
	if text, err := os.ReadFile(path); err == nil {
		_ = os.WriteFile(path+".1", text, 0o600) // On a full disk, truncating matters more.
	}
	_ = os.Truncate(path, 0)
}

// attachTerminal makes standard input a terminal. Without one the library takes itself for a batch
// job, and aborts on any error in a connection's thread: a wrong password, a client that was killed
// (ClickHouse issue 115666).
func attachTerminal() (*os.File, error) {
	master, slave, err := pty.Open()
	if err != nil {
		return nil, err
	}
	return master, errors.Join(unix.Dup2(int(slave.Fd()), 0), slave.Close())
}

// stop leaves the prompt, upon which ClickHouse shuts down in order.
func stop(terminal *os.File, ended <-chan string) error {
	for deadline := time.After(stopTimeout); ; {
		// Repeated, because what is typed before the prompt appears is dropped.
		if _, err := terminal.WriteString("exit\r"); err != nil {
			return err
		}
		select {
		case <-ended:
			return nil
		case <-deadline:
			return errors.New("the shutdown took too long, and was cut short")
		case <-time.After(200 * time.Millisecond):
		}
	}
}

// detach keeps the terminal's signals, and the death of the parent's group, from the server.
func detach(cmd *exec.Cmd) { cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: true} }

func tryLock(path string, mode lockMode) (*os.File, error) {
	f, err := os.OpenFile(path, os.O_CREATE|os.O_RDWR, 0o600)
	if errors.Is(err, os.ErrPermission) {
		return nil, fmt.Errorf("%w; run as the user who owns %s", err, filepath.Dir(path))
	}
	if err != nil {
		return nil, err
	}
	how := syscall.LOCK_SH
	if mode == exclusive {
		how = syscall.LOCK_EX
	}
	if err := flock(f, how|syscall.LOCK_NB); err != nil {
		_ = f.Close()
		if errors.Is(err, syscall.EWOULDBLOCK) {
			return nil, errLocked
		}
		return nil, fmt.Errorf("lock %s: %w", path, err)
	}
	return f, nil
}

// release unlocks before it closes, since a child between fork and exec shares the descriptor.
func release(f *os.File) {
	_ = flock(f, syscall.LOCK_UN)
	_ = f.Close()
}

func flock(f *os.File, how int) error {
	for {
		if err := syscall.Flock(int(f.Fd()), how); !errors.Is(err, syscall.EINTR) {
			return err
		}
	}
}
